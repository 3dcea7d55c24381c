# Kernels and the runtime for AArch64, under qemu-user: a sample of the conformance cases, and NAME.o with libc alone.
# REQUIRES: all-tests
# RUN: %python %s %t %few_cases
import shutil
import sys
from pathlib import Path

import numpy as np
from support import INPUTS, LOGISTIC, ROOT, WARNINGS, assert_close, last_column, run, trained_output

from run import Case, mismatch, read_safetensors  # isort: skip

TRIPLE = "aarch64-linux-gnu"
CC = ["clang-22", f"--target={TRIPLE}", "-fuse-ld=lld-22"]
QEMU = ["qemu-aarch64", "-L", f"/usr/{TRIPLE}"]

settings = {"SYSTEM_NAME": "Linux", "SYSTEM_PROCESSOR": "aarch64", "BUILD_TYPE": "None"}
settings |= {"C_COMPILER": "clang-22", "C_COMPILER_TARGET": TRIPLE, "EXE_LINKER_FLAGS": "-fuse-ld=lld-22"}
settings |= {"CXX_COMPILER": "clang++-22", "CXX_COMPILER_TARGET": TRIPLE, "CXX_COMPILER_LAUNCHER": "ccache"}
options = [f"-DCMAKE_{name}={value}" for name, value in settings.items()]
options += [f"-DNNC_{name}=OFF" for name in ("BUILD_TOOLS", "VULKAN_INCLUDE", "OPENCL_INCLUDE", "WEBGPU_INCLUDE")]
run("cmake", "-S", ROOT / "runtime", "-B", "runtime", "-GNinja", *options)
run("cmake", "--build", "runtime", "-j2")
run(*CC, f"-I{ROOT}/runtime/include", INPUTS / "player.c", "runtime/libnnc-runtime.a", "-lstdc++", "-lm", "-oplayer")


def check(case, part):
    for folder in "in", "out":
        shutil.rmtree(folder, ignore_errors=True)
        Path(folder).mkdir()
    weights = case.under("weights")
    for name, array in (weights | case.inputs(part)).items():
        array.tofile(f"in/{name}")
    entry, times = ("fit", case.metadata["steps"]) if part == "train" else (part.removeprefix("entry."), 1)
    run(*QEMU, "player", "bundle", entry, times, case.metadata["batch"])
    for name, want in case.under(part).items():
        got = np.fromfile(f"out/{name}", np.uint8 if want.itemsize == 1 else f"<{want.dtype.kind}4").reshape(want.shape)
        origin, slack = weights[name] if part == "train" else None, case.tensors.get(f"slack/{part}/{name}")
        problem = mismatch(got, want, case.tolerances()[part], origin, slack)
        assert not problem, f"{case.model.stem} {part}: {name} {problem}"


for name in sys.argv[-1].split(","):
    model = ROOT / f"test/conformance/cases/{name}.yaml"
    case = Case(model, *read_safetensors(model.with_suffix(".safetensors")))
    run("nnc", model, "--target=cpu", "--arch=aarch64", "--entries", ",".join(case.entries()), "-o", "bundle")
    for part in case.tolerances():
        check(case, part)

# Each runtime refuses the other's kernels.
assert "aarch64" in run("nnc-run", "bundle", "infer", status=3)
run("nnc", LOGISTIC, "--target=cpu", "--variant=baseline", "-o", "x86")
assert "x86_64" in run(*QEMU, "player", "x86", "infer", 1, 1, status=1)

run("nnc", LOGISTIC, "--target=cpu", "--arch=aarch64", "--entries=fit,infer", "-o", "plain")
source = ROOT / "examples/embedding/plain_cpu/main.c"
run(*CC, *WARNINGS, "-Iplain", source, "plain/logistic_regression.o", "-nodefaultlibs", "-lc", "-o", "plain_cpu")
assert_close(last_column(run(*QEMU, "plain_cpu")), trained_output("x86"))
