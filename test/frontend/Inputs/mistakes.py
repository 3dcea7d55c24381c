"""Writes models with a mistake in them, and checks what nnc says. `$` marks the place that it must name."""

import subprocess
import sys
from pathlib import Path

INPUTS = "inputs: {x: [batch, 3], y: [batch, 2], i: {shape: [batch], type: i32}}\n"
NETWORK = INPUTS + "model:\n- h = linear(x, 2)\n"
MODEL = Path(sys.argv[1] + ".yaml")
MODEL.parent.mkdir(parents=True, exist_ok=True)


def steps(*lines):
    return INPUTS + "model:\n" + "".join(f"- {line}\n" for line in lines)


def train(line="", loss="mse(h, y)", optimizer="adam"):
    return NETWORK + f"train:\n  loss: {loss}\n  optimizer: {optimizer}\n  {line}\n"


def nnc(*arguments, **options):
    command = ["nnc", *arguments, "--emit=nn"]
    return subprocess.run(command, capture_output=True, text=True, errors="replace", check=False, **options)


def check(cases, severity="error", **options):
    failures = []
    for model, message in cases:
        before, mark, after = model.encode(errors="surrogateescape").partition(b"$")
        MODEL.write_bytes(before + after)
        lines = before.split(b"\n")
        place = f"{MODEL}:{len(lines)}:{len(lines[-1]) + 1}: {severity}: " if mark else f"{MODEL}:"
        done = nnc(MODEL, **options)
        said = done.stderr.partition("\n")[0]
        if done.returncode != (severity == "error") or not said.startswith(place) or message not in said:
            failures.append(f"{model[:400]!r}\nexpected: {place}{message}\ngot status {done.returncode}: {said[:400]}")
    assert not failures, "\n\n".join(failures)
