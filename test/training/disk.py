# RUN: %python %s %t
"""Data that stays on the disk gives the bits of data in memory, and takes little of that."""

import os
import resource
import subprocess
from pathlib import Path

import numpy as np
from PIL import Image
from runs import build, same_bytes
from support import refuses, run, save

random = np.random.default_rng(0)
PIXELS = random.integers(0, 256, (90, 8, 8), "u1")
LABEL = np.repeat([0, 1, 2], 30).astype("i4")
for i, picture in enumerate(PIXELS):
    Path(f"pictures/{LABEL[i]}").mkdir(parents=True, exist_ok=True)
    Image.fromarray(picture).save(f"pictures/{LABEL[i]}/{i:02}.png")
np.save("label.npy", LABEL)
np.save("x.npy", (PIXELS / 255).astype(">f8"))
save("x.safetensors", {"x": (PIXELS / 255).astype("f4")})
Path("model.yaml").write_text("""
constants: {side: 8}
inputs: {x: [batch, side, side], label: {shape: [batch], type: i32}}
model: ['scaled = standardize(x)', 'logits = linear(mean(_, 1), 3)']
train: {loss: 'cross_entropy(logits, label)', optimizer: adam, batch: 16, epochs: 3, validation: 0.2}
""")
bundle = build("model.yaml", "bundle", entries="fit,eval,infer")


def inputs(source):
    return ["--input", f"x={source}", "--input", "label=label.npy"]


run(bundle, "train", *inputs("x.npy"), "--checkpoint", "held", "--save", "weights")
run(bundle, "infer", *inputs("x.npy"), "--weights", "weights", "--save", "held.npy")
for i, source in enumerate(["x.npy", "x.safetensors", "{folder: pictures, as: images}"]):
    said = run(bundle, "train", *inputs(source), "--host-memory=1K", "--checkpoint", i, "--save", "w").stderr
    assert "streaming the data: 'x' stays on the disk" in said, said
    same_bytes(str(i), "held")
    run(bundle, "infer", *inputs(source), "--host-memory=1K", "--weights", "weights", "--save", "read.npy")
    same_bytes("read.npy", "held.npy")

Path("pictures/2/89.png").write_bytes(b"\x89PNG")
refuses("89.png: the PNG is damaged", bundle, "train", *inputs("{folder: pictures, as: images}"), "--host-memory=1K")

# 2 GiB of zeros, which take no room on the disk, within a quarter of that.
large = np.lib.format.open_memmap("large.npy", "w+", "f4", (1 << 15, 128, 128))
np.save("label.npy", np.arange(len(large), dtype="i4") % 3)


def train_in_little_memory():
    def restrict():
        resource.setrlimit(resource.RLIMIT_DATA, (512 << 20,) * 2)
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])

    command = ["nnc-run", "wide", "train", *inputs("large.npy"), "--host-memory=100M", "--steps=200"]
    return subprocess.run(command, capture_output=True, text=True, preexec_fn=restrict)


build("model.yaml", "wide", "-Dside=128")
done = train_in_little_memory()
assert done.returncode == 0, done.stderr
large[1030, 0, 0] = np.nan
large.flush()
assert "counting from row 1024" in (said := train_in_little_memory().stderr) and "row 6" in said, said
os.remove("large.npy")
