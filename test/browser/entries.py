# RUN: rm -rf %t && %python %s %t
"""In Chromium, each kind of entry gives through the module what it gives through nnc-run on lavapipe."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
from stand_in import in_chromium

from run import mismatch, read_safetensors, write_safetensors

MODEL = """
inputs: {x: [batch, 3], y: [batch, 1]}
model:
  - out = linear(x, 1)
  - shade = cast(x * 40 + 128, u8)
outputs: [out]
entries: {picture: [shade]}
train: {loss: 'mse(out, y)', optimizer: {sgd: {lr: 0.05, momentum: 0.5}}, batch: 4, seed: 3}
"""

work = Path(sys.argv[1]).resolve()
work.mkdir(parents=True)
(work / "model.yaml").write_text(MODEL)
bundle = work / "bundle"
subprocess.run(["nnc", work / "model.yaml", "--target=webgpu", "--variant=baseline", "-o", bundle], check=True)

# On the command line, `train` means `fit`.
manifest = json.loads((bundle / "manifest.json").read_text())
entries = manifest["variants"][0]["entries"]
assert "loop" in entries["fit"]
entries["train_once"] = entries.pop("train")
(bundle / "manifest.json").write_text(json.dumps(manifest))

random = np.random.default_rng(0)
shapes = {"x": (7, 3), "y": (7, 1), "out.grad": (7, 1), "out.weight.grad": (1, 3), "out.bias.grad": (1,)}
write_safetensors(work / "inputs", {name: random.normal(size=shape).astype("f4") for name, shape in shapes.items()})
write_safetensors(work / "weights", {"out.weight": np.array([[1, -2, 0.5]], "f2"), "out.bias": np.array([0.3])})

given = ["--input", work / "inputs", "--weights", work / "weights"]
commands = [
    ["init"],
    *([name, *given] for name in entries if name not in ("init", "prepare", "fit")),
    ["train", *given, "--steps", "5"],  # A loop, over shuffled epochs that end in a short batch.
    ["train", *given, "--steps", "5", "--workgroups", "2"],
]
assert {"infer", "picture", "eval", "grad", "forward", "backward", "update", "train_once"} <= entries.keys()

with in_chromium(work) as stand_in:
    for command in commands:
        results = []
        for program in (["nnc-run"], stand_in):
            subprocess.run([*program, bundle, *command, "--save", work / "result"], check=True)
            results.append(read_safetensors(work / "result")[0])
            (work / "result").unlink()
        want, got = results
        assert want, command
        for name in want:
            problem = mismatch(got.get(name), want[name], 1e-5, None)
            assert not problem, f"{command}: {name} {problem}"
