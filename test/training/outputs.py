# RUN: %python %s %t
"""Paths that are refused before training, full disks, and runs that diverge."""

import os
import resource
import signal
from pathlib import Path

import numpy as np
from runs import await_step, same_bytes, start, step_of, table
from support import line, load, refuses, run, save

bundle = line()
data = save("data.safetensors", {"x": np.arange(5.0), "y": np.arange(5.0), "rate": 0.01})
bundle.manifest["data"]["test"] = {name: {"file": str(Path("test.safetensors").resolve())} for name in "xy"}
bundle.manifest["source"] = {"file": "line.yaml", "lines": []}
bundle.write()
save("test.safetensors", {"x": [1.0], "y": [3.0]})
Path("line.yaml").write_text("the model")
run("line", "train", "--save", "weights", "--checkpoint", "checkpoint")
os.symlink(data, "symbolic")
os.link(data, "hard")

for option in ("--save", "--checkpoint", "--log", "--report"):
    for message, path, *others in [
        ("No such file", "no/folder"),
        ("Is a directory", "line"),
        ("would overwrite a file of --input", data, "--input", data),
        ("would overwrite a file of --input", "symbolic", "--input", data),
        ("would overwrite a file of --input", "hard", "--input", f"x={{file: {data}}}"),
        ("would overwrite a file of --weights", "./weights", "--weights", "weights"),
        ("would overwrite a file of data.test.x", "test.safetensors"),
        ("would overwrite a file of the bundle", "line/manifest.json"),
        ("would overwrite a file of the bundle", "line/line.o"),
        ("would overwrite the model", "line.yaml"),
    ]:
        said = run("line", "train", option, path, *others, status=1).stderr
        assert message in said and "training on" not in said, (option, path, said)
refuses("--log ./new would overwrite a file of --save", "line", "train", "--save", "new", "--log", "./new")
refuses("would overwrite a file of --resume", "line", "train", "--resume", "checkpoint", "--save", "checkpoint")
refuses("would overwrite a file of --weights", "line", "eval", "--weights", "weights", "--save", "weights")
refuses("training saves a safetensors file, not a .npy", "line", "train", "--save", "weights.npy")
assert not Path("new").exists()
assert run("line", "train", "--log", "/dev/stdout").stdout.startswith("step,epoch,loss,test_loss,test_worst\n1,")


def within_size(size, *arguments):
    limits = (size, resource.RLIM_INFINITY)
    return start("line", "train", *arguments, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limits))


# Only the weights fit. The run goes to its end for them, and the other files stay whole.
run("line", "train", "--steps", 90, "--save", "whole", "--log", "whole.csv")
before = Path("checkpoint").read_bytes()
Path("page.html").write_text("old")
outputs = ["--save", "weights", "--checkpoint", "checkpoint", "--log", "log.csv", "--report", "page.html"]
process = within_size(500, "--steps", 90, "--checkpoint-every", 10, "--resume", "checkpoint", *outputs)
said = process.communicate()[1]
assert process.returncode == 1 and said.count("warning: cannot write") == 2, said
for name in ("checkpoint", "log.csv", "page.html"):
    assert f"{name}: File too large" in said[said.index("error:") :], said
same_bytes("whole", "weights")
assert Path("checkpoint").read_bytes() == before and Path("page.html").read_text() == "old"
rows = Path("log.csv").read_text()
assert rows.endswith("\n") and rows.count("\n") > 5 and Path("whole.csv").read_text().startswith(rows)
assert not list(Path().glob("*tmp*"))
refuses("/dev/full: No space left", "line", "train", "--log", "/dev/full")
refuses("/dev/full: No space left", "line", "train", "--save", "/dev/full", "--checkpoint", "rescued")
assert step_of("rescued") == 7
refuses("but are in the checkpoint rescued.checkpoint", "line", "train", "--save", "/dev/full")
assert step_of("rescued.checkpoint") == 7

# Once there is room again, the files catch up.
process = within_size(
    500, "--steps", 2_000_000_000, "--checkpoint-every", 50, "--checkpoint", "late", "--log", "log.csv"
)
while "late: File too large" not in (warning := process.stderr.readline()):
    assert warning
resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
await_step(process, "late", 100)
process.send_signal(signal.SIGTERM)
assert process.wait() == 143
assert Path("log.csv").read_text().startswith(Path("whole.csv").read_text())


def steep_rows(first, count, rows=3000):
    """Their gradients are not finite."""
    x = np.ones(rows)
    x[first : first + count] = 1e30
    return ["--input", save("steep.safetensors", {"x": x, "y": np.arange(rows) / rows, "rate": 0.01}), "--batch", 1]


# 99 in a row pass. 100 end the run at that very step, even where good steps would follow in the same stretch.
assert "99 of 3000 steps were skipped" in run("line", "train", *steep_rows(1500, 99), "--epochs", 1).stderr
for count in (100, 1500):
    steep = steep_rows(1500, count)
    run("line", "train", *steep, "--steps", 1500, "--save", "good")
    said = run("line", "train", *steep, "--epochs", 1, "--save", f"kept{count}", status=1).stderr
    assert "stopped at step 1600: the gradient was not finite in the last 100 steps" in said, said
    assert f"the last good weights, of step 1500, are in kept{count}" in said, said
    same_bytes("good", f"kept{count}")

# The checkpoint from before stays. Where there is none, it is made, and goes on with mended data.
run("line", "train", *steep, "--epochs", 1, "--checkpoint", "early", "--checkpoint-every", 310, status=1)
assert step_of("early") == 1240
Path("checkpoint").unlink()
run("line", "train", *steep, "--epochs", 1, *outputs, "--checkpoint-every", 9999, status=1)
assert step_of("checkpoint") == 1500 and table("log.csv")[-1]["loss"] == "inf"
assert "Stopped at step 1600" in Path("page.html").read_text()
same_bytes("whole", "weights")
run("line", "train", *steep_rows(0, 0), "--epochs", 1, "--save", "good")
run("line", "train", *steep_rows(0, 0), "--epochs", 1, "--resume", "checkpoint", "--save", "kept")
same_bytes("good", "kept")

# Here a finite gradient makes a weight infinite, and the weights from before that are kept.
overflow = ["line", "train", "--input", "x=[0, 0, 0, 1]", "--input", "y=[0.25, 0.25, 0.25, 1e10]", "--batch", 1]
overflow += ["--input", "rate=1e30"]
for steps, cause in [(999, "the gradient was not finite"), (4, "some weights are not finite")]:
    said = run(*overflow, "--steps", steps, "--save", f"w{steps}", "--checkpoint", f"brink{steps}", status=1).stderr
    assert cause in said and "the last good weights, of step 3," in said, said
    assert load(f"w{steps}")["w"] == load(f"brink{steps}")["w"] == 3 and step_of(f"brink{steps}") == 3
