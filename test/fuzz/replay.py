# RUN: %S/../sanitized/build test fuzzers
# RUN: %python %s %bin/../sanitized-test/bin %bin
"""Each harness gets through its seeds and its past findings. The compiler's are too slow to build with sanitizers."""

import subprocess
import sys
from pathlib import Path

harnesses = sorted(Path(__file__).parent.glob("*/*.cpp"))
assert harnesses
for source in harnesses:
    inputs = sorted((source.parent / "Inputs" / source.stem).iterdir())
    program = Path(sys.argv[2 if source.parent.name == "compiler" else 1]) / f"fuzz-{source.stem}"
    done = subprocess.run([program, "-malloc_limit_mb=512", *inputs], capture_output=True, text=True, errors="replace")
    assert done.returncode == 0 and done.stderr.count("\nExecuted ") == len(inputs) > 0, done.stderr
