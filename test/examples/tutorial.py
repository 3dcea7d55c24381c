# Follows docs/tutorial.md: the page shows the files of examples/tutorial as they are, its commands print what it
# says, and the network learns.
# RUN: rm -rf %t && mkdir %t && cd %t
# RUN: %python %s

import math
import re
import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FILES = ROOT / "examples/tutorial"
PAGE = (ROOT / "docs/tutorial.md").read_text()

# The processor's name and variant, the speed, and the working directory.
MACHINE = re.compile(r"(?<=training on ).* variant \w+|\S+ steps/s  in .*|(?<=kept in ).*/(?=trained/)")
FRACTION = re.compile(r"(\d+\.\d+)")


def blocks(language: str) -> list[str]:
    return re.findall(rf"^```{language}\n(.*?)^```", PAGE, flags=re.MULTILINE | re.DOTALL)


def same_line(shown: str, printed: str) -> bool:
    """Fractions may differ by 2%, since processors with other vector widths add in another order."""
    a, b = (FRACTION.split(MACHINE.sub("", line)) for line in (shown, printed))
    return a[::2] == b[::2] and all(math.isclose(float(x), float(y), rel_tol=0.02) for x, y in zip(a[1::2], b[1::2]))


def follow(command: str, shown: list[str]) -> str:
    """Lines that the page lacks are allowed, since a slow machine prints more progress."""
    done = subprocess.run(command, shell=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert done.returncode == 0, f"{command}: status {done.returncode}\n{done.stdout}"
    rest = iter(done.stdout.splitlines())
    for line in shown:
        assert any(same_line(line, printed) for printed in rest), f"{command}: no line {line!r} in\n{done.stdout}"
    return done.stdout


for language, name in ("yaml", "ball.yaml"), ("c", "main.c"):
    assert blocks(language) == [(FILES / name).read_text()], f"the page and {name} differ"
for name in "ball.yaml", "main.c", "throws.csv":
    shutil.copy(FILES / name, name)

printed = ""
for exchange in re.split(r"^\$ ", "".join(blocks("console")), flags=re.MULTILINE)[1:]:
    command, *shown = exchange.splitlines()
    printed += follow(command, shown)

# Whatever the page shows, both networks must have learned.
[error] = re.findall(r"^error: (\S+)", printed, flags=re.MULTILINE)
assert float(error) < 0.1, error
first, *_, last = map(float, re.findall(r"^step +\d+: loss (\S+)", printed, flags=re.MULTILINE))
assert last < first / 1000, (first, last)
aims = re.findall(r"to hit (\d+) m, .* lands at (\S+) m", printed)
assert len(aims) == 4 and all(abs(float(target) - float(landed)) < 0.5 for target, landed in aims), aims
