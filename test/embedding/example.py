# RUN: env PYTHONPATH=%S/../runtime/Inputs %python %s %t %examples/embedding/vulkan_host/disc.yaml
"""examples/embedding/vulkan_host ends with the model that nnc-run trains, on the CPU, from the same samples."""

import re
import subprocess
import sys

import numpy as np
from support import report, run, save

FRAMES, MAX_SAMPLES = 24, 256


def scramble(x):
    x = (x + 1) * 2654435761 % 2**32
    x = (x ^ x >> 15) * 2654435761 % 2**32
    return x ^ x >> 15


def samples(frame):
    count = 0 if frame % 8 == 5 else scramble(frame) % (MAX_SAMPLES + 1)
    bits = [scramble(frame * MAX_SAMPLES + index) for index in range(count)]
    return np.array([divmod(word, 1 << 16)[::-1] for word in bits], "f4") / 32768 - 1


for target, entries in {"vulkan": "train,infer", "cpu": "fit,eval,infer"}.items():
    subprocess.run(["nnc", sys.argv[2], f"--target={target}", f"--entries={entries}", "-o", target], check=True)

done = subprocess.run(["vulkan_host", "vulkan", str(FRAMES)], capture_output=True, text=True, check=True)
summary, *lines = (done.stdout + done.stderr).splitlines()
probes = [re.fullmatch(r"distance\((.+), (.+)\) = (.+)", line) for line in lines]
assert len(probes) == 4 and all(probes), done
probes = np.array([probe.groups() for probe in probes], "f4")

batches = [points for points in map(samples, range(FRAMES)) if len(points)]
assert len(batches) < FRAMES and summary.startswith(f"{len(batches)} steps "), summary
weights = []
for step, points in enumerate(batches):
    data = save("frame.safetensors", {"point": points, "distance": np.linalg.norm(points, axis=1, keepdims=True) - 0.5})
    run("cpu", "train", "--steps", 1, "--batch", len(points), "--input", data, *weights, "--save", f"w{step}")
    weights = ["--weights", f"w{step}"]
inputs = save("probes.safetensors", {"point": probes[:, :2].copy()})
expected = report("cpu", "infer", *weights, "--input", inputs)["outputs"]["guess"]
np.testing.assert_allclose(probes[:, 2:], expected, rtol=0, atol=1e-5)
