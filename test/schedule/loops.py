# RUN: rm -rf %t && mkdir %t && cd %t && %python %s
"""A loop trains as the dispatches do, and gives the same bits however its runs are grouped."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).parents[1] / "conformance"))
from run import read_safetensors, write_safetensors

LAYERS = """precision: f16
inputs: {x: [batch, 3], y: [batch, 2]}
model:
  - linear: {units: 12, activation: tanh}
  - linear: {name: out, units: 2}
train: {loss: 'mse(out, y)', optimizer: {adam: {lr: 0.01}}, batch: 4}
"""
# Several launches, with a scatter, statistics, values that pass through scratch memory, and two tiles.
TABLE = """inputs: {id: {shape: [batch], type: i32}, y: [batch, 2]}
model:
  - embedding(id, 5, 4)
  - batch_norm
  - linear: {name: out, units: 2}
train: {loss: 'mse(out, y)', optimizer: {sgd: {lr: 0.05, momentum: 0.9}}, clip_norm: 1, batch: 70}
"""
random = np.random.default_rng(1)


def data(rows, **more):
    return {"y": random.normal(size=(rows, 2)).astype("f4"), **more}


def build(model, target, variant):
    Path("model.yaml").write_text(model)
    flags = [f"--target={target}", f"--variant={variant}", "--entries=fit"]
    subprocess.run(["nnc", "model.yaml", *flags, "-o", "bundle"], check=True)


def run(*arguments):
    environment = os.environ | {"NNC_POISON": "1"}
    return subprocess.run(["nnc-run", "bundle", *map(str, arguments)], capture_output=True, text=True, env=environment)


def train(*arguments):
    done = run("train", "--json", "--input", "data.safetensors", "--save", "out.safetensors", *arguments)
    assert done.returncode == 0, done.stderr
    said = json.loads(done.stdout.splitlines()[-1])  # the validation layer objects to what wgpu makes
    return read_safetensors(Path("out.safetensors"))[0] | {key: np.float32(said[key]) for key in ("loss", "skipped")}


def set_loop(**keys):
    manifest = json.loads(Path("bundle/manifest.json").read_text())
    manifest["variants"][0]["entries"]["fit"]["loop"].update(keys)
    Path("bundle/manifest.json").write_text(json.dumps(manifest))


def expect_equal(a, b, tolerance=0):
    for name in a:
        np.testing.assert_allclose(a[name], b[name], rtol=tolerance, atol=tolerance, equal_nan=False, err_msg=name)


# Epochs end in a short batch, and each has one step to skip, whose gradient is too large for f16 at any scale.
layers = data(10, x=random.normal(size=(10, 3)).astype("f4"))
layers["y"][7, 0] = 1e15
table = data(100, id=random.integers(0, 5, 100).astype("i4"))
for model, inputs, target, variant, tolerance in [
    (TABLE, table, "cuda-emulated", "sm_90", 1e-5),
    (TABLE, table, "webgpu", "shared32", 1e-5),
    (LAYERS, layers, "vulkan", "cooperative8", 1e-3),
    (LAYERS, layers, "cuda-emulated", "sm_90", 1e-3),
]:
    print(target, variant, flush=True)
    build(model, target, variant)
    write_safetensors(Path("data.safetensors"), inputs)
    looped = train("--steps", 25, "--seed", 1)
    assert (looped["skipped"] >= 8) == (model is LAYERS), looped
    expect_equal(looped, train("--steps", 25, "--seed", 1, "--workgroups", 1), tolerance)
    set_loop(max_runs=1)
    expect_equal(looped, train("--steps", 25, "--seed", 1))

# The limit on skipped steps holds as it does without a loop.
set_loop(max_runs=256)
write_safetensors(Path("data.safetensors"), layers | {"y": np.full_like(layers["y"], 1e15)})
done = run("train", "--input", "data.safetensors", "--steps", 1000)
assert done.returncode != 0 and "stopped at step 100:" in done.stderr, done.stderr

for batch, launches in [(4, 1), (5, 2)]:
    assert json.loads(run("bench", "--json", "--batch", batch).stdout)["launches_per_step"] == launches

set_loop(max_runs=0)
assert "loop.max_runs must be a whole number from 1" in run("bench").stderr
