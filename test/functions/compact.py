# Compact buffers, layers in f16, and textures.
# RUN: rm -rf %t && mkdir %t && cd %t && env GALLIVM_PERF=nopt %python %s
from dataclasses import replace

import numpy as np
from hosts import SHADERS, run_all, run_shader, write_shader
from subjects import HERE, Call, from_model, packed, run

from run import read_safetensors, write_safetensors


def call(subject, language, *options):
    is_bound = language in SHADERS and "--weights" not in options
    return Call(subject, subject.compile(language, *["--binding=2"] * is_bound, *options))


# A bundle that trains has masters, and packs the same bytes as one that has only the stored types.
(stored,) = from_model(HERE / "stored.yaml", "infer", trains=True)
frozen, stored = packed(stored), packed(stored, entries=["fit"])
np.testing.assert_array_equal(frozen.parameters, stored.parameters)
assert stored.parameters.nbytes < 2000
for language in "c", "glsl", "wgsl", "hlsl", "slang", "msl", "cuda":
    run_all([call(stored, language)], language)

# The bundle here computes in f32. The tolerance is the conformance cases' for f16.
(exact,) = from_model(HERE / "halves.yaml", "infer")
halves = replace(exact, tolerance=1e-2)
compact = packed(halves)
run_all([call(compact, "c", "--compact")], "c")
for language in "glsl", "wgsl", "hlsl", "slang", "msl":
    each = call(compact, language, "--compact", "--precision=f16")
    assert ".xx" in each.text
    run_all([each], language)
run_all([call(halves, "glsl", "--precision=f16")], "glsl")
run_all([call(halves, "wgsl", "--weights", halves.weights, "--precision=f16")], "wgsl")
assert "f16vec2" not in exact.compile("glsl") + stored.compile("glsl", "--precision=f16")

# The directory describes each matrix, and halves keep their bits at the ends of the range.
weights = read_safetensors(halves.weights)[0]
weights["a.weight"] = np.resize(np.array([6e-8, -3e-6, 6.1e-5, 65504, -7e4, 0, np.nan], "f4"), (7, 3))
write_safetensors(halves.weights, weights)
words = packed(halves).parameters
assert words[0] == 5
for name, (offset, inputs, outputs, stride, slot, room) in zip("abcdy", words[1:31].reshape(5, 6)):
    matrix = words[offset // 4 :].view("f2")[: inputs * stride // 2].reshape(inputs, -1)
    with np.errstate(over="ignore"):
        np.testing.assert_array_equal(matrix[:, :outputs], weights[f"{name}.weight"].T.astype("f2"))
    assert offset % 64 == slot % 64 == stride % 16 == 0 and room >= matrix.nbytes

# No software device has cooperative vectors. tools/bench/function checks their values on a GPU.
cooperative = call(compact, "glsl", "--cooperative")
assert cooperative.text.count("coopVecMatMulNV") == 5
write_shader([cooperative], "glsl")
run("glslang", "--target-env", "vulkan1.3", "-S", "comp", "shader.glsl", "-o", "shader.spv")
run("spirv-val", "--target-env", "vulkan1.3", "shader.spv")

# A filter may place a sample to 1/256 of a texel.
(textured,) = from_model(HERE / "textured.yaml", "infer")
textured = packed(replace(textured, tolerance=2**-7), "--texture=grid,photo")
textures = [textured.inputs["photo"], read_safetensors(textured.weights)[0]["grid"]]
for language, sample in {
    "wgsl": "textureSampleLevel",
    "hlsl": "SampleLevel",
    "slang": "SampleLevel",
    "glsl": "textureLod",
}.items():
    each = call(textured, language, "--compact", "--texture=grid,photo")
    assert f"photo{'.' if sample == 'SampleLevel' else ','}" in each.text and each.text.count(sample) >= 2
    if language == "glsl":
        # wgpu has no combined samplers, so each is put together from its two parts.
        for name, binding in ("photo", 3), ("grid", 4):
            own = f"textured_infer_texture_{name}"
            parts = f"layout(binding = {2 * binding - 3}) uniform texture2DArray {name}; layout(binding = {2 * binding - 2}) uniform sampler {name}_s;"
            each.text = each.text.replace(f"texelFetch({own}", f"texelFetch({name}")
            each.text = "#extension GL_EXT_samplerless_texture_functions : require\n" + each.text
            each.text = each.text.replace(
                f"layout(binding = {binding}) uniform highp sampler2DArray {own};",
                f"{parts}\n#define {own} sampler2DArray({name}, {name}_s)",
            )
    # wgpu reads SPIR-V with arrays of textures only if it has these types.
    each.text += {"glsl": "ivec2 texel; vec2 place;", "hlsl": "static int2 texel; static float2 place;"}.get(
        language, ""
    )
    run_shader([each], language, textures)
