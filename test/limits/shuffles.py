# RUN: rm -rf %t && %python %s %t
"""Reductions of ragged tiles are right where 4 to 64 threads can shuffle, and where none can.

They run on the Metal emulator, where a shuffle beyond its SIMD-group gives NaN, and on lavapipe.
"""

import itertools
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).parents[1] / "conformance"))
from run import read_safetensors, write_safetensors

folder = Path(sys.argv[1])
folder.mkdir(parents=True)
# Whole numbers, whose sums are exact in any order. None is 0, so padding that counts as 0 shows.
DATA = np.random.default_rng(0).integers(1, 1000, 2048).astype(np.float32)
# Of 0 rows, a tile does not vary down its columns.
EXTENTS = [(0, 256), (0, 5), (3, 250), (4, 300), (16, 64), (37, 10), (70, 1), (130, 3), (9, 33)]
PASSES = ["--tile-assign-layouts", "--tile-allocate-shared", "--tile-insert-barriers", "--tile-distribute"]


def type_of(rows, cols, element):
    return f"!tile.tile<{rows or '*'}, {cols or '*'}, {element}>" if rows or cols else element


def reductions():
    """Gives tile code that stores one reduction after another, and what it stores."""
    lines, expected = [], []
    cases = [(rows, cols, axes) for rows, cols in EXTENTS for axes in ([(1,), (0,), (0, 1)] if rows else [(1,)])]
    for n, ((rows, cols, axes), kind) in enumerate(zip(cases, itertools.cycle(["sum", "min", "sum", "max"]))):
        values = DATA[: max(rows, 1) * cols].reshape(-1, cols)
        whole, starts = type_of(rows, cols, "f32"), type_of(rows, 0, "i32")
        left = (0 if 0 in axes else rows, 0 if 1 in axes else cols)
        total, places = type_of(*left, "f32"), type_of(*left, "i32")
        lines += [
            f"%row{n} = tile.iota : {starts}" if rows else f"%row{n} = arith.constant 0 : i32",
            f"%cols{n} = arith.constant {cols} : i32",
            f"%start{n} = tile.map mul %row{n}, %cols{n} : ({starts}, i32) -> {starts}",
            f"%x{n} = tile.load %in[%start{n} : {starts}] stride 1 -> {whole}",
            f"%y{n} = tile.map neg %x{n} : ({whole}) -> {whole}",
            f"%total{n} = tile.reduce {kind} %{'y' if kind == 'max' else 'x'}{n} : ({whole}) -> {total}",
            f"%index{n} = tile.iota : {places}" if any(left) else f"%index{n} = arith.constant 0 : i32",
            f"%first{n} = arith.constant {len(expected)} : i32",
            f"%place{n} = tile.map add %index{n}, %first{n} : ({places}, i32) -> {places}",
            f"tile.store %total{n} : {total}, %out[%place{n} : {places}] stride 0",
        ]
        expected += getattr(np, kind)(-values if kind == "max" else values, axes).ravel().tolist()
    return "\n".join(lines), expected


def program(body, results, lanes):
    return f"""module attributes {{nnc.device = #nnc.device<threads = 256, shuffle_lanes = {lanes}>}} {{
thread.buffer @in_buffer "in" bytes {DATA.nbytes} per_row 0
thread.buffer @out_buffer "out" bytes {4 * results} per_row 0
nn.global @in input "in" {{buffer = @in_buffer}} : tensor<{DATA.size}xf32>
nn.global @out output "out" {{buffer = @out_buffer}} : tensor<{results}xf32>
thread.kernel @reduce threads 256 writable [false, true] {{
^bb0(%in: !thread.buffer, %out: !thread.buffer):
{body}
}}
thread.program "infer" reads [@in] writes [@out] {{
thread.launch @reduce [@in_buffer, @out_buffer] grid <fixed = 2, per_block = 0, block_rows = 1, occupancy = 2>
}}
}}"""


def optimize(source, *passes):
    return subprocess.run(["nnc-opt", *passes], input=source, text=True, check=True, stdout=subprocess.PIPE).stdout


def check(variant, lanes, size):
    """Schedules for groups of `lanes`, whatever the variant's own are, and runs in subgroups of `size`."""
    body, expected = reductions()
    code = optimize(program(body, len(expected), lanes), *PASSES)
    masks = [int(mask) for mask in re.findall(r"thread\.shuffle \S+ xor (\d+)", code)]
    assert 2 * max(masks, default=0) == lanes, (lanes, masks)

    bundle = folder / "bundle"
    optimize(code, f"--nnc-write-bundle=variant={variant} folder={{{bundle}}}")
    manifest = json.loads((bundle / "manifest.json").read_text())
    needs = {"subgroup_size": size} if variant.startswith("vulkan") else {"min_subgroup_size": lanes}
    manifest["variants"][0]["requires"] |= needs
    (bundle / "manifest.json").write_text(json.dumps(manifest))

    command = ["nnc-run", bundle, "infer", "--input", folder / "inputs", "--save", folder / "results"]
    if variant.startswith("metal"):
        command += ["--device", "metal-emulated"]
    widths = {"NNC_METAL_SIMD_WIDTH": str(size), "LP_NATIVE_VECTOR_WIDTH": str(32 * size), "GALLIVM_PERF": "nopt"}
    subprocess.run(command, env=os.environ | widths, check=True)
    results = read_safetensors(folder / "results")[0]["out"]
    np.testing.assert_array_equal(results, expected, f"{variant}: {lanes} lanes in subgroups of {size}")


write_safetensors(folder / "inputs", {"in": DATA})
for lanes, size in [(0, 1), (4, 4), (8, 8), (32, 32), (32, 64), (64, 64)]:
    check("metal:baseline", lanes, size)
check("vulkan:baseline", 8, 8)
check("webgpu:baseline", 4, 4)
check("webgpu:baseline", 4, 16)
