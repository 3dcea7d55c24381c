# RUN: %python %s %t
"""Results in each format, and a write that fails."""

import os
import resource
import subprocess
from pathlib import Path

import numpy as np
from PIL import Image
from reading import check, copier
from support import echo, line, refuses, run

values = (np.random.default_rng(0).standard_normal((500, 2, 3)) * [1e-8, 1, 1e8]).astype("f4")
np.save("in.npy", values)
COPY = [copier("f32", 2, 3), "infer", "--input", "x=in.npy", "--save"]

for name, separator in [("out.csv", ","), ("OUT.TSV", "\t")]:
    run(*COPY, name)
    assert Path(name).read_text().startswith(separator.join(f"out.{i}" for i in range(6)) + "\n")
    assert np.array_equal(np.loadtxt(name, "f4", delimiter=separator, skiprows=1), values.reshape(-1, 6))
    check(name, values)
run(copier("i32"), "infer", "--input", "x=[-2000000000, 3]", "--save", "out.csv")
assert Path("out.csv").read_text() == "out\n-2000000000\n3\n"
for type, code in [("f16", "f2"), ("bf16", "f4"), ("i32", "i4"), ("u8", "u1")]:
    run(echo(type, []), "infer", "--input", "x=3", "--save", "out.npy")
    assert np.load("out.npy").dtype == code and np.load("out.npy").tolist() == 3

UPDATE = [line().folder, "update", "--input", "w.grad=[1]", "--input", "b.grad=[1]", "--save"]
run(*UPDATE, "out.csv")
assert Path("out.csv").read_text().startswith("b,w\n")
refuses("a .npy file holds one output, but the entry has 2: 'b', 'w'", *UPDATE, "out.npy")
refuses("results are saved as .safetensors, .npy, .raw, .csv, .tsv, .png or .exr", *COPY, "out.xlsx")

# Three images make a grid of two by two.
images = np.random.default_rng(0).integers(0, 256, (3, 3, 2, 5), "u1")
np.save("images.npy", images)
run(copier("u8", 3, 2, 5), "infer", "--input", "x=images.npy", "--save", "grid.png")
expected = np.block([[images[0], images[1]], [images[2], 0 * images[2]]])
assert np.array_equal(np.array(Image.open("grid.png")).transpose(2, 0, 1), expected)


def leave_little_room():
    resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))


os.mkdir("kept")
Path("kept/out.npy").write_text("old")
done = subprocess.run(["nnc-run", *COPY, "kept/out.npy"], capture_output=True, text=True, preexec_fn=leave_little_room)
assert done.returncode == 1 and "cannot write kept/out.npy: File too large" in done.stderr, done
assert os.listdir("kept") == ["out.npy"] and Path("kept/out.npy").read_text() == "old"
refuses("cannot write /dev/full: No space left on device", *COPY, "/dev/full")
refuses("absent/out.npy: No such file", *COPY, "absent/out.npy")

Path("link.npy").symlink_to("kept/new.npy")
run(*COPY, "link.npy")
assert Path("link.npy").is_symlink() and np.array_equal(np.load("kept/new.npy"), values)
run(*COPY, "n" * 251 + ".npy")
