# RUN: %python %s %t
"""NumPy's files, as NumPy writes them, and damaged."""

import gzip
import struct
import subprocess
import zipfile
from pathlib import Path

import numpy as np
from reading import check, copier, rejects, write
from support import echo, refuses, report, save

VALUES = np.arange(24).reshape(4, 2, 3)


def npy(array):
    np.save("a.npy", array)
    return "a.npy"


for code in ["f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "?"]:
    for order in "<>":
        values = (VALUES - (12 if code[0] in "fi" else 0)).astype(order + code)
        check(npy(values), values)
        check(npy(np.asfortranarray(values)), values, "i32")
# More than one chunk.
large = np.random.default_rng(0).random((20000, 2, 3), "f4")
for values in [large, large.astype(">f8"), np.asfortranarray(large)]:
    check(npy(values), large)
check(npy(np.asfortranarray(VALUES)), VALUES.reshape(4, 6))
for version in [(2, 0), (3, 0)]:
    with open("a.npy", "wb") as file:
        np.lib.format.write_array(file, VALUES, version)
    check("a.npy", VALUES)

good = Path(npy(VALUES)).read_bytes()
check(write("a.npy.gz", gzip.compress(good[:50]) + gzip.compress(good[50:])), VALUES)
check(write("old.npy", good.replace(b"(4, 2, 3), }   ", b"(4L, 2L, 3L), }")), VALUES)
for contents, message in [
    (good[:-1], "its shape takes 192 bytes, but it has 191"),
    (good + b"\0", "its shape takes 192 bytes, but it has 193"),
    (good[:20], "the header is cut short"),
    (good.replace(b"(4, 2", b"(-4,2"), "its header is damaged"),
    (good.replace(b"shape", b"descr"), "its header is damaged"),
    (good.replace(b"NUMPY\1", b"NUMPY\x09"), "it has version 9"),
    (b"", "not a .npy file; it is empty"),
    (b"version https://git-lfs.github.com/spec/v1\n", "not a .npy file; it looks like a Git LFS pointer"),
]:
    rejects(write("bad.npy", contents), "bad.npy: " + message, 6)
for array, message in [
    (np.array([1j]), "its dtype is '<c16'"),
    (np.array(["cat"]), "its dtype is '<U3'"),
    (np.array([None]), "its dtype is '|O'"),
    (np.zeros(1, [("a", "f4")]), "it holds records"),
    (np.zeros(0), "the data has no rows"),
    (np.array([1, 2**40]), "element 1 is"),
]:
    rejects(npy(array), message, type="i32")

for store in [np.savez, np.savez_compressed]:
    store("a.npz", x=large, other=np.asfortranarray(VALUES), words=np.array(["unread"]))
    check("a.npz", large)
    check("{file: a.npz, key: other}", VALUES)
    rejects("{file: a.npz, key: y}", "a.npz has no tensor 'y'; it has 'other', 'words', 'x'")
    packed = bytearray(Path("a.npz").read_bytes())
    rejects(write("bad.npz", packed[:-30]), "bad.npz: not a .npz file, or cut short", 6)
    packed[5000] ^= 1
    rejects(write("bad.npz", packed), "bad.npz: tensor 'x': the archive is damaged", 6)
rejects(write("bad.npz", good), "it looks like a .npy file")

# The records of an archive past 4 GiB, on a small one.
zipfile.ZIP64_LIMIT = 10
np.savez_compressed("a.npz", first=VALUES + 1, x=VALUES)
assert struct.pack("<2I", 2**32 - 1, 2**32 - 1) in Path("a.npz").read_bytes().partition(b"PK\1\2")[2]
check("a.npz", VALUES)

# --input FILE takes either kind of archive, also from a pipe.
assert report(copier("i32", 2, 3), "infer", "--input", "a.npz")["outputs"]["out"] == VALUES.tolist()
piped = Path(save("a.safetensors", {"x": [7.0]})).read_bytes()
command = ["nnc-run", copier("f32"), "infer", "--input", "/dev/stdin", "--save", "out.npy"]
subprocess.run(command, input=piped, check=True)
assert np.load("out.npy").tolist() == [7]
refuses("--input NAME=a.npy", echo("f32", ["batch"], beside="other"), "infer", "--input", "a.npy")
refuses("a.npz does not match the model", copier("f32"), "infer", "--input", "x=[1]", "--weights", "a.npz")
