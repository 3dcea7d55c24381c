# Attention and norms that an exporter has spelt out cost what the language's own do.
# RUN: %python %s %t
import re
from pathlib import Path

import numpy as np
import onnx
from support import model_of, results_of, run

SEQUENCES = "float[N, 1024, 32]"
CAUSAL = np.triu(np.full((1024, 1024), -np.inf, "f4"), 1)
CASES = {
    "attention(x, x, x, heads=1, causal=true)": model_of(
        f"""({SEQUENCES} x) => ({SEQUENCES} y) {{
            scale = Constant <value_float = 0.17677669> ()
            keys = Transpose <perm = [0, 2, 1]> (x)
            products = MatMul(x, keys)
            scaled = Mul(products, scale)
            scores = Add(scaled, mask)
            shares = Softmax <axis = -1> (scores)
            y = MatMul(shares, x)
        }}""",
        mask=CAUSAL,
    ),
    "layer_norm(x, weight=false, bias=false)": model_of(
        f"""({SEQUENCES} x) => ({SEQUENCES} y) {{
            two = Constant <value_float = 2.0> ()
            eps = Constant <value_float = 1e-5> ()
            mean = ReduceMean <axes = [-1]> (x)
            centred = Sub(x, mean)
            squares = Pow(centred, two)
            variance = ReduceMean <axes = [-1]> (squares)
            padded = Add(variance, eps)
            deviation = Sqrt(padded)
            y = Div(centred, deviation)
        }}""",
        opset=13,
    ),
}


def costs(step, imports=""):
    """The launches, FLOPs and memory of inference and of training."""
    Path("model.yaml").write_text(f"""{imports}
precision: f16
inputs: {{input: [batch, 1024, 32]}}
model: ['x = linear(input, 32)', 'y = {step}']
train: {{loss: mean(y * input), optimizer: adam, batch: 8}}
""")
    return re.findall(
        r"^(?:inference|training step) .*",
        run("nnc", "summary", "model.yaml", "--target=cuda", "--variant=sm_90"),
        re.M,
    )


for step, model in CASES.items():
    onnx.save(model, "block.onnx")
    imported, own = costs("block(x)", "imports: {block: block.onnx}"), costs(step)
    assert len(own) == 2 and [line.split() for line in imported] == [line.split() for line in own], (imported, own)

# A triangle becomes a comparison, and what only looks like one stays a table.
masks = {f"m{k + 1}": np.where(np.tri(12, 17, k), 2, -3).astype("f4") for k in (-1, 0, 3, 4)}
masks["m5"][7, 1] = -3
sums = " ".join(f"y{name} = Add(x, {name})" for name in masks)
outputs = ", ".join(f"float[12, 17] y{name}" for name in masks)
model = model_of(f"(float[12, 17] x) => ({outputs}) {{ {sums} }}")
for name, mask in masks.items():
    model.graph.node.insert(0, onnx.helper.make_node("Constant", [], [name], value=onnx.numpy_helper.from_array(mask)))
onnx.save(model, "masks.onnx")
run("nnc", "masks.onnx", "--target=cpu", "--variant=baseline", "-o", "masks")
for name, found in results_of("masks", "infer", x=np.zeros((12, 17))).items():
    np.testing.assert_array_equal(found, masks[name[1:]])
assert next(Path("masks").glob("initial.*")).stat().st_size < 2 * masks["m5"].nbytes
