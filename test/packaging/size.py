# The whole runtime, with every back end, is under 1 MB as a stripped library.
# RUN: %python %s %t
from pathlib import Path

from support import BUILD, ROOT, run

archive = BUILD / "runtime/libnnc-runtime.a"
symbols = run("nm", "--defined-only", archive)
assert all(f"load{api}Driver" in symbols for api in ("Cpu", "Cuda", "Metal", "OpenCl", "Vulkan", "WebGpu"))

exports = f"-Wl,--version-script={ROOT}/runtime/cmake/Exports.map"
run("g++", "-shared", "-s", exports, "-Wl,--whole-archive", archive, "-Wl,--no-whole-archive", "-o", "runtime.so")
size = Path("runtime.so").stat().st_size
assert size < 1_000_000, size
