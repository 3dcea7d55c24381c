"""The example learns which way up a cat is, and timm then gives nnc's probabilities.

REQUIRES: all-tests
RUN: rm -rf %t && cp -r %examples/fine_tune %t && cd %t && %torch %s %examples/cat.png
"""

import random
import subprocess
import sys
from pathlib import Path

import numpy as np
from PIL import Image


def run(*command):
    return subprocess.check_output(command, text=True)


random.seed(0)
cat = Image.open(sys.argv[1])
for folder, count in (("pictures", 16), ("unseen", 4)):
    for name, angle in (("upright", 0), ("upturned", 180)):
        Path(folder, name).mkdir(parents=True)
        for number in range(count):
            left, top = random.randrange(96), random.randrange(96)
            cat.crop((left, top, left + 160, top + 160)).resize((224, 224)).rotate(angle).save(
                f"{folder}/{name}/{number}.png"
            )

run(sys.executable, "export_backbone.py")
run("nnc", "train", "resnet18.yaml", "--target=cpu", "-o", "bundle", "--save", "tuned.safetensors")
run(
    "nnc-run",
    "bundle",
    "infer",
    "--weights",
    "tuned.safetensors",
    "--input",
    "image={folder: unseen, as: images}",
    "--save",
    "logits.npy",
)
shares = np.exp(np.load("logits.npy"))
printed = run(sys.executable, "classify_in_timm.py", "tuned.safetensors", *sorted(Path("unseen").glob("*/*")))
for line, own in zip(printed.splitlines(), shares, strict=True):
    path, name, share = line.split()
    assert Path(path).parent.name == name and abs(float(share) - own.max() / own.sum()) < 2e-4, printed
