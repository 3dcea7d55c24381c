# RUN: %python %s %t
"""Weights and checkpoints keep the names of the classes, and later data is numbered by them."""

from pathlib import Path

from runs import build, same_bytes
from support import refuses, report, run

Path("pets.csv").write_text("size,kind\n-1,ant\n0,cat\n1,horse\n")
Path("some.csv").write_text("size,kind\n1,horse\n0,cat\n")
Path("pets.yaml").write_text("""
inputs: {size: [batch, 1], kind: {shape: [batch], type: i32}}
model: ['logits = linear(size, 3)']
train:
  loss: cross_entropy(logits, kind)
  metrics: {accuracy: 'accuracy(logits, kind)'}
  optimizer: {adam: {lr: 0.2}}
  steps: 60
data:
  train: {size: {file: pets.csv, columns: [size]}, kind: {file: pets.csv, columns: [kind]}}
  test: {size: {file: some.csv, columns: [size]}, kind: {file: some.csv, columns: [kind]}}
""")
build("pets.yaml", "pets")
assert report("pets", "train", "--save", "weights", "--checkpoint", "checkpoint")["metrics"]["accuracy"] == 1

# Numbered by itself, the test split would make a cat 0.
Path("pets.csv").write_text("size,kind\n0,cat\n0,cat\n1,horse\n")
for weights in ("weights", "checkpoint"):
    assert report("pets", "eval", "--weights", weights)["metrics"]["accuracy"] == 1
    assert report("pets", "train", "--weights", weights, "--steps", 0, "--save", "again")["metrics"]["accuracy"] == 1
    same_bytes("weights", "again")
run("pets", "train", "--resume", "checkpoint", "--save", "again")
same_bytes("weights", "again")

Path("pets.csv").write_text("size,kind\n-1,bee\n0,cat\n1,horse\n")
refuses("bee", "pets", "train", "--resume", "checkpoint")
