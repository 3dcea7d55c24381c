# RUN: %python %s %t
"""Data and rates that would train wrongly are errors, before the first step where that can be known."""

from pathlib import Path

import numpy as np
from runs import build, step_of
from support import refuses, report, run, save


def refuses_at_once(words, *arguments):
    said = run(*arguments, status=1).stderr
    assert all(word in said for word in words) and "training on" not in said, (arguments, said)


Path("words.yaml").write_text("""
inputs: {word: {shape: [batch], type: i32}, x: [batch, 1], y: {shape: [batch], type: i32}}
model: ['e = embedding(word, 3, 2)', 'l = e + linear(x, 2)']
train: {loss: 'cross_entropy(l, y)', optimizer: sgd, batch: 2, steps: 3}
data:
  train: {word: train.npz, x: train.npz, y: train.npz}
  test: {word: test.npz, x: test.npz, y: test.npz}
""")
build("words.yaml", "words", entries="fit,eval,grad,infer")
GOOD = {"word": np.arange(40) % 4 - 1, "x": np.ones((40, 1)), "y": np.arange(40) % 3 - 1}
for split in ("train", "test"):
    np.savez(split, **GOOD)
run("words", "train")

for name, value in [("word", 3), ("y", 2), ("x", np.nan), ("x", -np.inf)]:
    bad = GOOD | {name: GOOD[name].copy()}
    bad[name][37] = value
    for split in ("train", "test"):
        np.savez(split, **bad)
        for options in ([], ["--data-memory", 64]):
            refuses_at_once([f"data.{split}.{name}: ", "row 37"], "words", "train", *options)
        np.savez(split, **GOOD)
    given = ["--input", save("bad.safetensors", bad)]
    for entry in ["train", "grad", *["eval"] * (name != "x")]:
        refuses_at_once([f"the input '{name}' has", "row 37"], "words", entry, *given)
    run("words", "infer", *given)
Path("x.csv").write_text("x\n" + "1\n" * 39 + "inf\n")
refuses_at_once(["the input 'x' has", "row 39"], "words", "train", "--input", "train.npz", "--input", "x=x.csv")


def with_rate(rate):
    Path("rate.yaml").write_text(f"""
inputs: {{x: [batch, 1], top: []}}
params: {{w: {{shape: [], init: 0}}}}
model: [o = x * w]
train: {{loss: mean(o), optimizer: {{sgd: {{lr: '{rate}'}}}}, steps: 100}}
data: {{train: {{x: [[1]], top: 100}}}}
""")
    return build("rate.yaml", "rate")


# The loss is minus the sum of the rates.
with_rate("1 - step / 100")
refuses_at_once(["cannot train for 300 steps", "negative or not finite at step 101"], "rate", "train", "--steps", 300)
np.testing.assert_allclose(report("rate", "train", "--steps", 101)["loss"], -50.5, 1e-5)
with_rate("1 - step / steps")
for options, steps in [([], 100), (["--steps", 300], 300), (["--epochs", 9], 9)]:
    np.testing.assert_allclose(report("rate", "train", *options)["loss"], -(steps + 1) / 2, 1e-5)

Path("open.yaml").write_text(Path("rate.yaml").read_text().replace(", steps: 100", ""))
refuses("unless it has 'train.steps'", build("open.yaml", "open", entries="update"), "update", "--input", "w.grad=1")

# This one depends on an input. The run stops at the very step, and can go on from there.
with_rate("1 - step / top")
refuses("stopped at step 101: the learning rate is negative", "rate", "train", "--steps", 300, "--save", "weights")
assert step_of("weights.checkpoint") == 101 and not Path("weights").exists()
result = report(with_rate("1"), "train", "--steps", 300, "--resume", "weights.checkpoint")
np.testing.assert_allclose(result["loss"], -50.5 - 199, 1e-5)
