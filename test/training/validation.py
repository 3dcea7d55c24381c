# RUN: %python %s %t
"""The validation split, standardisation, the best weights and early stopping."""

import json
import re
import subprocess
from pathlib import Path

import numpy as np
from runs import build, close, same_bytes, step_of, table
from support import load, refuses, report, run, save

# Few rows and noisy labels, so that the model soon learns the noise. A row's last feature is its number.
random = np.random.default_rng(0)
LABEL = np.repeat([0, 1, 2, 3], [60, 30, 9, 1]).astype("i4")
X = np.stack([LABEL + random.normal(size=100), 1e6 + random.normal(size=100) * 500, [0.1] * 100, range(100)], 1)
X = X.astype("f4")
save("train.safetensors", {"x": X, "label": LABEL})


def model(name, settings):
    Path(f"{name}.yaml").write_text(f"""
inputs: {{x: [batch, 4], label: {{shape: [batch], type: i32}}}}
model:
  - scaled = standardize(x)
  - hidden = relu(linear(scaled[:, :3], 64))
  - logits = linear(_, 4)
  - number = x[:, 3]
outputs: [logits, scaled, number]
train: {{loss: 'cross_entropy(logits, label)', metrics: {{right: 'accuracy(logits, label)'}},
  optimizer: {{adam: {{lr: 0.05}}}}, batch: 32, epochs: 60, {settings}}}
data: {{train: {{x: train.safetensors, label: train.safetensors}}}}
""")
    return build(f"{name}.yaml", name, entries="fit,eval,infer,grad,update")


def rows_of(bundle, split, weights):
    run(bundle, "infer", "--split", split, "--weights", weights, "--save", "out.safetensors")
    return load("out.safetensors")["number"].astype(int)


plain = model("plain", "validation: 0.25")
said = run(plain, "train", "--save", "last", "--log", "all.csv").stderr
assert "75 rows beside 25 for validation" in said, said
held, kept = (rows_of(plain, split, "last") for split in ("validation", "train"))
assert sorted([*held, *kept]) == list(range(100))
assert np.abs(np.bincount(LABEL[held], minlength=4) - np.bincount(LABEL) / 4).max() < 1 and 99 in kept
assert set(held) != set(rows_of(model("other", "validation: {fraction: 0.25, seed: 1}"), "validation", "last"))

# The statistics are those of the training rows alone, and a constant is not scaled.
weights = load("last")
np.testing.assert_allclose(weights["scaled.mean"], X[kept].mean(0, dtype="f8"), rtol=1e-6)
np.testing.assert_allclose(weights["scaled.variance"], X[kept].var(0, dtype="f8"), rtol=1e-5, atol=1e-12)
rows_of(plain, "train", "last")
np.testing.assert_allclose(load("out.safetensors")["scaled"].std(0), [1, 1, 0, 1], atol=1e-5)
run(plain, "train", "--steps=1", "--only-trained", "--save", "changes")
assert load("changes").keys() == weights.keys()
# Weights that were trained on some statistics keep them.
save("shifted.safetensors", {"x": X + 1, "label": LABEL})
run(plain, "train", "--steps=1", "--weights", "last", "--input", "shifted.safetensors", "--save", "tuned")
np.testing.assert_array_equal(load("tuned")["scaled.mean"], weights["scaled.mean"])
# They are the same from many batches.
many = random.normal(5, 2, (5_000_000, 4)).astype("f4") + np.linspace(0, 3, 5_000_000, dtype="f4")[:, None]
save("many.safetensors", {"x": many, "label": np.zeros(len(many), "i4")})
run(model("all", ""), "train", "--steps=0", "--input", "many.safetensors", "--save", "measured")
np.testing.assert_allclose(load("measured")["scaled.variance"], many.var(0, dtype="f8"), rtol=1e-4)
Path("many.safetensors").unlink()

SCORES = [(int(row["step"]), row) for row in table("all.csv") if row["validation_loss"]]
for name, settings, column, choose in [
    ("least", "keep_best: loss", "validation_loss", min),
    ("most", "keep_best: {max: right}", "validation_right", max),
]:
    step, row = choose(SCORES, key=lambda score: float(score[1][column]))
    assert step < 180
    scores = report(model(name, f"validation: 0.25, {settings}"), "train", "--save", name + ".best")
    assert scores["loss"] == float(row["validation_loss"]) and scores["steps"] == 180, scores
    run(plain, "train", f"--steps={step}", "--save", "then")
    same_bytes(name + ".best", "then")

best, least = 0, np.inf
for step, row in SCORES:
    if step <= best + 45 and float(row["validation_loss"]) < least:
        best, least = step, float(row["validation_loss"])
assert 3 < best < 135, "the data no longer suits this test"
patient = model("patient", "validation: 0.25, patience: 15")
FILES = ["--save", "whole", "--checkpoint", "whole.checkpoint", "--log", "whole.csv", "--report", "whole.html"]
said = run(patient, "train", *FILES).stderr
assert f"stopped early; taking the weights with the best validation_loss, at step {best}" in said, said
assert step_of("whole.checkpoint") == best + 45 and f"at step {best}." in Path("whole.html").read_text()
run(plain, "train", f"--steps={best}", "--save", "then")
same_bytes("whole", "then")

# Before the best, in the middle of an epoch after it, and once the run has stopped.
RESUME = ["--save", "parts", "--checkpoint", "run", "--resume", "run", "--log", "parts.csv"]
for steps in [[f"--steps={best - 1}"], [f"--steps={best + 4}"], [], []]:
    run(patient, "train", *RESUME, *steps)
for a, b in [("parts", "whole"), ("run", "whole.checkpoint"), ("parts.csv", "whole.csv")]:
    same_bytes(a, b)
refuses("its run had another validation split", "other", "train", "--resume", "run")
refuses("the model has no 'train.validation'", "all", "eval", "--split", "validation", "--weights", "last")
refuses("takes none of the 100 training rows", model("tiny", "validation: 0.001"), "train")

# A run that diverges does not lose its best weights.
Path("wild.yaml").write_text(
    Path("least.yaml").read_text().replace("lr: 0.05", f"lr: '0.05 + 1e30 * (step >= {best})'")
)
refuses(f"the best weights, of step {best}, are in blown.best", build("wild.yaml", "wild"), "train", "--save", "blown")
close("blown.best", "whole", 1e-4)

# The speed on the progress line is that of the steps, however long scoring takes.
done = run(plain, "train", "--eval-every=1", "--json", "--save", "then")
speed, thousands = re.findall(r"([\d.]+)(k?) steps/s", done.stderr)[-1]
unit = 1000 if thousands else 1
np.testing.assert_allclose(float(speed), 180 / json.loads(done.stdout)["seconds"] / unit, atol=0.51)

MPI = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", "2", "nnc-run", patient, "train", "--mpi"]
said = subprocess.run([*MPI, "--save", "ranks"], capture_output=True, text=True, check=True).stderr
assert f"at step {best}" in said and "stopped early" in said, said
