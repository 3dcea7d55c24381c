# RUN: %python %s %t
"""Streamed data gives the bits of data that stays on the device."""

import json
from pathlib import Path

from runs import build, make_data, same_bytes
from support import refuses, run

ROWS, ROW_BYTES = 1003, 16
make_data(ROWS)
build("stateful.yaml", "cpu")
build("stateful.yaml", "vulkan", "--variant=baseline", target="vulkan", entries="fit")


def train(bundle, name, *options, **environment):
    if "--resume" not in options:
        Path(f"{name}.checkpoint").unlink(missing_ok=True)
    files = ["--checkpoint", f"{name}.checkpoint", "--log", f"{name}.csv"]
    return run(bundle, "train", *files, *options, **environment).stderr


def check_same():
    same_bytes("resident.checkpoint", "streamed.checkpoint")
    same_bytes("resident.csv", "streamed.csv")


# Parts of one batch, of some, and of half an epoch.
for bundle, options, sizes in [
    ("cpu", ["--epochs", 3], [2 * 8 * ROW_BYTES, "1k", ROWS * ROW_BYTES - 1]),
    ("cpu", ["--epochs", 3, "--batch", 17, "--seed", 4_000_000_000], ["2KiB"]),
    ("cpu", ["--epochs", 3, "--no-shuffle"], ["3kb"]),
    ("vulkan", ["--epochs", 2, "--batch", 100], ["7k"]),
]:
    assert "streaming" not in train(bundle, "resident", *options, "--data-memory", ROWS * ROW_BYTES)
    for size in sizes:
        assert "streaming the data" in train(bundle, "streamed", *options, "--data-memory", size, NNC_POISON="1")
        check_same()

# A run can go from one way to the other, within a part too.
train("cpu", "resident", "--steps", 300)
train("cpu", "streamed", "--steps", 50, "--data-memory", "4k")
for steps, memory in [(125, "1G"), (131, "4k"), (300, "1k")]:
    train("cpu", "streamed", "--steps", steps, "--data-memory", memory, "--resume", "streamed.checkpoint")
check_same()

refuses("streaming needs room for two batches, which is 256", "cpu", "train", "--data-memory", 255)
for size in ("0", "-1", "1.5G", "12x", "G", "99999999999T"):
    refuses("--data-memory must be a size", "cpu", "train", f"--data-memory={size}", status=2)

# Here a row claims so much room that a buffer of the device holds few. Streaming is chosen, and its parts shrink.
options = ["--epochs", 2, "--batch", 20]
train("vulkan", "resident", *options)
manifest = json.loads(Path("vulkan/manifest.json").read_text())
variant = manifest["variants"][0]
dataset = next(tensor for tensor in variant["tensors"] if tensor["role"] == "dataset")
variant["buffers"][dataset["buffer"]]["bytes_per_row"] = 5 << 20
Path("vulkan/manifest.json").write_text(json.dumps(manifest))
assert "streaming the data: cannot allocate" in train("vulkan", "streamed", *options)
check_same()
