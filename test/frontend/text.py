# RUN: env PYTHONPATH=%S/Inputs %python %s %t
"""However an editor saves a model, it means the same, and a mistake in it has the same place."""

import subprocess
from pathlib import Path

from mistakes import MODEL, nnc

CLEAN = """name: größe😀
inputs:
  x: [batch, 3]

model:
  - größe = linear(x, 2)

  - >-
    größe *
    2
  - "_ +
    1"
  - linear: {units: 1,
      bias: false}
"""
COMMENTED = (
    CLEAN.replace("\n\n", "\n# it's {not: [YAML, *here\n", 1)
    .replace("\n\n", "\n\t# after a tab\n")
    .replace("3]", "3]  # shape: (a, b)")
    .replace("2)", '2) # a "quote')
    .replace(">-", ">- # folded")
    .replace("1,", "1, # }")
) + "# no newline"

WAYS = [
    lambda text: text.encode("utf-8-sig"),
    lambda text: text.replace("\n", "\r\n").encode(),
    lambda text: text.replace("\n", "\r").encode(),
    lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    lambda text: ("\ufeff" + text).encode("utf-16-be"),
    lambda text: text.encode("utf-16-le"),
    lambda text: text.encode("utf-16-be"),
]


def outcome(content):
    MODEL.write_bytes(content)
    done = nnc(MODEL)
    return done.returncode, done.stdout, done.stderr


def manifest(content):
    MODEL.write_bytes(content)
    folder = Path(f"{MODEL}.bundle")
    subprocess.run(["nnc", MODEL, "--target=opencl", "--entries=infer", "-o", folder], check=True)
    return (folder / "manifest.json").read_text()


good = outcome(CLEAN.encode())
assert good[0] == 0 and outcome(COMMENTED.encode()) == good, outcome(COMMENTED.encode())
for text, place in [(COMMENTED, ""), (COMMENTED.replace('1"', 'z"'), ":12:5: "), ("modle: 1\n", ":1:1: ")]:
    expected = outcome(text.encode())
    assert place in expected[2], expected
    for way in WAYS:
        assert outcome(way(text)) == expected, way(text)

# A manifest quotes the model's lines.
assert manifest(WAYS[3](CLEAN)) == manifest(CLEAN.encode())

assert nnc("/dev/stdin", input=CLEAN).stdout == good[1]
status, _, said = outcome(CLEAN.encode("utf-16")[:-1])
assert status == 1 and "must be UTF-8 or UTF-16 text" in said, said
