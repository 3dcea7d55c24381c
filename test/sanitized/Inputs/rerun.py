"""Usage: rerun.py BIN SCRATCH TEST...

Runs tests of other folders again, with a runtime that is built with ASan and UBSan and with the ordinary compiler.
"""

import fcntl
import os
import shutil
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
ordinary, reports = map(Path, sys.argv[1:3])
sanitized = ordinary.parent / "sanitized-test"

subprocess.run([HERE.parent / "build", "test", "nnc-run", "nnc-api-test"], check=True)

# Hard links, since `nnc train` starts the nnc-run that is beside it.
with open(sanitized / "links.lock", "w") as lock:
    fcntl.flock(lock, fcntl.LOCK_EX)
    for name in ("nnc", "nnc-interpret"):
        program, link = ordinary / name, sanitized / "bin" / name
        if program.exists() and not (link.exists() and link.samefile(program)):
            link.unlink(missing_ok=True)
            os.link(program, link)

# Reports go to files, so that one counts even where a test expects the program to fail.
shutil.rmtree(reports, ignore_errors=True)
reports.mkdir(parents=True)
options = f"log_path='{reports}/report':print_stacktrace=1"
leaks = f"suppressions='{HERE}/leaks.txt':print_suppressions=0"
environment = os.environ | {"ASAN_OPTIONS": options, "UBSAN_OPTIONS": options, "LSAN_OPTIONS": leaks}
tests = [sanitized / "test" / test for test in sys.argv[3:]]
done = subprocess.run(["lit", "-v", "-j1", "--param", "all-tests", *tests], env=environment)
found = [report.read_text(errors="replace") for report in sorted(reports.iterdir())]
sys.exit("\n".join(found[:5]) or done.returncode)
