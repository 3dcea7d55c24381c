# RUN: %python %s %t
"""No signal, slip, divergence or other run costs a run's work, or an earlier run's."""

import os
import signal
from pathlib import Path

from runs import build, metadata, same_bytes, start, step_of, under_way
from support import load, refuses, report, run, write_safetensors

build("double.yaml", "b")
run("b", "train", "--save", "weights", "--checkpoint", "checkpoint")
run("b", "train")
FILES = ["weights", "checkpoint", "b/weights.safetensors"]
before = [Path(name).read_bytes() for name in FILES]


def check_unharmed():
    assert [Path(name).read_bytes() for name in FILES] == before


# A signal leaves a new checkpoint, also where none was asked for.
signal.signal(signal.SIGHUP, signal.SIG_DFL)
for number, options, rescued in [
    (signal.SIGINT, ["--save", "weights"], "weights.checkpoint"),
    (signal.SIGTERM, ["--save", "weights"], "weights.2.checkpoint"),
    (signal.SIGHUP, [], "b/rescued.checkpoint"),
]:
    process = under_way("b", "train", *options)
    process.send_signal(number)
    said = process.communicate()[1]
    assert process.returncode == 128 + number and f"go on with --resume {rescued}" in said, said
    check_unharmed()
    result = report("b", "train", "--resume", rescued, "--steps", step_of(rescued) + 1, "--save", "resumed")
    assert result["loss"] < 1e-9, result

# A forgotten --resume.
for options in ([], ["--resume", "weights.checkpoint"]):
    refuses("go on from it with --resume checkpoint", "b", "train", "--checkpoint", "checkpoint", *options)
check_unharmed()

# Another network is refused, unless the checkpoint is too old to say. Another rate and length are fine.
RESUME = ["--resume", "checkpoint", "--checkpoint", "checkpoint"]
refuses("a checkpoint of another network", build("double.yaml", "other", "-Dk=-1"), "train", "--steps", 501, *RESUME)
old = {key: value for key, value in metadata("checkpoint").items() if key != "nnc.network"}
write_safetensors(Path("old"), load("checkpoint"), old)
run("other", "train", "--resume", "old", "--steps", 501)
build("double.yaml", "steep", "-Dlr=1")
run("steep", "train", "--resume", "checkpoint", "--steps", 501)

# It diverges until the loss is huge, until it is infinite, and until the gradient is too.
Path("steep/weights.safetensors").write_bytes(before[2])
for steps, cause in [(10, "the loss ends at"), (35, "the loss ends at inf"), (500, "the gradient was not finite")]:
    refuses(cause, "steep", "train", "--steps", steps, "--save", "weights")
    refuses(cause, "steep", "train", "--steps", steps)
    refuses(cause, "steep", "train", "--steps", steps, "--checkpoint", f"new{steps}", "--checkpoint-every", 1)
    assert step_of(f"new{steps}") <= 1
    check_unharmed()
    assert Path("steep/weights.safetensors").read_bytes() == before[2]
refuses("the checkpoint checkpoint is at step 500", "steep", "train", *RESUME, "--steps", 999, "--checkpoint-every", 1)
check_unharmed()

# A run that goes well and then diverges leaves a checkpoint from while it went well.
Path("late.yaml").write_text(Path("double.yaml").read_text().replace("{lr: lr}", "{lr: 'where(step < 300, lr, 1)'}"))
build("late.yaml", "late")
run("late", "train", "--steps", 999, "--checkpoint", "turned", "--checkpoint-every", 50, status=1)
assert step_of("turned") == 300 and report("b", "eval", "--weights", "turned")["loss"] < 1e-4

# No two runs share an output, by any name. A kill frees them all, and leaves nothing behind.
outputs = {"--save": "one", "--log": "one.csv", "--report": "one.html", "--checkpoint": "one.checkpoint"}
os.symlink("one", "alias")
listing = set(Path().rglob("*"))
first, keeping = under_way("b", "train", *sum(outputs.items(), ())), under_way("b", "train")
for process in (first, keeping):
    process.send_signal(signal.SIGSTOP)
try:
    for option, path in [*outputs.items(), ("--log", "b/../one"), ("--save", "alias")]:
        others = [] if option == "--save" else ["--save", "two"]
        refuses(f"another run is writing {path}", "b", "train", option, path, *others)
    refuses("another run is writing one", "b", "eval", "--save", "one")
    refuses("another run is writing b/weights.safetensors; wait for it, or give --save", "b", "train")
    run("b", "train", "--save", "weights")
finally:
    for process in (first, keeping):
        process.kill()
        process.wait()
assert {path.name for path in set(Path().rglob("*")) - listing} <= set(outputs.values())
run("b", "train", "--save", "one", "--log", "one.csv")

# This run has opened its bundle, and waits for its data while that is compiled again.
os.mkfifo("pipe.csv")
process = start("b", "train", "--input", "x=pipe.csv", "--input", "y=[[2], [4]]", "--save", "piped")
with open("pipe.csv", "w") as pipe:
    build("double.yaml", "b", "-Dk=2")
    pipe.write("1\n2\n")
assert process.wait() == 0, process.communicate()
same_bytes("weights", "piped")
