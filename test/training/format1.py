# RUN: %python %s %t
"""A bundle and a checkpoint of format 1 still open, and give the numbers that they always did."""

import json
import shutil
import zlib
from pathlib import Path

import numpy as np
from runs import INPUTS, metadata, table
from support import load, refuses, report, write_safetensors

# The losses of steps 1, 7 and 12, and the last score, when the files were made.
RECORDED = [0.62032115, 2.499055, 0.20604056, 1.5009712]

bundle, checkpoint = shutil.copytree(INPUTS / "format1/bundle", "bundle"), INPUTS / "format1/checkpoint.safetensors"
kept = load(checkpoint)

x = np.array([[0.5, -2], [1, 3]])
expected = np.tanh(x @ kept["hidden.weight"].T + kept["hidden.bias"]) @ kept["out.weight"].T + kept["out.bias"]
outputs = report(bundle, "infer", "--weights", checkpoint, "--input", f"x={x.tolist()}")["outputs"]
np.testing.assert_allclose(outputs["out"], expected, 1e-5)

for options in ([], ["--resume", checkpoint]):
    result = report(bundle, "train", "--log", "log.csv", *options)
    losses = [float(row["loss"]) for row in table("log.csv")]
    np.testing.assert_allclose([losses[0], losses[6], losses[11], result["loss"]], RECORDED, 1e-5)


def rewrite(run=None, tensors=None):
    """A changed checkpoint, with the checksum that the manual describes."""
    text = json.dumps(json.loads(metadata(checkpoint)["nnc.checkpoint"]) | (run or {}))
    tensors = {name: np.asarray(value) for name, value in (kept | (tensors or {})).items() if value is not None}
    checksum = zlib.crc32(text.encode() + b"".join(name.encode() + tensors[name].tobytes() for name in sorted(tensors)))
    write_safetensors(Path("changed"), tensors, {"nnc.checkpoint": text, "nnc.checksum": str(checksum)})
    return "changed"


# What a later release may add is passed over, and nonsense is refused.
assert report(bundle, "train", "--resume", rewrite({"later": 1}, {"nnc/later": [1]}))["loss"] == result["loss"]
for message, run, tensors in [
    ("its 'batch' must be a whole number from 1 to 5", {"batch": 0}, {}),
    ("its 'rows' must be", {"rows": "5"}, {}),
    ("its 'step' must be a whole number from 0 to 7", {"step": 8}, {}),
    ("has the shape [3]", {}, {"nnc/losses": [1.0, 2, 3]}),
    ("its history has a step nan", {}, {"nnc/scores/train_loss": [[np.nan, 1]]}),
    ("its 'draws' is F64 [], not I32 []", {}, {"nnc/control/draws": 1.0}),
    ("it lacks 'out.bias.exp_avg'", {}, {"nnc/optimizer/out.bias.exp_avg": None}),
]:
    refuses(message, bundle, "train", "--resume", rewrite(run, tensors))
