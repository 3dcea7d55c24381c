# RUN: %python %s %t
"""Trained weights are never dropped, and untrained ones never answer unasked."""

import os
import subprocess
from pathlib import Path

import numpy as np
from runs import build, metadata, same_bytes
from support import refuses, report, run

ENTRIES, KEPT = "fit,eval,infer,grad", "b/weights.safetensors"
THREE = ["--input", "x=[[3]]"]


def doubles(bundle, *options):
    return np.isclose(report(bundle, "infer", *THREE, *options)["outputs"]["o"][0][0], 6, atol=1e-3)


def kept_files():
    return sorted(path.name for path in Path("b").glob("weights*"))


build("double.yaml", "b", entries=ENTRIES)
run("b", "train", "--steps", 0)
run("b", "train", "--save", "named")
assert not kept_files()
for entry in ("infer", "eval", "grad"):
    refuses(f"'{entry}' needs weights, and none are kept in b; give --weights FILE", "b", entry, "--split", "train")
    run("b", entry, "--split", "train", "--seed", 0)
assert not doubles("b", "--seed", 0)
run("b", "bench")

assert f"the weights are kept in {KEPT}" in run("b", "train").stderr
same_bytes("named", KEPT)
assert metadata(KEPT)["nnc.network"] and doubles("b") and doubles("b", "--seed", 1)
for command in (["infer", *THREE], ["eval"], ["bench"]):
    assert f"using the weights kept in {KEPT}" in run("b", *command).stderr
refuses("would overwrite a file of the kept weights", "b", "infer", *THREE, "--save", KEPT)

# A later run starts afresh, and moves other weights aside.
run("b", "train")
assert kept_files() == ["weights.safetensors"]
assert "and the earlier ones in b/weights.1.safetensors" in run("b", "train", "--steps", 1).stderr
same_bytes("named", "b/weights.1.safetensors")
assert not doubles("b") and doubles("b", "--weights", "named")
run("b", "train", "--weights", KEPT, "--steps", 499, "--save", KEPT)
same_bytes("named", KEPT)
assert kept_files() == ["weights.1.safetensors", "weights.2.safetensors", "weights.safetensors"]

# They outlast another rate, but do not answer for another network.
assert doubles(build("double.yaml", "b", "-Dlr=0.01", entries=ENTRIES))
build("double.yaml", "b", "-Dk=-1", entries=ENTRIES)
refuses("holds the weights of another network", "b", "infer", *THREE)
assert "using" not in run("b", "bench").stderr
run("b", "infer", *THREE, "--weights", KEPT)

# Where they cannot be kept, no step is taken.
os.remove(KEPT)
os.symlink("no/folder", KEPT)
said = run("b", "train", status=1).stderr
assert "--save FILE puts the trained weights elsewhere" in said and "training on" not in said, said

# Nothing starts at random here.
Path("fixed.yaml").write_text("inputs: {x: [batch, 1]}\nmodel: ['o = linear(x, 1, bias=false, init=2)']")
assert doubles(build("fixed.yaml", "fixed", entries="infer"))
# And this entry reads none of what does.
Path("apart.yaml").write_text("inputs: {x: [batch, 1]}\nmodel: ['o = linear(x, 1)', s = sum(x)]\nentries: {total: [s]}")
assert report(build("apart.yaml", "apart", entries="total"), "total", *THREE)["outputs"]["s"] == 3


def nnc_train(*options):
    return subprocess.run(["nnc", "train", "double.yaml", "--target=cpu", *options], capture_output=True, text=True)


# With no place for them, `nnc train` makes one, unless there is nothing to keep.
Path("double-trained").write_text("mine")
assert nnc_train("-Dlr=1").returncode == 1
assert "double-trained-2/weights.safetensors" in nnc_train().stderr
assert doubles("double-trained-2") and Path("double-trained").read_text() == "mine"
assert len(list(Path().glob("double-trained*"))) == 2
