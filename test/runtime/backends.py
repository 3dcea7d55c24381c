# RUN: env PYTHONPATH=%S/Inputs %python %s %t
"""Each back end runs the right number of launches on the right grid, and reports its failures."""

import os
import subprocess
from pathlib import Path

import numpy as np
from support import BY_ROWS, HERE, Bundle, clang, count, counter, load, refuses, report, run, save

os.mkdir("driver")
clang((HERE / "libcuda.c").read_text(), "driver/libcuda.so.1", "-shared")
os.environ["LD_LIBRARY_PATH"] = f"{Path('driver').resolve()}:{os.environ['LD_LIBRARY_PATH']}"
os.environ["VK_KHRONOS_VALIDATION_VALIDATE_SYNC"] = "true"
os.environ["VK_KHRONOS_VALIDATION_SYNCVAL_SHADER_ACCESSES_HEURISTIC"] = "true"

devices = report("devices")["devices"]
assert [(device["api"], device["kind"]) for device in devices] == [
    ("cuda", "gpu"),
    ("cpu", "cpu"),
    ("vulkan", "software"),
    ("opencl", "software"),
    ("webgpu", "software"),
]
missing = report("devices", VK_DRIVER_FILES="absent.json")["missing"]
assert {"api": "vulkan", "reason": "no Vulkan driver is installed"} in missing, missing

bundles = {"cpu": counter("cpu"), "vulkan": counter("vulkan"), "cuda": counter("cuda", shared=100_000)}
bundles |= {"opencl": counter("opencl"), "webgpu": counter("webgpu")}
for device in devices:
    bundle = bundles[device["api"]]
    assert count(bundle, "train", "--steps", 777) == 2 * 777
    assert count(bundle, "count", "--batch", 5) == 2 * 3
    assert count(bundle, "count", "--batch", 1 << 20) == 2 * 4 * device["units"]
    assert count(bundle, "train", "--steps", 300, "--workgroups", 7) == 2 * 7 * 300
    assert count(bundle, "count", "--device", device["name"][1:6].upper(), NNC_WORKGROUPS="9") == 2 * 9
    assert count(bundle, "count", "--device", 0) == 2
    refuses("none matches 'abacus'; there is", bundle.folder, "count", "--device", "abacus", status=3)

    # More than one piece of staging memory, through a tensor that no kernel touches.
    bundle.tensor("parameter:large", [1_300_001], buffer="parameter:total")
    bundle.write()
    weights = {"total": np.zeros(1, "f4"), "large": np.arange(1_300_001, dtype="f4")}
    run(bundle.folder, "count", "--weights", save("large.safetensors", weights), "--save", "out.safetensors")
    assert np.array_equal(load("out.safetensors")["large"], weights["large"])
    run(bundle.folder, "count", "--save", "out.safetensors", NNC_POISON="1")
    assert np.isnan(load("out.safetensors")["large"]).all()

# CUDA. test/targets/run-words.py gives words to the other back ends.
cuda = counter("cuda")
cuda.variant["kernels"][0]["symbol"] = "add"
dispatch = cuda.variant["entries"]["count"]["dispatches"][0]
cuda.variant["entries"] = {}
cuda.entry("count", "", "parameter:total", dispatch | {"words": [100, -1]}, dispatch | {"words": [20, 3000]})
assert count(cuda.write(), "count") == 3119
cuda = counter("cuda", shared=101_377)
refuses("needs 101377 bytes of shared memory (the device has 101376)", cuda.folder, "count", status=3)
cuda = counter("cuda")
cuda.variant["requires"] = {"compute_capability": 90}
refuses("needs compute capability 9.0 (the device has 8.6)", cuda.write().folder, "count", status=3)
cuda = counter("cuda")
cuda.variant["buffers"][0]["bytes"] = 1 << 31
refuses("cannot allocate 2147483648 bytes for 'parameter:total'", cuda.write().folder, "count", status=3)
# A kernel that waits by itself starts early, if the driver's graphs allow it.
(counter("cuda").folder / "count").write_text(".version 7.8 griddepcontrol.wait;")
assert count(cuda, "count", PRETEND_CUDA_VERSION="12020") == 2
assert count(cuda, "count", PRETEND_CUDA_VERSION="12030") == 2000
(counter("cuda").folder / "count").write_text("not PTX")
refuses("the driver cannot compile it: it went wrong (218)\nline 1: no .version", cuda.folder, "count", status=3)

# Vulkan. lavapipe has subgroups of 8, and matrices of 8 x 8.
vulkan = counter("vulkan")
vulkan.variant["requires"] = {"subgroup_size": 8, "cooperative_matrix": 8}
assert count(vulkan.write(), "count") == 2
vulkan.variant["requires"] = {"subgroup_size": 32, "cooperative_matrix": 16}
message = "needs full subgroups of 32 threads and 16x16x16 cooperative matrices"
refuses(message, vulkan.write().folder, "count", status=3)
vulkan.variant["requires"] = {"subgroup_size": 8, "cooperative_matrix": 8, "cooperative_bf16": True}
refuses("needs 8x8x8 cooperative matrices of bf16", vulkan.write().folder, "count", status=3)
vulkan.variant["requires"] = {"subgroup_size": 8, "threads": 257}
refuses("needs 33 subgroups in a workgroup (the device has 32)", vulkan.write().folder, "count", status=3)
vulkan = counter("vulkan")
vulkan.variant["buffers"][0]["bytes"] = 1 << 40
refuses("needs 1099511627776 bytes in one buffer", vulkan.write().folder, "count", status=3)
native = counter("cpu")
native.variant["requires"] = {"shader_f16": True}
refuses("needs the feature shader-f16", native.write().folder, "count", status=3)

kernel = counter("vulkan").folder / "count"
code = kernel.read_bytes()
for damaged, message in [
    (b"", "not SPIR-V"),
    (code[:-4], "cut short"),
    (code.replace(b"main", b"mein"), "no entry point"),
]:
    kernel.write_bytes(damaged)
    refuses(message, vulkan.folder, "count")

# Kernels are loaded by several threads, and a fault comes back from whichever meets it.
many = counter("vulkan")
many.variant["kernels"] = [{**many.variant["kernels"][0], "file": f"count{number}"} for number in range(8)]
first = many.variant["entries"]["count"]["dispatches"][0]
many.variant["entries"]["count"]["dispatches"] = [{**first, "kernel": number} for number in range(8)]
for number in range(8):
    (many.folder / f"count{number}").write_bytes(code)
assert count(many.write(), "count") == 8
for number in range(8):
    (many.folder / f"count{number}").write_bytes(b"")
    refuses(f"count{number}: not SPIR-V", many.folder, "count")
    (many.folder / f"count{number}").write_bytes(code)
vulkan = counter("vulkan")

# A kernel that uses a feature that is not enabled runs, so only the validation layer can object.
text = (HERE / "count.spvasm").read_text().replace("OpCapability Shader", "OpCapability Shader OpCapability Int64")
subprocess.run(["spirv-as", "--target-env", "vulkan1.1", "-", "-o", kernel], input=text.encode(), check=True)
refuses("the validation layer reported", vulkan.folder, "count", status=3)
run(vulkan.folder, "count", VK_INSTANCE_LAYERS="")


def cpu(source, *flags, shared=0):
    bundle = Bundle("cpu", "cpu")
    bundle.tensor("output:out", ["batch"])
    clang(source, "cpu/kernel.o", "-c", *flags)
    bundle.entry("infer", "", "output:out", bundle.dispatch("kernel.o", "kernel", "output:out", BY_ROWS, shared))
    return bundle.write().folder


def outputs(source, rows, *flags, shared=0):
    return report(cpu(source, *flags, shared=shared), "infer", "--batch", rows, "--workgroups", rows)["outputs"]["out"]


# On the CPU: calls and tables across sections, and large stacks and shared memory.
LINKED = """
static const float table[] = {1.5f, 2.5f, 3.5f};
static float first(int i) { return table[i]; }
static float second(int i) { return table[i] * 10; }
__attribute__((noinline)) float pick(int i) { static float (*const choices[])(int) = {first, second, first}; return choices[i](i); }
void kernel(float **b, int group) { b[0][group] = pick(group); }"""
assert outputs(LINKED, 3, "-ffunction-sections") == [1.5, 25, 3.5]
LARGE = """void kernel(float **b, int group, int groups, volatile float *shared) {
  volatile float stack[4 << 20];
  for (int i = 0; i < 4 << 20; i += 512) stack[i] = shared[i] = group;
  float sum = (long)shared % 64;
  for (int i = 0; i < 4 << 20; i += 512) sum += stack[i] + shared[i];
  b[0][group] = sum / 16384; }"""
assert outputs(LARGE, 50, shared=16 << 20) == list(range(50))

refuses("needs the undefined symbol 'other'", cpu("void other(void); void kernel(void) { other(); }"), "infer")
refuses("has variables, in section .bss", cpu("static volatile int n; void kernel(void) { ++n; }"), "infer")
refuses("has no function 'kernel'", cpu("void other(void) {}"), "infer")
refuses("it must be position-independent", cpu(LINKED, "-fno-pic"), "infer")
code = Path(cpu(LINKED), "kernel.o").read_bytes()
for damaged, message in [(b"text", "not an ELF object"), (code[:30], "cut short"), (code[:-1], "cut short")]:
    Path("cpu/kernel.o").write_bytes(damaged)
    refuses(message, "cpu", "infer")
