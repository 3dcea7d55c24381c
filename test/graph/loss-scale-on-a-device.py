# RUN: env PYTHONPATH=%S/../conformance %python %s %t
"""Tiny residuals under real f16 matmuls, and what it costs `grad` to wait for their size."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np

from run import read_safetensors, write_safetensors

folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
(folder / "model.yaml").write_text("""
precision: f16
inputs: {x: [batch, 16], y: [batch, 1]}
model:
  - h = relu(linear(x, 16, bias=false, init=0.125))
  - o = linear(h, 1, bias=false, init=0.0625)
train:
  loss: mse(o - detach(o), y)
  optimizer: {sgd: {lr: 'where(step == 7, 1e8, 0)'}}
""")
write_safetensors(folder / "data", {"x": np.ones((40, 16), "<f4"), "y": np.full((40, 1), 1e-9, "<f4")})
GRADIENT = -2e-9 * 0.0625


def run(*arguments):
    (folder / "results").unlink(missing_ok=True)
    subprocess.run(["nnc-run", "bundle", *arguments, "--input", "data", "--save", "results"], check=True, cwd=folder)
    return read_safetensors(folder / "results")[0]


command = ["nnc", "model.yaml", "--target=cuda-emulated", "--entries=grad,fit", "-o", "bundle"]
subprocess.run(command, check=True, cwd=folder)
np.testing.assert_allclose(run("grad")["h.weight.grad"], GRADIENT, rtol=2e-3)
np.testing.assert_allclose(run("train", "--steps=8")["h.weight"] - 0.125, -1e8 * GRADIENT, rtol=2e-3)

# The network runs twice, and no activation is stored: each pass reads just the inputs.
entry = json.loads((folder / "bundle/manifest.json").read_text())["variants"][0]["entries"]["grad"]
assert sum(dispatch["bytes"][1] for dispatch in entry["dispatches"]) == 2 * 17 * 4
