# RUN: env PYTHONPATH=%S/../conformance %python %s %t
"""Gradients that are added in slices of a table: their precision, their bits, and what is not finite."""

import subprocess
import sys
from pathlib import Path

import numpy as np

from run import read_safetensors, write_safetensors

ROWS, COUNT = 150_000, 300
MODEL = f"""
inputs: {{at: {{shape: [batch], type: i32}}, dy: [batch, 1], offset: [batch, 1]}}
model:
  - embedding: {{name: table, input: at, count: {COUNT}, width: 1, init: 0}}
  - moved = table + offset
  - root = sqrt(where(moved < 0, 0, moved))
train: {{loss: sum(root * dy), optimizer: {{sgd: {{lr: 1}}}}, batch: 2 ** 16}}
"""
folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
(folder / "model.yaml").write_text(MODEL)
nnc = ["nnc", folder / "model.yaml", "--target=cuda-emulated"]
assert "tile.shared_atomic_add" in subprocess.check_output([*nnc, "--emit=tile"], text=True)
subprocess.run([*nnc, "-o", folder / "bundle"], check=True)

rng = np.random.default_rng(0)
at = rng.integers(0, COUNT, ROWS, np.int32)
offset = np.full((ROWS, 1), 0.25, np.float32)  # There the slope of a square root is 1.


def run(dy, *arguments):
    write_safetensors(folder / "input", {"at": at, "dy": dy.astype(np.float32)[:, None], "offset": offset})
    files = ["--input", folder / "input", "--save", folder / "results"]
    subprocess.run(["nnc-run", folder / "bundle", *arguments, *files, "--workgroups=2"], check=True)
    return read_safetensors(folder / "results")[0]


# Some rows of the table get terms a thousand times smaller than the others do.
dy = rng.uniform(0.5, 1, ROWS).astype(np.float32) * np.where(at % 2, 1e-3, 1).astype(np.float32)
for size in (2.0**-70, 2.0**70, 1):
    gradient = run(dy * size, "grad")["table.weight.grad"]
    np.testing.assert_allclose(gradient[:, 0], np.bincount(at, dy) * size, rtol=2e-6)
assert run(dy, "grad")["table.weight.grad"].tobytes() == gradient.tobytes()

step = ["train", "--steps=1", f"--batch={ROWS}"]
assert run(dy, *step)["table.weight"].all()
# Data and loss stay finite, while the slope at 0 makes an infinity, and then a NaN.
offset[ROWS // 2] = 0
for factor in (1, 0):
    dy[ROWS // 2] = factor
    assert not np.isfinite(run(dy, "grad")["table.weight.grad"][at[ROWS // 2]]).any()
    assert not run(dy, *step)["table.weight"].any()
