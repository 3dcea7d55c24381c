"""What a RUN line can count on. lit supplies `config`, which lit.site.cfg.py has filled in."""

import os
import shlex
from pathlib import Path

import lit.formats

tests = Path(config.test_source_root)
deps = Path(config.nnc_deps)

config.name = "nnc"
config.test_format = lit.formats.ShTest(execute_external=False)
config.suffixes = [".mlir", ".yaml", ".test", ".py"]
config.excludes = ["Inputs", "lit.cfg.py"]

# `tools/test --all` gives this parameter. It is the only feature, so no test is left out for lack of a tool.
if "all-tests" in lit_config.params:
    config.available_features.add("all-tests")

# The variants of the cpu target that this processor runs, best first.
cpu_flags = set(Path("/proc/cpuinfo").read_text().split())
cpu_needs = {
    "avx512": {"avx512f", "avx512vl", "avx512bw", "avx512dq"},
    "avx2": {"avx2", "fma", "f16c"},
    "baseline": set(),
}
cpu_variants = [name for name, needs in cpu_needs.items() if needs <= cpu_flags]
config.environment["CPU_VARIANTS"] = " ".join(cpu_variants)

config.substitutions += [
    ("%examples", shlex.quote(str(tests.parent / "examples"))),
    ("%cases", shlex.quote(str(tests / "conformance" / "cases"))),
    ("%conformance", shlex.join([config.nnc_python, str(tests / "conformance" / "run.py"), "--bin", config.nnc_bin])),
    (
        "%properties",
        shlex.join([config.nnc_python, str(tests / "conformance" / "properties.py"), "--bin", config.nnc_bin]),
    ),
    ("%cpu_variant", cpu_variants[0]),
    ("%bin", shlex.quote(config.nnc_bin)),
    ("%python", shlex.quote(config.nnc_python)),
]

# Conformance cases for slow devices and second ways of running. Between them, they use every primitive.
sample = [
    "dense_branches",
    "dense_classifier_tf32",
    "dense_odd_widths_f16",
    "tensor_scan_gather",
    "edge_many_inputs",
    "conv_pooling",
    "conv_transposed",
    "field_eikonal",
    "field_hash_grid_f16",
    "sequence_causal_attention",
    "sequence_padding_sparse",
]
config.substitutions.append(("%few_cases", "--only " + ",".join(sample)))

# A folder with nothing but `python3` in it chooses the Python without reordering the rest of PATH.
python = Path(config.test_exec_root) / "python" / "python3"
python.parent.mkdir(exist_ok=True)
script = f'#!/bin/sh\nexec {shlex.quote(config.nnc_python)} "$@"\n'
if not python.exists() or python.read_text() != script:
    python.write_text(script)
    python.chmod(0o755)

cuda_tools = Path(config.nnc_python).parents[1].glob("lib/python*/site-packages/nvidia/cu13/bin")
folders = [config.nnc_bin, python.parent, config.llvm_tools, deps / "bin", *cuda_tools, config.environment["PATH"]]
config.environment["PATH"] = os.pathsep.join(map(str, folders))
config.environment["PYTHONDONTWRITEBYTECODE"] = "1"
config.environment["OPENBLAS_NUM_THREADS"] = "1"  # Its idle threads spin.

# Vulkan tests see one device, lavapipe, through the validation layer.
config.environment.update(
    LD_LIBRARY_PATH=str(deps / "lib"),
    VK_DRIVER_FILES=str(deps / "share/vulkan/icd.d/lvp_icd.x86_64.json"),
    VK_LAYER_PATH=str(deps / "share/vulkan/explicit_layer.d"),
    VK_INSTANCE_LAYERS="VK_LAYER_KHRONOS_validation",
)

# A command after `env %simulated_gpu` finds that device with the subgroups and matrices of a GPU: see README.md.
layers = [config.environment["VK_LAYER_PATH"], str(Path(config.test_exec_root) / "emulators/vulkan/layer")]
simulated_gpu = [
    "VK_LAYER_PATH=" + os.pathsep.join(layers),
    "VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation:VK_LAYER_NNC_simulated_gpu",
]
config.substitutions.append(("%simulated_gpu", shlex.join(simulated_gpu)))

# Mesa's drivers are where `tools/setup --tests` left them.
check_drivers = ["env", f"NNC_CACHE={deps.parent}", config.nnc_python, str(tests.parent / "tools/drivers/survey")]
config.substitutions.append(("%check_drivers", shlex.join(check_drivers)))

# WebGPU runs on that same device. OpenCL tests see PoCL alone, and leave the user's caches alone.
config.environment.update(
    NNC_WGPU_LIBRARY=str(deps / "lib/libwgpu_native.so"),
    OCL_ICD_VENDORS="pocl.icd",
    NNC_OPENCL_CACHE="",
    NNC_STATIC_DEPS=os.environ.get("NNC_STATIC_DEPS", ""),
    POCL_CACHE_DIR=str(Path(config.test_exec_root) / "pocl-cache"),
)
