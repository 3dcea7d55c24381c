# RUN: env PYTHONPATH=%S/Inputs %python %s %t
"""A bad manifest is refused with its place, and a variant is chosen by what it requires."""

import copy
import json
from pathlib import Path

from support import line, refuses, report

bundle = line()
good = copy.deepcopy(bundle.manifest)
INFER = ["line", "infer", "--input", "x=[1]"]
DISPATCH = "variants.0.entries.infer.dispatches.0"
PREPARE = good["variants"][0]["entries"]["prepare"]["dispatches"][0]
ABSENT = object()


def change(path, value):
    bundle.manifest = parent = copy.deepcopy(good)
    *keys, last = (int(key) if key.isdigit() else key for key in path.split("."))
    for key in keys:
        parent = parent[key]
    if value is ABSENT:
        del parent[last]
    else:
        parent[last] = value
    bundle.write()


x, w, b = (f"variants.0.tensors.{bundle.tensors.index(key)}" for key in ("input:x", "parameter:w", "parameter:b"))
for path, value, message in [
    ("format", 2, "format is 2, but this runtime reads format 1"),
    ("api", ABSENT, "the manifest lacks the key 'api'"),
    ("variants", [], "variants is empty"),
    ("variants", {}, "variants must be a list"),
    ("variants.0.max_batch", 0, "variants[0].max_batch must be a whole number from 1"),
    ("variants.0.buffers.0.bytes", -4, "buffers[0].bytes must be a whole number"),
    ("variants.0.buffers.0.bytes", 1 << 63, "buffers[0].bytes must be a whole number"),
    ("variants.0.buffers.1.bytes_per_row", 4, "whose size does not depend on the batch"),
    ("variants.0.tensors.0.type", "u8", "is a control word, so it must have 32 bits"),
    (f"{x}.buffer", 99, "buffer is 99, but the number of buffers is 11"),
    (f"{x}.role", "secret", "role is 'secret', which is none of input, output"),
    (f"{x}.shape", ["batch", 2], "('x') does not fit in buffer"),
    (f"{x}.shape", [1, "batch"], "shape[1] must be a whole number"),
    (f"{x}.shape", [1 << 30] * 3, "shape is too large"),
    (f"{x}.name", "y", "is a second input named 'y'"),
    (f"{w}.offset", 8, "('w') does not fit in buffer 'parameters'"),
    (f"{w}.offset", 2, "offset must be a multiple"),
    (f"{b}.offset", 0, "('b') overlaps 'w'"),
    ("variants.0.kernels.0.file", "../line/line.o", "file must be a path inside the bundle"),
    ("variants.0.kernels.0.file", "a/../../line/line.o", "file must be a path inside the bundle"),
    ("variants.0.kernels.0.file", str(Path("line/line.o").resolve()), "file must be a path inside the bundle"),
    ("variants.0.kernels.0.file", "gone.o", "is 'gone.o', which the bundle lacks"),
    ("variants.0.entries.infer.reads", [99], "entries.infer.reads[0] is 99"),
    (f"{DISPATCH}.kernel", 99, "kernel is 99"),
    (f"{DISPATCH}.kernel", 0, "bindings must have"),
    (f"{DISPATCH}.bindings.0.buffer", 1.5, "bindings[0].buffer must be a whole number"),
    (f"{DISPATCH}.words", 7, "dispatches[0].words must be a list"),
    (f"{DISPATCH}.words", [0, 1 << 31], "words[1] must be a whole number from -2147483648 to 2147483647"),
    (f"{DISPATCH}.words", [(1 << 64) - 1], "words[0] must be a whole number"),
    (f"{DISPATCH}.words", [1.5], "words[0] must be a whole number"),
    (f"{DISPATCH}.words", [0] * 33, "words has 33 items, but the most is 32"),
    (DISPATCH, PREPARE | {"words": [1]}, "dispatches[0] must have 0 words, as in the kernel's other uses"),
    (f"{DISPATCH}.grid.block_rows", 0, "block_rows must be a whole number from 1"),
    (f"{DISPATCH}.bytes", [1], "bytes must have two items"),
    (f"{DISPATCH}.flops", [0, -1], "flops[1] must be a whole number"),
    (f"{DISPATCH}.lines", [0], "lines[0] must be a whole number from 1"),
    ("source", {"file": "a", "lines": [{"number": 1}]}, "source.lines[0] lacks the key 'text'"),
    ("train.batch", "many", "train.batch must be a whole number"),
]:
    change(path, value)
    refuses(message, *INFER)

Path("line/manifest.json").write_text(json.dumps(good)[:-9])
refuses("manifest.json: not JSON", *INFER)
refuses("is not a bundle: it has no manifest.json", "nowhere", "infer")
change("api", "abacus")
refuses("no back end for the API 'abacus'", *INFER, status=3)

# A variant with an unknown requirement is skipped unread: the rest may be in a later format too.
future = {"name": "future", "requires": {"warp_drive": 9}, "buffers": "whatever"}
exotic = good["variants"][0] | {"name": "exotic", "requires": {"architecture": "z80", "cpu_features": ["sse2", "ai"]}}
change("variants", [future, exotic, good["variants"][0], good["variants"][0] | {"name": "last"}])
assert report("line", "eval")["variant"] == "baseline"
assert report("line", "eval", NNC_VARIANT="last")["variant"] == "last"
assert report("line", "eval", "--variant", "baseline", NNC_VARIANT="last")["variant"] == "baseline"
refuses("no variant 'fast'; it has future, exotic, baseline, last", *INFER, "--variant", "fast")
change("variants", [future, exotic])
message = "variant 'future' needs 'warp_drive', which this runtime does not know; "
refuses(message + "variant 'exotic' needs the architecture z80 and the CPU feature ai", *INFER, status=3)
