# The emulator shows the faults that a GPU would show only now and then, and stays out of users' way.
# RUN: env PYTHONPATH=%S/../../runtime/Inputs %python %s %t

import shutil
from pathlib import Path

from support import Bundle, refuses, report

THREADS = 64
EMULATED = ["infer", "--device", "metal-emulated"]


def kernel(body, binding=0, shared=4 * THREADS):
    bundle = Bundle("metal", "metal")
    bundle.tensor("output:out", [2, THREADS])
    (bundle.folder / "kernel.metal").write_text(f"""#include <metal_stdlib>
using namespace metal;
kernel void main0(device float* out [[buffer({binding})]], uint3 id [[thread_position_in_threadgroup]], \
uint3 group [[threadgroup_position_in_grid]])
{{
    threadgroup float tile[{THREADS}];
    device float& result = out[group.x * {THREADS} + id.x];
    tile[id.x] = float(id.x);
    {body}
}}""")
    bundle.entry("infer", "", "output:out", bundle.dispatch("kernel.metal", "main0", "output:out", shared=shared))
    bundle.variant["kernels"][0]["threads"] = THREADS
    return bundle.write().folder


def outputs(body):
    """What two threadgroups wrote, with None for NaN."""
    first, second = report(kernel(body), *EMULATED, "--workgroups", 2)["outputs"]["out"]
    return first + second


BARRIER = "threadgroup_barrier(mem_flags::mem_threadgroup);"
assert outputs(BARRIER + "result = tile[63 - id.x];") == 2 * list(range(63, -1, -1))
assert outputs("result = simd_shuffle_xor(tile[id.x], 5u);") == 2 * [i ^ 5 for i in range(THREADS)]
# A missing barrier shows whichever thread writes, and a shuffle is no barrier.
assert None in outputs("result = tile[0];")
assert None in outputs("result = tile[63];")
assert None in outputs("simd_shuffle_xor(0u, 1u); result = tile[id.x ^ 32];")

refuses("thread 0 waits at line 8, but thread 32 has ended", kernel("if (id.x < 32) " + BARRIER), *EMULATED, status=3)
refuses("thread 0 has ended, but thread 1 waits", kernel("if (id.x) simd_shuffle_xor(0u, 1u);"), *EMULATED, status=3)
refuses("kernel.metal:8:5: error: use of undeclared identifier 'absent'", kernel("absent();"), *EMULATED, status=3)
refuses("nothing is bound to its [[buffer(1)]]", kernel("", binding=1), *EMULATED)
refuses("256 bytes of threadgroup memory, but the manifest says 16", kernel("", shared=16), *EMULATED)
refuses("cannot start clang++-22", kernel(""), *EMULATED, status=3, PATH=str(Path(shutil.which("nnc-run")).parent))

# It is there only when it is named in full.
assert "metal" in [api["api"] for api in report("devices")["missing"] if "needs macOS" in api["reason"]]
assert "metal-emulated" in [device["name"] for device in report("devices", "--device", "metal-emulated")["devices"]]
for choice in [], ["--device", "0"], ["--device", "emulated"]:
    refuses("no metal device: Metal needs macOS", kernel(""), "infer", *choice, status=3)
