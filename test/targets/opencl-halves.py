# OpenCL's packed f16. PoCL has no cl_khr_fp16, but its compiler has C's _Float16, which stands in for `half` here.
# RUN: rm -rf %t && %conformance --only dense_odd_widths_f16 --target opencl --variant half32 --compile-to %t
# RUN: not %conformance --only dense_odd_widths_f16 --target opencl --bundles %t | FileCheck %s
# RUN: %python %s %t/opencl/dense_odd_widths_f16
# RUN: %conformance --only dense_odd_widths_f16 --target opencl --bundles %t
# CHECK: variant 'half32' needs the feature shader-f16
import json
import re
import subprocess
import sys
from pathlib import Path

PRAGMA = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n"
STAND_IN = "typedef _Float16 narrow;\n" + "".join(
    f"typedef _Float16 narrow{lanes} __attribute__((ext_vector_type({lanes})));\n" for lanes in (2, 4, 8)
)
FOR_STEAM_DECK = ["clang-22", "-cl-std=CL1.2", "--target=amdgcn-amd-amdhsa", "-mcpu=gfx1033", "-nogpulib", "-O1"]


def with_stand_in(source):
    source = source.replace(PRAGMA, STAND_IN)
    source = re.sub(r"\bhalf([248])\b", r"narrow\1", source).replace("(half)", "(narrow)")
    return re.sub(r"\bhalf (\w+) = ", r"narrow \1 = ", source)


bundle = Path(sys.argv[1])
packed = [path for path in bundle.glob("*.cl") if PRAGMA in path.read_text()]
largest = max(packed, key=lambda path: path.stat().st_size * path.name.startswith("infer"))
assert "v_pk_fma_f16" in subprocess.check_output([*FOR_STEAM_DECK, "-S", "-o", "-", largest], text=True)
for path in packed:
    path.write_text(with_stand_in(path.read_text()))
manifest = json.loads((bundle / "manifest.json").read_text())
del manifest["variants"][0]["requires"]["shader_f16"]
(bundle / "manifest.json").write_text(json.dumps(manifest))
