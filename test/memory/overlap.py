# RUN: env PYTHONPATH=%S/../runtime/Inputs %python %s %t %cpu_variant
"""The gradients of weights take the place of activations that are done with, at any batch and in any schedule."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
from support import changed, load, refuses, report, run, save

TUNED = 512
Path("model.yaml").write_text(f"""
inputs: {{x: [batch, 8], y: [batch, 4]}}
model:
  - linear: {{name: hidden, units: 1032, activation: tanh, repeat: 4}}
  - out = linear(_, 4)
train: {{loss: 'mse(out, y)', optimizer: adam, batch: {TUNED}}}
""")


def build(name, *flags):
    """Also a twin, `apart`, for a host that knows nothing of overlaps. Gives the buffer's place in the manifest."""
    subprocess.run(["nnc", "model.yaml", "--entries=fit,train", *flags, "-o", name], check=True)
    manifest = json.loads(Path(name, "manifest.json").read_text())
    (position,) = (i for i, each in enumerate(manifest["variants"][0]["buffers"]) if "overlap" in each)
    shutil.rmtree("apart", ignore_errors=True)
    shutil.copytree(name, "apart")
    Path("apart/manifest.json").write_text(json.dumps(manifest).replace('"overlap"', '"unknown"'))
    return manifest, f"variants.0.buffers.{position}.overlap"


def trained(bundle, batch, *flags):
    random = np.random.default_rng(0)
    rows = {name: random.normal(size=(2 * batch, width)).astype("f4") for name, width in (("x", 8), ("y", 4))}
    flags += ("--input", save("rows.safetensors", rows), "--batch", batch, "--steps", 2)
    run(bundle, "train", *flags, "--save", "out.safetensors", NNC_POISON="1")
    return load("out.safetensors")


def same(a, b):
    return all(np.array_equal(a[name], b[name]) for name in a)


manifest, place = build("cpu", "--target=cpu", f"--variant={sys.argv[2]}")
for batch in (3, TUNED // 2 + 1, TUNED, TUNED + 37):
    assert same(trained("cpu", batch), trained("apart", batch)), batch
assert report("cpu", "bench")["device_bytes"] + 2**21 <= report("apart", "bench")["device_bytes"]

# The comparison can fail.
expected = trained("apart", TUNED)
greedy = changed(changed(manifest, f"{place}.bytes", 2**30), f"{place}.bytes_per_row", 2**20)
Path("cpu/manifest.json").write_text(json.dumps(greedy))
again = ["nnc-run", "cpu", "train", "--input=rows.safetensors", "--steps=2", "--save=spoilt.safetensors"]
assert subprocess.run(again, capture_output=True).returncode != 0 or not same(load("spoilt.safetensors"), expected)

Path("cpu/manifest.json").write_text(json.dumps(changed(manifest, f"{place}.buffer", 99)))
refuses("overlap.buffer", "cpu", "bench")

manifest, _ = build("vulkan", "--target=vulkan", "--variant=baseline", "--tune")
for schedule in ("default", manifest["variants"][0]["candidates"][0]["name"]):
    assert same(*(trained(bundle, 65, "--schedule", schedule) for bundle in ("vulkan", "apart")))
