# RUN: %python %s %t
"""Scores and results are those of one batch however the rows are chunked, and none hides an overflow."""

import json
import os
from pathlib import Path

import numpy as np
from runs import build, start
from support import load, refuses, report, run, save

Path("scores.yaml").write_text("""
inputs: {x: [batch, 1], y: [batch, 1]}
model: ['o = linear(x, 1, bias=false, init=2)', 'centred = o - mean(o)', 'total = sum(o)']
outputs: [o]
entries: {spread: [centred, total]}
train: {loss: 'mse(o, y)', metrics: {psnr: 'psnr(o, y)', worst: 'max(abs(o - y))'}, optimizer: sgd, batch: 2}
data: {train: {x: data.safetensors, y: data.safetensors}}
""")
x, y = np.random.default_rng(0).normal(size=(2, 11, 1))
save("data.safetensors", {"x": x, "y": y})
build("scores.yaml", "scores", entries="fit,eval,infer,spread")


def check_scores(result):
    error = np.mean((2 * x - y) ** 2)
    got = [result["loss"], result["metrics"]["psnr"], result["metrics"]["worst"]]
    np.testing.assert_allclose(got, [error, -10 * np.log10(error), abs(2 * x - y).max()], 1e-5)


def check_all(chunks, *options):
    result = report("scores", "eval", *options, NNC_POISON="1")
    assert result["steps"] == chunks, result
    check_scores(result)
    np.testing.assert_allclose(report("scores", "infer", "--split", "train", *options)["outputs"]["o"], 2 * x, 1e-6)
    spread = report("scores", "spread", "--split", "train", *options, NNC_POISON="1")["outputs"]
    np.testing.assert_allclose(spread["centred"], 2 * (x - x.mean()), 1e-5, 1e-6)
    np.testing.assert_allclose(spread["total"], 2 * x.sum(), 1e-5)


check_all(1)
for batch, chunks in [(1, 11), (4, 3), (99, 1)]:
    check_all(chunks, "--batch", batch)

# Each entry keeps within its own limit unasked.
manifest = json.loads(Path("scores/manifest.json").read_text())
for variant in manifest["variants"]:
    variant["max_batch"] = 2
    for name, entry in variant["entries"].items():
        entry["max_batch"] = 2 if name == "fit" else 6
Path("scores/manifest.json").write_text(json.dumps(manifest))
check_all(2)
check_scores(report("scores", "train", "--steps", 0))
refuses("'fit' takes at most 2", "scores", "train", "--steps", 1, "--batch", 3)

# In one batch, these rows would take gigabytes on their way.
Path("wide.yaml").write_text("""
inputs: {x: [batch, 1, 1, 1]}
model:
  - image = conv2d(expand(x, [batch, 1, 64, 64]), 4, 3, padding=1, bias=false, init=1)
  - o = mean(conv2d(image, 1, 3, bias=false, init=1), axis=[1, 2, 3])
""")
rows = np.arange(16000, dtype="f4")
options = ["--input", save("rows.safetensors", {"x": rows}), "--save", "out.safetensors"]
process = start(build("wide.yaml", "wide", entries="infer"), "infer", *options)
_, status, usage = os.wait4(process.pid, 0)
assert status == 0 and usage.ru_maxrss < 300 << 10, (process.stderr.read(), usage)
out = load("out.safetensors")["o"]
np.testing.assert_allclose(out, rows * out[1], 1e-4)

Path("half.yaml").write_text("""
precision: f16
inputs: {x: [batch, 16], y: [batch, 1]}
model:
  - linear: {units: 16, bias: false, init: 0.01}
  - linear: {units: 16, bias: false, init: 0.1}
  - o = linear(_, 1, bias=false, init=0.1)
train: {loss: 'mse(o, y)', optimizer: sgd}
""")
build("half.yaml", "half", "--variant=cooperative8", target="vulkan", entries="infer,eval")


def inputs(*values):
    return ["--input", save("half.safetensors", {"x": np.repeat(values, 16).reshape(-1, 16), "y": [0] * len(values)})]


refuses("'o' is NaN in row 2 from finite inputs", "half", "infer", *inputs(1, np.nan, 70000), "--batch", 2)
refuses("'loss' is NaN from finite inputs, as when a value overflows f16", "half", "eval", *inputs(1.0, 70000))
assert "nan" in run("half", "infer", *inputs(1, np.nan)).stdout

# Here no result could show the NaN.
build(
    Path(__file__).parents[1] / "runtime/Inputs/hidden.yaml",
    "hidden",
    "--variant=cooperative8",
    target="vulkan",
    entries="infer,eval,forward,centre",
)
for entry, batch in [("infer", 4), ("infer", 2), ("eval", 1), ("forward", 4)]:
    message = f"a matmul of '{entry}' is not finite in row 2 from finite inputs, as when a value overflows f16"
    refuses(message, "hidden", entry, *inputs(1.0, -1, 70000, 70000), "--batch", batch)
refuses("not finite in row 2", "hidden", "infer", *inputs(np.nan, 1, 70000))
assert report("hidden", "infer", *inputs(1, -1, np.inf), "--batch", 2)["outputs"]["positive"][:2] == [1, 0]
# Row 0 overflows in the first pass, whose mean is not finished, but not in the last.
assert report("hidden", "centre", *inputs(2e5, 2.2e5), "--batch", 1)["outputs"]["above"] == [0, 1]
refuses("not finite in row 0", "hidden", "centre", *inputs(0.0, 2e5), "--batch", 1)
