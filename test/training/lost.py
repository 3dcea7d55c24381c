# RUN: %python %s %t
"""A run whose device fails leaves a checkpoint, from which it goes on as if nothing had happened."""

import json
import os
from pathlib import Path

from mock_cuda import disguise_as_cuda
from runs import build, same_bytes, step_of
from support import HERE, clang, run

os.mkdir("driver")
clang((HERE / "libcuda.c").read_text(), "driver/libcuda.so.1", "-shared")
os.environ["LD_LIBRARY_PATH"] = str(Path("driver").resolve())

# No line fits these rows, so every step moves the weights and the optimizer's state.
Path("restless.yaml").write_text("""
inputs: {x: [batch, 1], y: [batch, 1]}
model: ['o = linear(x, 1)']
train: {loss: 'mse(o, y)', optimizer: adam, batch: 1, steps: 5000}
data: {train: {x: [[1], [2], [3]], y: [[1], [-1], [2]]}}
""")
bundle = Path(build("restless.yaml", "b", "--variant", "baseline"))
manifest = json.loads((bundle / "manifest.json").read_text())
disguise_as_cuda(bundle, manifest["variants"][0])
(bundle / "manifest.json").write_text(json.dumps(manifest | {"api": "cuda"}))
run("b", "train", "--save", "unbroken")
run("b", "train", "--steps", 1)
kept = (bundle / "weights.safetensors").read_bytes()

# The state is first copied from the device after a second.
said = run("b", "train", status=3, PRETEND_CUDA_LAUNCHES="2000").stderr
step = step_of("b/rescued.checkpoint")
assert 0 < step < 2000 and "(719)" in said, said
assert f"go on from step {step} with --resume b/rescued.checkpoint" in said, said
assert (bundle / "weights.safetensors").read_bytes() == kept
run("b", "train", "--resume", "b/rescued.checkpoint", "--save", "resumed")
same_bytes("unbroken", "resumed")

# Before that there is nothing to rescue.
files = set(Path().rglob("*"))
said = run("b", "train", "--resume", "b/rescued.checkpoint", status=3, PRETEND_CUDA_LAUNCHES="10").stderr
assert "(719)" in said and "--resume" not in said and set(Path().rglob("*")) == files, said
