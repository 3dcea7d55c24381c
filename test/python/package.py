"""Installs the Python package with pip, outside the checkout, and runs the tests in Inputs against that install.

RUN: %python %s
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent


def run(*command, **options):
    subprocess.run(list(map(str, command)), check=True, **options)


def commit_runtime(repository):
    """A repository of the files as they are now, committed or not."""
    shutil.copytree(ROOT / "runtime", repository / "runtime", ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "LICENSE", repository)
    identity = ["-c", "user.name=nnc", "-c", "user.email=nnc@example.invalid", "-c", "commit.gpgsign=false"]
    for command in (["init", "--quiet"], ["add", "."], [*identity, "commit", "--quiet", "--message", "The runtime"]):
        run("git", "-C", repository, *command)


def install(source, target, setting):
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir", "--disable-pip-version-check"]
    run(
        *[sys.executable, "-m", "pip", "install", "--quiet", *offline, "--config-settings", setting],
        *["--target", target, source],
        env={**os.environ, "CC": "clang-22", "CXX": "clang++-22", "CMAKE_BUILD_PARALLEL_LEVEL": "2"},
    )


def test(target, *modules):
    path = os.pathsep.join(map(str, [target, HERE / "Inputs", HERE.parent / "conformance"]))
    environment = {**os.environ, "PYTHONPATH": path, "NNC_TEST_INSTALL": str(target)}
    # Most of the time would be lavapipe's compiler.
    environment |= {"GALLIVM_PERF": "nopt", "MESA_SHADER_CACHE_DIR": str(target.parent / "shaders")}
    run(sys.executable, "-m", "unittest", *modules, cwd=target.parent, env=environment)


with tempfile.TemporaryDirectory(prefix="nnc-python-") as name:
    work = Path(name)
    commit_runtime(work / "repository")
    # Not optimized, which is quicker to build.
    install(f"git+{work.as_uri()}/repository#subdirectory=runtime/python", work / "whole", "cmake.build-type=None")
    install(ROOT / "runtime/python", work / "pure", "wheel.cmake=false")
    shutil.rmtree(work / "repository")
    test(work / "whole", "test_native", "test_arrays", "test_files", "test_compiling")
    with_package = {**os.environ, "PYTHONPATH": str(work / "whole")}
    cases = ["--bin", Path(shutil.which("nnc")).parent, "--target", "cpu", "--only", "dense_cross_entropy"]
    run(sys.executable, HERE.parent / "conformance/in_process.py", *cases, env=with_package)
    test(work / "pure", "test_webgpu", "test_example")
