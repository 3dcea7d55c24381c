# Constants, a reader of the user's own, and names that try to become code.
# RUN: rm -rf %t && mkdir %t && cd %t && %python %s
import dataclasses
import json
import subprocess
from pathlib import Path

import numpy as np
from hosts import run_library, run_shader
from subjects import HERE, Call, from_model, run

from run import read_safetensors, write_safetensors

MLP = HERE / "mlp.yaml"
(mlp,) = from_model(MLP, "infer")
weights = read_safetensors(mlp.weights)[0]

# A reader may find the weights anywhere, and two functions may share it.
twin = dataclasses.replace(mlp, name="twin")
mlp.parameters = np.concatenate([np.zeros(64, np.float32), mlp.parameters])
calls = [Call(subject, subject.compile("wgsl", "--reader=weight")) for subject in (mlp, twin)]
calls[0].text += """@group(0) @binding(2) var<storage, read> scene: array<f32>;
fn weight(i: u32) -> f32 { return scene[64u + i]; }"""
run_shader(calls, "wgsl")

# With constants or a reader, a function needs no more than WebGL 2 has.
image_fit = HERE.parents[2] / "examples" / "image_fit.yaml"
for version in "300 es", "430":
    Path("picture.frag").write_text(
        f"#version {version}\nprecision highp float;\nprecision highp int;\nuniform highp sampler2D texels;\n"
        "float weight(uint i) { return texelFetch(texels, ivec2(i % 64u, i / 64u), 0).x; }\n"
        + run("nnc", image_fit, "--function=infer", "--lang=glsl", "--reader=weight")
        + mlp.compile("glsl", "--weights", mlp.weights)
        + "in vec2 uv;\nout vec4 pixel;\n"
        "void main() { float c[3]; nnc_image_fit_infer(float[](uv.x, uv.y), c); pixel = vec4(c[0], c[1], c[2], 1); }\n"
    )
    run("glslangValidator", "picture.frag")

# Any type of float converts, and numbers that have no literal keep their values.
odd = Path("odd.yaml")
odd.write_text(
    "inputs: {x: [batch, 4]}\nparams: {a: {shape: [4], init: 1}, b: {shape: [4], init: 1}}\nmodel: [y = x * a, z = x * b]\noutputs: [y, z]"
)
a, b = np.array([np.inf, -np.inf, 0.1, 1], "<f2"), np.array([np.finfo("f4").max, 7.038531e-26, -0.1, 1e-30], "<f8")
write_safetensors(Path("odd.weights"), {"a": a, "b": b, "norm.num_batches_tracked": np.zeros(1, "<i8")})
expected = {"y": a.astype("f4"), "z": b.astype("f4")}
subject = dataclasses.replace(mlp, model=odd, inputs={"x": np.ones((1, 4))}, expected=expected, rows=1, tolerance=0)
for language, host in ("c", run_library), ("glsl", run_shader), ("wgsl", run_shader):
    host([Call(subject, subject.compile(language, "--weights=odd.weights"))], language)

# Neither a model's name nor a line that a comment quotes leaves its comment, and names stay apart.
hostile = Path("hostile.yaml")
hostile.write_text(
    'name: "gl\\n#error ??/\\n*/ `${x}` \\u2028 __é\\\\"\n'
    "inputs: {step_: [batch, 2], _step: [batch, 2]}\n"
    "model:\n"
    "  - linear: {name: a.b, units: 2} # $0 $9 {0} ??/\n"
    "  - a_b = _ * _step + step # \\\n"
    "  - A__b = a_b * 2 # \u2028 } \x85 }\n"
    "outputs: [a.b, a_b, A__b]\n"
)
(subject,) = from_model(hostile, "infer")
text = run("nnc", hostile, "--function=infer", "--lang=c")
assert "void nnc_gl_error_x_infer(" in text and text.isascii() and not set(text) & set("\\`$"), text
run_library([Call(subject, subject.compile("c"))], "c")
run_shader([Call(subject, subject.compile("glsl", "--binding=2"))], "glsl")


def refuses(contents, message):
    path = Path("bad.weights")
    write_safetensors(path, contents) if isinstance(contents, dict) else path.write_bytes(contents)
    done = subprocess.run(
        ["nnc", MLP, "--function=infer", "--lang=c", "--weights", path], capture_output=True, text=True
    )
    assert done.returncode == 1 and not done.stdout and "bad.weights" in done.stderr and message in done.stderr, done


def with_header(text):
    return len(text).to_bytes(8, "little") + text.encode() + bytes(16)


def bias(**fields):
    return with_header(json.dumps({"y.bias": {"dtype": "F32", "shape": [3], "data_offsets": [0, 12]} | fields}))


refuses({name: array for name, array in weights.items() if name != "y.bias"}, "'y.bias' is missing")
refuses(weights | {"z.bias": weights["y.bias"]}, "'z.bias' is not a parameter")
refuses(weights | {"y.weight": weights["y.weight"].T}, "'y.weight' has the shape [8, 3], not [3, 8]")
refuses(weights | {"y.bias": np.zeros(3, "<i4")}, "'y.bias' is I32, not a float")
refuses(weights | {"y.bias": np.full(3, 1e300)}, "too large for f32")
refuses(mlp.weights.read_bytes()[:-1], "cut short")
refuses(bias(data_offsets=[-4, 8]), "tensor 'y.bias': 'data_offsets' must be a list of whole numbers")
refuses(bias(data_offsets=[8, 20]), "tensor 'y.bias': its bytes are outside the file")
refuses(bias(data_offsets=[0, 16]), "tensor 'y.bias': its shape takes 12 bytes, but it has 16")
refuses(bias(shape="3"), "tensor 'y.bias': 'shape' must be a list")
refuses(bias(), "leave bytes unused")
for contents in b"", b"\xff" * 64, with_header("[" * 1000000):
    refuses(contents, "not a safetensors file")

# SPIR-V has no room for a long constant.
Path("long.yaml").write_text("inputs: {i: {shape: [batch], type: i32}}\nmodel:\n- e = embedding(i, 65533, 1)")
write_safetensors(Path("long.weights"), {"e.weight": np.arange(65533, dtype="<f4")[:, None]})
command = ["nnc", "long.yaml", "--function=infer", "--weights=long.weights"]
done = subprocess.run([*command, "--lang=glsl"], capture_output=True, text=True)
assert done.returncode == 1 and "long.yaml:3:" in done.stderr and "can hold 65532" in done.stderr, done
assert "65532.0f" in run(*command, "--lang=c")
