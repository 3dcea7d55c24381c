# An imported block starts from its file's weights in every player, and can be frozen in part, cut and extended.
# RUN: %python %s %t
import json
from pathlib import Path

import numpy as np
import onnx
import wgpu
from nnc import webgpu
from support import BIAS, LAYER, WEIGHT, results_of, run

onnx.save(LAYER, "layer.onnx")
x = np.array([[0.1, -0.2, 0.3], [0.5, 0.25, 0]], "f4")
hidden = x @ WEIGHT.T + BIAS


def assert_close(found, wanted):
    np.testing.assert_allclose(found, wanted, rtol=1e-5, atol=1e-6)


for target in ("cpu", "vulkan", "opencl", "webgpu"):
    run("nnc", "layer.onnx", f"--target={target}", "--variant=baseline", "-o", target)
    assert_close(results_of(target, "infer", x=x)["y"], np.tanh(hidden))
device = wgpu.gpu.request_adapter_sync().request_device_sync()
assert_close(webgpu.Model("webgpu", device).infer(x=x)["y"], np.tanh(hidden))
script = Path(__file__).parent / "Inputs/infer.js"
printed = run("deno", "run", "--quiet", "--allow-read", script, Path("webgpu").absolute(), *x.ravel())
assert_close(json.loads(printed.splitlines()[0]), np.tanh(hidden).ravel())

# A bundle's file of weights is checked as its kernels are.
[initial] = Path("cpu").glob("initial.*.bin")
initial.write_bytes(initial.read_bytes()[:-4])
assert initial.name in run("nnc-run", "cpu", "infer", "--input", "in.npz", status=1)

Path("tuned.yaml").write_text("""
imports: {trunk: {file: layer.onnx, outputs: [hidden, y]}}
inputs: {x: [batch, 3]}
model:
  - before, after = trunk(x)
  - head = linear(before, 1, bias=false, init=0.5)
outputs: [after, head]
train: {loss: sum(head), optimizer: {sgd: {lr: 0.1}}, freeze: ['*.fc.bias'], batch: 2, steps: 1}
""")
run("nnc", "tuned.yaml", "--target=cpu", "--variant=baseline", "-o", "tuned", "--depfile", "tuned.d")
assert "layer.onnx" in Path("tuned.d").read_text()
trained = results_of("tuned", "train", x=x)
assert trained.keys() == {"before.fc.weight", "before.fc.bias", "head.weight"}, trained.keys()
assert_close(trained["before.fc.weight"], WEIGHT - 0.1 * 0.5 * x.sum(0))
np.testing.assert_array_equal(trained["before.fc.bias"], BIAS)
assert_close(trained["head.weight"], 0.5 - 0.1 * hidden.sum(0, keepdims=True))

for line, text in {
    "imports: {trunk: absent.onnx}": "bad.yaml:1:18: error: cannot read",
    "imports: {trunk: {file: layer.onnx, outputs: [hiden]}}": "no node of the file gives 'hiden'; did you mean 'hidden'",
    "imports: {trunk: layer.onnx}": "the input 'x' cannot have the shape [batch, 4]",
}.items():
    Path("bad.yaml").write_text(line + "\ninputs: {x: [batch, 4]}\nmodel: [y = trunk(x)]\n")
    said = run("nnc", "bad.yaml", "--emit=nn", status=1)
    assert text in said, said
