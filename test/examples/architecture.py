# The listings of docs/architecture.md are the compiler's, line by line and in order, and its commands run.
# RUN: rm -rf %t && mkdir %t && cd %t && %python %s
import re
import subprocess
from pathlib import Path

PAGE = (Path(__file__).parents[2] / "docs/architecture.md").read_text()
blocks = re.findall(r"^```(\w*) ?(\w*)\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL)
Path("model.yaml").write_text(next(text for language, _, text in blocks if language == "yaml"))
command = re.search(r"`(nnc model.yaml [^`]*)PHASE`", PAGE)[1]

listings = {phase: text for _, phase, text in blocks if phase}
assert list(listings) == ["nn", "graph", "plan", "tile", "layout", "thread", "code"]
for phase, listing in listings.items():
    printed = subprocess.run(command + phase, shell=True, check=True, stdout=subprocess.PIPE, text=True).stdout
    lines = iter(printed.splitlines())
    for wanted in listing.splitlines():
        pattern = re.sub(r"%\w+", r"%[\\w:#]+", re.escape(wanted.strip())).replace("…", ".*")
        assert any(re.fullmatch(pattern, line.strip()) for line in lines), f"--emit={phase} has no '{wanted}'"

(script,) = (text for language, _, text in blocks if language == "sh")
done = subprocess.run(["bash", "-e"], input=script, check=True, capture_output=True, text=True)
assert "remark: needs a new launch" in done.stderr and done.stdout.count('thread.program "train"') == 2
