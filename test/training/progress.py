# RUN: %python %s %t
"""The progress bar and its plain lines, the log, and the report."""

import fcntl
import os
import pty
import re
import signal
import struct
import subprocess
import termios
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
from runs import table
from support import line, report, run

assert re.fullmatch(r"nnc-run \d+\.\d+\.\d+\n", run("--version").stdout)

bundle = line()
bundle.manifest["data"]["test"] = {"x": {"values": [1, 10]}, "y": {"values": [3, 21]}}
bundle.write()

# An epoch has 3 steps. Each is scored as a run that ended there would be.
done = run("line", "train", "--steps", 10, "--log", "log.csv")
rows = table("log.csv")
assert list(rows[0]) == ["step", "epoch", "loss", "test_loss", "test_worst"]
assert [int(row["step"]) for row in rows] == list(range(1, 11))
assert [row["epoch"] for row in rows if row["test_loss"]] == ["1", "2", "3", "3.3333333"]
assert float(rows[0]["loss"]) == (0.75**2 + 0.25**2) / 2
for row in rows[2], rows[5], rows[9]:
    alone = report("line", "train", "--steps", row["step"])
    assert [float(row["test_loss"]), float(row["test_worst"])] == [alone["loss"], alone["metrics"]["worst"]]

NUMBER = r"[\d.e+-]+"
SPEED = rf"{NUMBER}(k steps/s| steps/s| s/step)"
SCORES = f"test_loss {NUMBER}  test_worst {NUMBER}"
for step in (3, 6, 9):
    pattern = rf"^step {step}/10  epoch {step // 3}/4  loss {NUMBER}  {SCORES}  {SPEED}  \d+:\d\d left$"
    assert re.search(pattern, done.stderr, re.M), done.stderr
assert "\x1b" not in done.stderr and "step" not in done.stdout


def scored_epochs(*options):
    run("line", "train", "--log", "log.csv", *options)
    return [float(row["epoch"]) for row in table("log.csv") if row["test_loss"]]


# Tiny epochs are scored ever more rarely, and others all.
rounds = [*range(1, 100), *range(100, 250, 2), *range(250, 500, 5), *range(500, 1000, 10), 1000, 1020]
assert scored_epochs("--epochs", 1025) == [*rounds, 1025]
assert scored_epochs("--epochs", 125, "--eval-every", 1) == list(range(1, 126))
assert scored_epochs("--epochs", 125, "--eval-every", 50) == [50, 100, 125]
assert scored_epochs("--epochs", 125, "--eval-every", 0) == [125]
many = ["--input", f"x={[1] * 128}", "--input", f"y={[1] * 128}", "--input", "rate=0.01"]
assert scored_epochs("--epochs", 125, *many) == list(range(1, 126))


def on_terminal(columns, until, term="xterm"):
    """What a long run shows, up to a pattern and then Ctrl-C."""
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    command = ["nnc-run", "line", "train", "--steps", "2000000000"]
    process = subprocess.Popen(command, stderr=theirs, env=os.environ | {"TERM": term})
    os.close(theirs)
    shown = ""
    while not re.search(until, shown):
        shown += os.read(ours, 4096).decode()
    process.send_signal(signal.SIGINT)
    while not re.search("--resume .*checkpoint", shown):
        shown += os.read(ours, 4096).decode()
    assert process.wait() == 130
    os.close(ours)
    return shown


# The bar is drawn over itself, fits the terminal, and is gone at the end.
for columns, bar in [
    (
        170,
        rf"\[[#.]{{30}}\] +\d+%  step \d+/2000000000  epoch \d+/666666667  loss {NUMBER}  {SCORES}  {SPEED}  .* left",
    ),
    (90, rf"\[[#.]+\] +\d+%  loss {NUMBER}  test_worst {NUMBER}  {SPEED}  .* left"),
    (8, r"\r +\d+%"),
]:
    shown = on_terminal(columns, bar)
    first, bars, last = re.fullmatch(r"(.*)\r\n(.*)\r\x1b\[K(.*)(?:\r\n)?", shown).groups()
    assert first.startswith("training on") and last.startswith("nnc-run: interrupted at step"), shown
    assert max(map(len, re.findall(r"\r(.*?)\x1b\[K", bars))) < columns, shown
assert "\x1b" not in on_terminal(80, "left", term="dumb")


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(Path(path).read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, text):
        self.texts.append(text.strip())

    def curves(self):
        paths = (attributes["d"] for tag, attributes in self.tags if tag == "path")
        return [np.array(re.findall(r"[ML]([\d.]+) ([\d.]+)", path), float) for path in paths]


# Names stay text.
HOSTILE = "</style><script>alert('&amp;')</script>,\"\x1b[2J"
bundle.manifest["name"] = HOSTILE
bundle.variant["tensors"][bundle.tensors.index("output:worst")]["name"] = HOSTILE
bundle.write()
assert "\x1b" not in run("line", "train", "--steps", 60, "--log", "log.csv", "--report", "page.html").stderr
rows, page = table("log.csv"), Page("page.html")
assert list(rows[0])[-1] == "test_" + HOSTILE
assert page.texts.count(HOSTILE) == 2 and "Finished after 60 steps." in page.texts
assert not any(tag in ("script", "link", "img") or {"src", "href"} & set(attributes) for tag, attributes in page.tags)

# The curves are the log's numbers. The losses span over two decades, so their axis is logarithmic.
scales = {"loss": np.log, "test_loss": np.log, "test_" + HOSTILE: np.asarray}
for curve, (name, scale) in zip(page.curves(), scales.items(), strict=True):
    steps, values = np.array([(row["step"], row[name]) for row in rows if row[name]], float).T
    assert np.corrcoef(curve[:, 0], steps)[0, 1] > 0.9999 and np.corrcoef(curve[:, 1], scale(values))[0, 1] < -0.9999

# No values, one, equal ones and NaNs still make a page. Without a test split, the training data is scored.
del bundle.manifest["data"]["test"]
bundle.write()
for x, rate, steps, status in [(1, 0, 0, 0), (1, 0, 1, 0), (1, 0, 9, 0), (3e38, 1, 9, 1), (1, 1e3, 30, 1)]:
    inputs = ["--input", f"x=[{x}]", "--input", "y=[1]", "--input", f"rate={rate}"]
    run("line", "train", *inputs, "--steps", steps, "--report", "page.html", "--log", "log.csv", status=status)
    assert not re.search(r"='[^']*(nan|inf)", Path("page.html").read_text())
    assert Path("log.csv").read_text().startswith("step,epoch,loss,train_loss,")
