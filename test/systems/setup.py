# RUN: env HOME=%t %python %s %t
"""Where apt cannot serve, tools/setup lists what is missing, and goes on once that is there."""

import os
import shutil
import subprocess
from pathlib import Path

from support import HERE

shutil.copytree(HERE.parents[2] / "tools", "checkout/tools")
programs = Path("programs").resolve()
programs.mkdir()
for path in Path("/usr/bin").iterdir():
    if not path.name.startswith(("apt", "dpkg", "clang", "llvm-config", "ld.lld", "ninja")):
        (programs / path.name).symlink_to(path)

# What does not come from the system is installed already.
cache = Path("cache").resolve()
for folder in Path(os.environ["NNC_DEPS"]).parent.glob("*/"):
    for mark in folder.glob(".complete-*"):
        (cache / folder.name).mkdir(parents=True, exist_ok=True)
        (cache / folder.name / mark.name).touch()


def set_up(*options, status):
    environment = {"PATH": str(programs), "NNC_CACHE": str(cache), "HOME": os.environ["HOME"]}
    environment["CPLUS_INCLUDE_PATH"] = str(next(Path(os.environ["NNC_DEPS"]).parent.glob("source-*/include")))
    done = subprocess.run(["checkout/tools/setup", *options], env=environment, capture_output=True, text=True)
    assert done.returncode == status, done
    return done.stderr


def missing():
    return [row.split()[-1] for row in set_up(status=1).splitlines() if row.startswith("  ")]


llvm = ["llvm-22-dev", "libmlir-22-dev", "mlir-22-tools"]
assert missing() == ["clang-22", "libclang-rt-22-dev", "lld-22", *llvm, "ninja-build"], missing()

# Other systems leave the version out of the names.
for name in "clang", "clang++", "ld.lld":
    (programs / name).symlink_to(f"/usr/lib/llvm-22/bin/{name}")
(programs / "ninja").symlink_to("/usr/bin/ninja")
(programs / "llvm-config").write_text("#!/bin/sh\necho 21.1.0\n")
(programs / "llvm-config").chmod(0o755)
assert missing() == llvm, missing()

(programs / "llvm-config").unlink()
(programs / "llvm-config").symlink_to("/usr/lib/llvm-22/bin/llvm-config")
assert set_up(status=0) == ""
settings = Path("checkout/build/env.sh").read_text().splitlines()
assert {"export NNC_CXX=clang++", "export NNC_LINKER=lld", "export NNC_ALL_TESTS=OFF"} <= set(settings), settings
assert "--tests needs Debian 12 or 13" in set_up("--tests", status=1)
