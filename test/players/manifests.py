# RUN: %python %s %t
"""The C runtime, the JavaScript module and the pure Python player take the same manifests, and refuse the same ones at the same place."""

import json
import re
import subprocess
from pathlib import Path

import nnc
import wgpu
from nnc import webgpu
from support import ABSENT, changed, run

INPUTS = Path(__file__).resolve().parent / "Inputs"
SOUND = json.loads((INPUTS / "manifest.json").read_text())

V = "variants.0"
X, Y, DATA, BATCH, W, Q = (f"{V}.tensors.{number}" for number in range(6))
INFER = f"{V}.entries.infer"
FIRST, SECOND = f"{INFER}.dispatches.0", f"{INFER}.dispatches.1"

# Each is a place, and the value that it gets.
HARMLESS = [
    ("format", 2),
    ("later", {"key": None}),
    (f"{V}.later", []),
    (f"{X}.later", 1),
    (f"{FIRST}.later", 1),
    ("train", ABSENT),
    ("needs", ABSENT),
    (f"{V}.requires", ABSENT),
    (f"{FIRST}.repeat", ABSENT),
    (f"{FIRST}.repeat.times", 0),
    (f"{INFER}.max_batch", {"formula": 2}),
    ("formulas.5", ["divide", 3, 1]),
]

# And what the message says.
DAMAGES = [
    ("format", 3, "format is 3, but this"),
    ("format", 0, "format"),
    ("api", ABSENT, "lacks the key 'api'"),
    ("variants", [], "variants is empty"),
    ("variants", {}, "variants must be a list"),
    ("sizes.1.name", "length", "sizes[1] is a second size named 'length'"),
    ("sizes.0.tuned", 0, "sizes[0].tuned must be a whole number from 1"),
    ("sizes.0.tuned", 1, "needs[0] fails at the tuned sizes"),
    ("formulas.0", ["size", 2], "formulas[0][1] is 2"),
    ("formulas.0", [], "formulas[0] must have 2 items"),
    ("formulas.1", ["number", 0.5], "formulas[1][1] must be a whole number"),
    ("formulas.1", ["number", 2**60], "formulas[1][1] must be a whole number"),
    ("formulas.2", ["power", 0, 1], "formulas[2][0] is 'power'"),
    ("formulas.2", ["add", 0], "formulas[2] must have 3 items"),
    ("formulas.2", ["add", 0, 2], "formulas[2][2] is 2"),
    ("needs.0.formula", 6, "needs[0].formula is 6"),
    (f"{V}.max_batch", 0, "variants[0].max_batch must be a whole number from 1"),
    (f"{V}.kernels", ABSENT, "variants[0] lacks the key 'kernels'"),
    (f"{V}.buffers.0.bytes", -4, "buffers[0].bytes must be a whole number"),
    (f"{V}.buffers.0.bytes", 0.5, "buffers[0].bytes must be a whole number"),
    (f"{V}.buffers.0.bytes", 2**63, "buffers[0].bytes must be a whole number"),
    (f"{V}.buffers.1.bytes_per_row", 4, "tensors[4] must be in a buffer whose size does not depend on the batch"),
    (f"{V}.buffers.1.bytes_per_row", {"formula": 5}, "tensors[4] must be in a buffer whose size does not depend on a"),
    (f"{V}.buffers.2.bytes_per_row", {"formula": 6}, "buffers[2].bytes_per_row.formula is 6"),
    (f"{V}.buffers.2.bytes_per_row", {"formula": 3}, "variants[0]."),
    (f"{V}.buffers.2.bytes_per_row", {"formula": 0}, "tensors[0] ('x') does not fit in buffer 'x'"),
    (f"{X}.buffer", 5, "tensors[0].buffer is 5"),
    (f"{X}.role", "secret", "tensors[0].role is 'secret', which is none of"),
    (f"{X}.type", "constructor", "tensors[0].type is 'constructor', which is none of"),
    (f"{X}.shape", [1, "batch"], "tensors[0].shape[1] must be a whole number"),
    (f"{X}.shape", ["batch", 0], "tensors[0].shape[1] must be a whole number from 1"),
    (f"{X}.shape", ["batch", {"formula": 5}], "tensors[0].shape[1]"),
    (f"{X}.shape", [2**30] * 3, "tensors[0]"),
    (f"{Y}.buffer", 2, "overlaps"),
    (f"{DATA}.shape", [], "tensors[2]"),
    (f"{BATCH}.type", "u8", "tensors[3] is a control scalar"),
    (f"{W}.shape", [2, {"formula": 1}], "tensors[4].shape[1] must be a whole number"),
    (f"{W}.offset", 112, "tensors[4] ('w') does not fit in buffer 'parameters'"),
    (f"{W}.offset", 2, "tensors[4].offset must be a multiple"),
    (f"{W}.initial", 0, "tensors[4].initial must leave room for the tensor in the file of initial values"),
    ("initial", {"file": "../initial.bin", "bytes": 0}, "initial.file must be a path inside the bundle"),
    (f"{W}.trained", 10, "tensors[4].trained is 10"),
    (f"{W}.trained", 8, "tensors[4].trained must be an optimizer tensor"),
    (f"{Q}.offset", 20, "tensors[5] ('q') overlaps 'w'"),
    (f"{Q}.name", "w", "tensors[5] is a second parameter named 'w'"),
    (f"{Q}.storage.type", "i2", "storage.type is 'i2'"),
    (f"{Q}.storage.type", "i8", "storage needs a tensor that is u8 of [2, 64]"),
    (f"{Q}.storage.shape", [13, 10], "storage needs a tensor that is u8 of [3, 32]"),
    (f"{Q}.storage.scales", 4, "storage.scales must be an f32 parameter of 2 elements"),
    *(
        (f"{V}.kernels.0.file", file, "kernels[0].file must be a path inside the bundle")
        for file in ("../0/kernel.wgsl", "a/../../0/kernel.wgsl", "/kernel.wgsl")
    ),
    (f"{V}.kernels.0.threads", 0, "kernels[0].threads must be a whole number from 1"),
    (f"{INFER}.reads", [10], "entries.infer.reads[0] is 10"),
    (f"{FIRST}.kernel", 2, "dispatches[0].kernel is 2"),
    (f"{FIRST}.bindings.0.buffer", 1.5, "bindings[0].buffer must be a whole number"),
    (f"{SECOND}.bindings", [], "bindings must have 2 items, as in the kernel's other uses"),
    (f"{SECOND}.words", [0], "dispatches[1] must have 2 words, as in the kernel's other uses"),
    (f"{FIRST}.words", 7, "dispatches[0].words must be a list"),
    (f"{FIRST}.words", [0, 2**31], "words[1] must be a whole number from -2147483648 to 2147483647"),
    (f"{FIRST}.words", [0] * 33, "words has 33 items, but the most is 32"),
    (f"{FIRST}.words", [], "dispatches["),
    (f"{FIRST}.grid.block_rows", 0, "grid.block_rows must be a whole number from 1"),
    (f"{FIRST}.bytes", [1], "bytes must have two items"),
    (f"{FIRST}.flops", [0, -1], "flops[1] must be a whole number"),
    (f"{FIRST}.repeat.dispatches", 3, "repeat.dispatches must be a whole number from 1 to 2"),
    (f"{SECOND}.repeat", {"dispatches": 1, "times": 2}, "dispatches[1].repeat overlaps an earlier repeat"),
    (f"{INFER}.loop.kernel", 0, "infer.loop"),
    ("train.batch", 0, "train.batch must be a whole number from 1"),
]


def places_in(value):
    items = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    return [place for key, item in items for place in [f"{key}", *(f"{key}.{inner}" for inner in places_in(item))]]


def write(number, place, value):
    folder = Path(str(number)).resolve()
    folder.mkdir()
    (folder / "manifest.json").write_text(json.dumps(changed(SOUND, place, value)))
    (folder / "kernel.wgsl").touch()
    return folder


def in_c(folder, is_sound):
    return run(folder, "idle", status=0 if is_sound else 1).stderr


def in_python(folder):
    try:
        webgpu.Model(folder, device).close()
    except nnc.BundleError as error:
        return str(error)
    return ""


# No value may be null. Only nnc-run reads the model's name.
nulls = [(place, None, re.sub(r"\.(\d+)", r"[\1]", place)) for place in places_in(SOUND) if place != "name"]
cases = [(*change, "") for change in HARMLESS] + DAMAGES + nulls
folders = [write(number, place, value) for number, (place, value, _) in enumerate(cases)]
device = wgpu.gpu.request_adapter_sync().request_device_sync()
in_js = json.loads(subprocess.check_output(["deno", "run", "--allow-read", INPUTS / "open.js", *folders]))

failures = []
for (place, value, message), folder, js in zip(cases, folders, in_js, strict=True):
    for player, said in {"C": in_c(folder, not message), "JavaScript": js, "Python": in_python(folder)}.items():
        if message not in said or bool(message) != bool(said):
            failures.append(f"{player}, with {place} = {value}: expected {message!r}, but got {said!r}")
assert not failures, "\n".join(failures)
