# RUN: env PYTHONPATH=%S/Inputs %python %s %t
"""`tune` keeps a right candidate for this device only, and never a wrong one, however fast."""

import copy
import json
from pathlib import Path

from support import clang, line, refuses, report, run

bundle = line()
variant = bundle.variant
SOURCE = """
void dawdle(void) { for (volatile int i = 0; i < 2000000; ++i) {} }
void nudge(float **b) { b[0][0] *= 1.000001f; }
void spoil_last(int **b) { ((float *)b[1])[b[0][0] - 1] *= 1.03f; }
void spoil_ragged(int **b) { if (b[0][0] % 2) ((float *)b[1])[0] += 100; }
void spoil_weight(float **b) { b[0][1] += 0.1f; }
void scribble(char **b) { b[0][4095] = 1; }
"""
clang(SOURCE, "line/more.o", "-c")
bundle.buffers.append("scratch")
variant["buffers"].append({"name": "scratch", "bytes": 16, "bytes_per_row": 0})


def kernel(symbol, buffers=""):
    return bundle.dispatch("more.o", symbol, buffers)


(infer,), (fit, prepare) = (variant["entries"][name]["dispatches"] for name in ("infer", "fit"))
dawdle, scribble = kernel("dawdle"), kernel("scribble", "scratch")
schedules = {
    "idle": {"infer": []},
    "last-row": {"infer": [infer, kernel("spoil_last", "state output:out")]},
    "ragged": {"infer": [infer, kernel("spoil_ragged", "state output:out")]},
    "stale": {"fit": [fit]},
    "gradient": {"fit": [fit, kernel("spoil_weight", "parameters"), prepare]},
    "huge": {"infer": [infer]},
    "right": {"infer": [infer, kernel("nudge", "output:out"), scribble]},
    "slow": {"fit": [fit, prepare, *[dawdle] * 10]},
}
# The default takes a thousand times as long as it need, so no clock can mistake the winner.
variant["entries"]["infer"]["dispatches"] = [infer, dawdle]
variant["entries"]["fit"]["dispatches"] = [fit, prepare, dawdle]
variant["candidates"] = [
    {"name": name, "id": f"{name}-1", "max_batch": 1 << 24, "kernels": variant["kernels"]}
    | {"buffers": [*variant["buffers"][:-1], {"name": "scratch", "bytes": 4096, "bytes_per_row": 0}]}
    | {"entries": {entry: {"dispatches": dispatches} for entry, dispatches in entries.items()}}
    for name, entries in schedules.items()
]
candidates = {candidate["name"]: candidate for candidate in variant["candidates"]}
candidates["huge"]["requires"] = {"cpu_features": ["ai"]}
variant["candidates"].append({"name": "future", "requires": {"warp_drive": 9}})
bundle.write()
good, tuning = copy.deepcopy(bundle.manifest), Path("line/tuning.json")


def schedule(*arguments):
    timing = report("line", "bench", "--entry", "infer", *arguments)
    assert timing["launches_per_step"] == {"default": 2, "right": 3}[timing["schedule"]], timing
    return timing["schedule"]


assert schedule() == "default" and schedule("--schedule", "right") == "right"
other = {"device": "another", "units": 1, "entry": "infer", "id": "idle-1"}
tuning.write_text(json.dumps({"format": 1, "choices": [other]}))
assert schedule() == "default"

done = run("line", "tune", "--batch", 4096, "--json")
entries = json.loads(done.stdout)["entries"]
assert {name: entry["schedule"] for name, entry in entries.items()} == {"infer": "right", "fit": "default"}, entries
errors = {name: trial.get("error") for entry in entries.values() for name, trial in entry["candidates"].items()}
for name, words in {
    "idle": "'out' is not finite",
    "last-row": "element 2730 of 'out' is off by",
    "ragged": "'out' is off by",
    "stale": "the cache 'weights' does not follow its weight",
    "gradient": "the change of 'b' is off by",
    "huge": "needs the CPU feature ai",
}.items():
    assert words in errors.pop(name) and f"candidate '{name}' fails" in done.stderr, (name, done.stdout)
assert errors == {"right": None, "slow": None}, errors

# Later runs take the choice, with the scratch memory that it needs. The other device's choice stays.
assert schedule() == "right" and schedule("--schedule", "default") == "default"
assert report("line", "bench", "--entry", "infer")["device_bytes"] > 4096
assert "keeps right" in run("line", "tune", "--entry", "infer").stdout
first, choice = json.loads(tuning.read_text())["choices"]
assert first == other and choice["id"] == "right-1"
assert not list(Path("line").glob("*.tmp"))

# A choice holds for one size of device, and for the code that was checked.
for change in ({"units": choice["units"] + 1}, {"id": "right-0"}, {"id": "huge-1"}, {"entry": "gone"}):
    tuning.write_text(json.dumps({"format": 1, "choices": [choice | change]}))
    assert schedule() == "default", change

for text, message in [
    ('{"format": 1, "choi', "tuning.json: not JSON"),
    ('{"format": 2}', "format is 2, but this runtime reads format 1; delete it"),
    ('{"format": 1, "choices": [{"device": 3}]}', "choices[0].device must be text"),
]:
    tuning.write_text(text)
    refuses(message, "line", "eval")
tuning.unlink()

refuses("has no schedule 'fast'; it has default, idle,", "line", "eval", "--schedule", "fast")
refuses("schedule 'future' needs 'warp_drive'", "line", "eval", "--schedule", "future", status=3)
refuses("--schedule does not apply to tune", "line", "tune", "--schedule", "right", status=2)
refuses("the bundle has no entry 'infre'", "line", "tune", "--entry", "infre")

for change, message in [
    ({"name": "default"}, "candidates[0].name must not be 'default'"),
    ({"buffers": []}, "candidates[0].buffers must have the variant's 'state' at 0"),
    ({"entries": {"dream": {"dispatches": []}}}, "entries.dream is not an entry of the variant"),
    ({"entries": {"infer": {"dispatches": [infer | {"kernel": 99}]}}}, "kernel is 99"),
]:
    bundle.manifest = copy.deepcopy(good)
    bundle.manifest["variants"][0]["candidates"][0] |= change
    bundle.write()
    refuses(message, "line", "eval")

# Nothing can be checked against a default that gives no numbers.
bundle.manifest = copy.deepcopy(good)
bundle.manifest["variants"][0]["entries"]["infer"]["dispatches"] = []
bundle.write()
refuses("infer: on random data 'out' is not a number", "line", "tune", "--entry", "infer")
line("plain")
refuses("has no candidates; nnc --tune adds them", "plain", "tune")
assert not tuning.exists()
