# RUN: %python %s %t
"""Later data is numbered as the training data was, and labels that match no class are refused."""

import json
import os
import subprocess
from pathlib import Path

from reading import write
from support import load, read_safetensors, refuses, report, run, save

write(
    "model/model.yaml",
    """
inputs: {x: [batch, 2], label: {shape: [batch], type: u8}}
model:
  - logits = linear(x, 3)
train:
  loss: cross_entropy(logits, label)
  metrics: {accuracy: 'accuracy(logits, label)'}
  optimizer: {adam: {lr: 0.1}}
  steps: 200
data:
  train: {x: {file: train.csv, columns: [size, coat]}, label: {file: train.csv, columns: [kind]}}
  test: {x: {file: test.csv, columns: [size, coat]}, label: {file: test.csv, columns: [kind]}}
""",
)
write("model/train.csv", 'size,coat,kind\n1,fur,"d""ög"\n-1,fur,cat\n0,down,emu\n')
# On its own, this would number emu 0 and then fur 0.
write("model/test.csv", "kind;coat;size\nemu;down;0,1\n")
FUR = ["--input", "x={file: fur.csv, columns: [size, coat]}"]
write("fur.csv", 'size,coat,kind\n1,fur,"d""ög"\n')
subprocess.run(["nnc", "model/model.yaml", "--target=cpu", "--entries=fit,eval,infer", "-o", "bundle"], check=True)

assert report("bundle", "train", "--save", "w.safetensors")["metrics"]["accuracy"] == 1
saved = json.loads(read_safetensors(Path("w.safetensors"))[1]["nnc.classes"])
assert saved == {"x": [[], ["down", "fur"]], "label": [["cat", 'd"ög', "emu"]]}, saved

# Weights that name no classes make it read the training split.
save("bare.safetensors", load("w.safetensors"))
assert report("bundle", "eval", "--weights", "bare.safetensors")["metrics"]["accuracy"] == 1
os.remove("model/train.csv")
refuses("the weights do not name its classes", "bundle", "eval", "--weights", "bare.safetensors")

EVAL = ["bundle", "eval", "--weights", "w.safetensors"]
assert report(*EVAL)["metrics"]["accuracy"] == 1
assert report(*EVAL, *FUR, "--input", "label={file: fur.csv, columns: [kind]}")["metrics"]["accuracy"] == 1
INFER = ["bundle", "infer", "--weights", "w.safetensors"]
assert report(*INFER, *FUR) == report(*INFER, "--input", "x=[[1, 1]]")
said = run(*EVAL, *FUR, "--input", """label={file: fur.csv, columns: [2], classes: ['d"ög']}""").stderr
assert "its 'classes' are not those that training numbered" in said, said
write("model/test.csv", "kind;coat;size\nEmu;down;0\n")
refuses("'Emu' is an unknown class, and differs from 'emu' only in letter case", *EVAL)
for label in ["yak", "2"]:
    write("model/test.csv", f"kind;coat;size\n{label};down;0\n")
    refuses(f"test.csv: row 2, column A ('kind'): '{label}' is an unknown class; the classes are 'cat', ", *EVAL)

ROWS = ["--input", "x=[[0, 0], [0, 0], [0, 0]]", "--input"]
refuses("the input 'label' has 3 in row 2", *EVAL, *ROWS, "label=[1, 2, 3]")
assert "warning" not in run(*EVAL, *ROWS, "label=[0, 1, 2]").stderr
