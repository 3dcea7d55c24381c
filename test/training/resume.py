# RUN: %python %s %t
"""A run that is cut anywhere, and in any way, goes on to the same bits."""

import json
import random
import signal
import time
from pathlib import Path

from runs import await_step, build, close, make_data, metadata, same_bytes, start, step_of
from support import load, refuses, report, run, save

make_data()
build("stateful.yaml", "cpu")


def files(name):
    return ["--save", f"{name}.weights", "--checkpoint", f"{name}.checkpoint", "--log", f"{name}.csv"]


def check_same(a, b):
    for ending in ("weights", "checkpoint", "csv"):
        same_bytes(f"{a}.{ending}", f"{b}.{ending}")


# An epoch has 5 steps. The cuts are before a short batch, after it, off the log's rows, and at both ends.
whole = report("cpu", "train", "--steps", 123, *files("whole"))
for cuts in ([0, 4, 5, 6], [33, 101, 110, 123]):
    Path("cut.checkpoint").unlink(missing_ok=True)
    for steps in [*cuts, 123]:
        result = report("cpu", "train", "--steps", steps, *files("cut"), "--resume", "cut.checkpoint")
    check_same("whole", "cut")
    assert result | {"seconds": 0} == whole | {"seconds": 0}, (result, whole)

# Recording and scoring leave the training alone, and a checkpoint serves as weights.
for options in ([], ["--eval-every", 0], ["--eval-every", 7, "--report", "page.html"]):
    assert report("cpu", "train", "--steps", 123, "--save", "plain.weights", *options)["loss"] == whole["loss"]
    same_bytes("whole.weights", "plain.weights")
assert report("cpu", "eval", "--weights", "whole.checkpoint")["loss"] == whole["loss"]

# Under f16 these gradients overflow at first. The scale that they leave is kept too.
build("stateful.yaml", "steep", "-Dgain=25", "--variant=cooperative8", target="vulkan", entries="fit")
assert report("steep", "train", "--steps", 24, *files("scaled"))["skipped"] > 2
Path("cut.checkpoint").unlink()
run("steep", "train", "--steps", 2, *files("cut"))
assert load("cut.checkpoint")["nnc/control/loss_scale"] < 1
run("steep", "train", "--steps", 24, *files("cut"), "--resume", "cut.checkpoint")
check_same("scaled", "cut")

# Another target goes on from there within rounding, and so does the first again.
build("stateful.yaml", "vulkan", "--variant=baseline", target="vulkan", entries="fit")
run("cpu", "train", "--steps", 7, "--checkpoint", "moved")
run("vulkan", "train", "--steps", 13, "--resume", "moved", "--checkpoint", "moved")
run("cpu", "train", "--steps", 20, "--resume", "moved", "--save", "moved.weights")
run("cpu", "train", "--steps", 20, "--save", "stayed.weights")
# Batch norm takes this bias out again, so its gradient is all rounding, which Adam follows.
for name in ("moved.weights", "stayed.weights"):
    save(name, {key: value for key, value in load(name).items() if key not in ("hidden.bias", "norm.running_mean")})
close("moved.weights", "stayed.weights", 1e-4)

# Kills at random moments, of which many fall within a write, and then each signal that asks for a checkpoint.
ENDLESS = 2_000_000_000
command = ["cpu", "train", *files("killed"), "--resume", "killed.checkpoint"]
signal.signal(signal.SIGHUP, signal.SIG_DFL)
dice, step = random.Random(0), 0
for number in [signal.SIGKILL] * 12 + [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]:
    process = start(*command, "--steps", ENDLESS, "--checkpoint-every", 3)
    if number != signal.SIGKILL or dice.random() < 0.8:
        await_step(process, "killed.checkpoint", step + 1)
    time.sleep(dice.random() * 0.02)
    process.send_signal(number)
    said = process.communicate()[1]
    step = step_of("killed.checkpoint") if Path("killed.checkpoint").exists() else 0
    if number != signal.SIGKILL:
        assert process.returncode == 128 + number, (process.returncode, said)
        assert f"interrupted at step {step} of {ENDLESS}; go on with --resume killed.checkpoint" in said, said
assert not Path("killed.weights").exists()
run(*command, "--steps", step + 9)
run("cpu", "train", "--steps", step + 9, *files("long"))
check_same("long", "killed")

# Checkpoints also come by the clock. Ctrl-C writes one even if it has ended the reader of the progress.
process = start("cpu", "train", "--steps", ENDLESS, "--checkpoint", "timed", "--eval-every", 0)
await_step(process, "timed", 1)
process.stderr.close()
written = step_of("timed")
Path("timed").unlink()
process.send_signal(signal.SIGINT)
assert process.wait() == 130 and step_of("timed") >= written

# The batch, the seed and the shuffle are the checkpoint's, and the length is the model's.
own = ["--batch", 6, "--seed", 9, "--no-shuffle"]
run("cpu", "train", *own, "--save", "own.weights")
run("cpu", "train", *own, "--steps", 9, "--checkpoint", "own")
assert report("cpu", "train", "--resume", "own", "--save", "cut.weights")["steps"] == 12 * 7
same_bytes("own.weights", "cut.weights")

resume = ["train", "--resume", "moved"]
refuses("cannot resume from moved: its run has a batch of 8, not 4", "cpu", *resume, "--batch", 4)
refuses("its run has the seed 5, not 6", "cpu", *resume, "--seed", 6)
refuses("its run shuffles the data", "cpu", *resume, "--no-shuffle")
refuses("it is at step 13, past the end at 10", "cpu", *resume, "--epochs", 2)
refuses("--resume excludes --weights", "cpu", *resume, "--weights", "own", status=2)
refuses("had 37 rows of data, and now there are 20", "cpu", *resume, "--input", "test.safetensors")
data = load("train.safetensors")
changed = save("changed.safetensors", data | {"x": -data["x"]})
assert "the training data has changed" in run("cpu", *resume, "--input", changed).stderr
assert "warning" not in run("cpu", *resume).stderr

build("stateful.yaml", "wide", "-Dwidth=4", entries="fit")
refuses("another model\n  its 'hidden.weight' is F32 [8, 3], not F32 [4, 3]", "wide", *resume)
Path("sgd.yaml").write_text(Path("stateful.yaml").read_text().replace("adam", "sgd"))
refuses("it was trained with another optimizer", build("sgd.yaml", "sgd", entries="fit"), *resume)

refuses("cannot read none", "cpu", "train", "--resume", "none")
refuses("it is not a checkpoint", "cpu", "train", "--resume", "whole.weights")
good = Path("moved").read_bytes()
assert json.loads(metadata("moved")["nnc.checkpoint"])["format"] == 1
for message, damaged in [
    ("a checkpoint of format 2, and this nnc-run reads format 1", good.replace(b'format\\":1', b'format\\":2')),
    ("its checksum does not match", good.replace(b'seed\\":5', b'seed\\":6')),
    ("its checksum does not match", good[:-1] + bytes([good[-1] ^ 1])),
    ("cut short", good[:-1]),
]:
    Path("damaged").write_bytes(damaged)
    refuses(message, "cpu", "train", "--resume", "damaged")
    refuses(message, "cpu", "eval", "--weights", "damaged")
