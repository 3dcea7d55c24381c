# `nnc --tune` adds schedules that differ, compute what the default does, and leave the default as it was.
# RUN: rm -rf %t && mkdir %t && cd %t && env GALLIVM_PERF=nopt %python %s
import json
import subprocess
from pathlib import Path

Path("model.yaml").write_text("""
precision: f16
inputs: {x: [batch, 40], y: [batch, 3]}
model:
  - linear: {units: 24, activation: tanh}
  - linear: {name: out, units: 3}
train: {loss: 'mse(out, y)', optimizer: {adam: {lr: 1e-3}}, batch: 600}
""")


def build(folder, *flags):
    done = subprocess.run(["nnc", "model.yaml", "--entries=fit", "-o", folder, *flags], capture_output=True, text=True)
    assert done.returncode == 0 and "warning" not in done.stderr, done.stderr
    (variant,) = json.loads(Path(folder, "manifest.json").read_text())["variants"]
    return variant


def launches(folder, schedule, entry):
    def code(dispatch):
        return Path(folder, schedule["kernels"][dispatch["kernel"]]["file"]).read_bytes()

    return tuple((code(each), str(each | {"kernel": 0})) for each in schedule["entries"][entry]["dispatches"])


CUDA = ["--target=cuda", "--variant=sm_80"]
plain, tuned = build("plain", *CUDA), build("tuned", *CUDA, "--tune")
candidates = tuned["candidates"]
names = {candidate["name"] for candidate in candidates}
assert {"layer-rows-up", "layer-rows-down", "not-resident", "prefetch", "defer-all"} <= names, names
# The default has these already, and the model has no wide product.
assert not {"resident", "no-prefetch", "patch-rows-up"} & names, names
assert all(list(candidate["entries"]) == ["fit"] for candidate in candidates)
assert len({candidate["id"] for candidate in candidates}) == len(candidates)
assert len({launches("tuned", schedule, "fit") for schedule in [tuned, *candidates]}) == len(candidates) + 1

assert "candidates" not in plain
assert all(plain[key] == tuned[key] for key in ("requires", "max_batch", "buffers", "tensors"))
assert all(launches("plain", plain, entry) == launches("tuned", tuned, entry) for entry in plain["entries"])

# A new bundle takes the old one's candidates away.
build("tuned", *CUDA)
assert {path.name for path in Path("tuned").iterdir()} == {path.name for path in Path("plain").iterdir()}

for flags in (["--target=cpu", "--variant=baseline"], ["--target=vulkan", "--variant=cooperative8"]):
    candidates = build("run", *flags, "--tune")["candidates"]
    report = json.loads(subprocess.run(["nnc-run", "run", "tune", "--json"], stdout=subprocess.PIPE, check=True).stdout)
    trials = report["entries"]["fit"]["candidates"]
    assert len(trials) == len(candidates) >= 3 and all("error" not in trial for trial in trials.values()), trials
    timing = json.loads(
        subprocess.run(["nnc-run", "run", "bench", "--json"], stdout=subprocess.PIPE, check=True).stdout
    )
    assert timing["schedule"] == report["entries"]["fit"]["schedule"]
