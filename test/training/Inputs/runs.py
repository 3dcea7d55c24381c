"""What the tests of training share, beside the runtime's `support`."""

import csv
import json
import os
import shutil
import struct
import subprocess
import time
from pathlib import Path

import numpy as np
from support import load, save

INPUTS = Path(__file__).resolve().parent


def make_data(rows=37):
    """Three classes of points. With batches of 8, an epoch ends with one of 5."""
    random = np.random.default_rng(1)
    for split, count in (("train", rows), ("test", 20)):
        x = random.normal(size=(count, 3)).astype("f4")
        save(f"{split}.safetensors", {"x": x, "label": x.argmax(1).astype("i4")})


def build(model, folder, *options, target="cpu", entries="fit,eval"):
    if not Path(model).exists():
        shutil.copy(INPUTS / model, model)
    if target == "cpu" and "--variant" not in options:  # Only the best variant would run.
        options = ["--variant", os.environ["CPU_VARIANTS"].split()[0], *options]
    subprocess.run(["nnc", model, f"--target={target}", f"--entries={entries}", "-o", folder, *options], check=True)
    return folder


def metadata(path):
    data = Path(path).read_bytes()
    return json.loads(data[8 : 8 + struct.unpack("<Q", data[:8])[0]]).get("__metadata__", {})


def step_of(checkpoint):
    return json.loads(metadata(checkpoint)["nnc.checkpoint"])["step"]


def table(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


def same_bytes(a, b):
    assert Path(a).read_bytes() == Path(b).read_bytes(), f"{a} and {b} differ"


def close(a, b, tolerance):
    first, second = load(a), load(b)
    assert first.keys() == second.keys()
    for name in first:
        np.testing.assert_allclose(first[name], second[name], tolerance, tolerance, err_msg=name)


def start(*arguments, before=(), **options):
    return subprocess.Popen(
        [*before, "nnc-run", *map(str, arguments)], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options
    )


def under_way(*arguments):
    """A run of `nnc-run` that has taken steps, and will not end by itself."""
    process = start(*arguments, "--steps", 2_000_000_000, "--eval-every", 0)
    while not (line := process.stderr.readline()).startswith("step "):
        assert line, process.communicate()
    return process


def await_step(process, checkpoint, step):
    """Returns once the checkpoint has come to that step."""
    while not (Path(checkpoint).exists() and step_of(checkpoint) >= step):
        assert process.poll() is None or step_of(checkpoint) >= step, process.communicate()
        time.sleep(0.005)
