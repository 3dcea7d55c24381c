# What people ship holds no training rows, comments or absolute paths.
# RUN: rm -rf %t && mkdir -p %t/secret && cd %t/secret && %python %s
import json
import re
import subprocess
from pathlib import Path

PRIVATE = re.compile(rb"48151623|secret|patients")
DATA = "data: {train: {x: [[48151623]], y: [[1]]}, test: {x: patients.csv, y: y.csv}}"
TRAIN = "train: {loss: 'mse(o, y)', optimizer: sgd}"
INPUTS = "inputs: {x: [batch, 1], y: [batch, 1]}"
LINES = f"""# secret
{INPUTS}
model:
  - h = linear(x, 64)   # secret
  - o = linear(h, 1)\t#secret
{DATA}
"""
ONE_LINE = f"{{{DATA}, {INPUTS}, model: ['o = linear(x, 1)'], {TRAIN}}} # secret"
model = Path("model.yaml").resolve()


def nnc(text, *options):
    model.write_text(text)
    return subprocess.check_output(["nnc", model, *options])


def leaks(paths):
    found = set()
    for path in paths:
        contents = path.read_bytes()
        if path.suffix == ".c":  # It spells its files as numbers.
            contents += bytes(map(int, re.findall(rb"\d+", b"".join(re.findall(rb"(?m)^[\d,]+$", contents)))))
        if PRIVATE.search(contents):
            found.add(path.name)
    return found


nnc(LINES + TRAIN, "--target=all", "--entries=infer", "-o", "all")
assert len(files := list(Path("all").glob("*/*"))) > 30 and not leaks(files)
source = json.loads(Path("all/cpu/manifest.json").read_text())["source"]
assert [line["text"] for line in source["lines"]] == [INPUTS, "- h = linear(x, 64)", "- o = linear(h, 1)"], source

# A bundle that can train keeps its data, in the manifest's `data` alone.
for text, options in (LINES + TRAIN, []), (ONE_LINE, ["--entries=eval"]):
    nnc(text, "--target=cpu", "--variant=baseline", "-o", "full", *options)
    manifest = json.loads(Path("full/manifest.json").read_text())
    assert leaks(Path("full").iterdir()) == {"manifest.json"}
    assert manifest.pop("data")["train"]["x"] == {"values": [[48151623]]}
    assert not PRIVATE.search(json.dumps(manifest).encode())

for text in LINES + TRAIN, ONE_LINE:
    assert not PRIVATE.search(nnc(text, "--function=infer", "--lang=glsl"))
assert b"h = linear(x, 64)\n" in nnc(LINES + TRAIN, "--function=infer", "--lang=glsl")
