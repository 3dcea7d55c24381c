# Cooperative matrices and shuffles, on lavapipe.
# RUN: %python %s vulkan:cooperative8 %t
import sys

import numpy as np
from Inputs.programs import Program

A, B = "!thread.cooperative<8, 8, f16, a>", "!thread.cooperative<8, 8, f16, b>"
SUM, ROUNDED = (f"!thread.cooperative<8, 8, {element}, accumulator>" for element in ("f32", "f16"))
program = Program(*sys.argv[1:])
expected = {}

# Each of two subgroups computes relu(2 a b^T) for its half of `a`, which comes through shared
# memory. The width of the plain accesses decides how the shared array is declared.
data = np.random.default_rng(0).integers(-4, 5, (24, 8)).astype(np.float16)
result = np.maximum(2 * data[:16] @ data[16:].T, 0)
for width in (1, 2, 4, 8):
    moved = f"vector<{width}xf16>" if width > 1 else "f16"
    parts = range(0, 8, width)
    lines = [
        "%tile = thread.shared 256 of f16",
        *(f"%c{n} = arith.constant {n} : i32" for n in (0, 1, 2, 8, 16, 128)),
        "%zero = arith.constant 0.0 : f32",
        "%row = arith.muli %id, %c8 : i32",
        "%padded = arith.muli %id, %c16 : i32",
        "%subgroup = thread.subgroup",
        "%half = arith.muli %subgroup, %c128 : i32",
        *(f"%in{i} = thread.load %in[%row + {i}] : !thread.buffer, {moved}" for i in parts),
        *(f"thread.store %in{i}, %tile[%padded + {i}] : !thread.shared, {moved}" for i in parts),
        "thread.barrier",
        f"%none = thread.join_matrix {', '.join(['%zero'] * 8)} : {SUM}",
        f"%sum = scf.for %i = %c0 to %c2 step %c1 iter_args(%partial = %none) -> {SUM} : i32 {{",
        f"  %a = thread.load_matrix %tile[%half + 0] stride 16 : !thread.shared, {A}",
        f"  %b = thread.load_matrix %in[%c0 + 128] stride 8 {{transposed}} : !thread.buffer, {B}",
        f"  %next = thread.multiply_matrix %a, %b, %partial : {A}, {B}, {SUM}",
        f"  scf.yield %next : {SUM}",
        "}",
        f"%share:8 = thread.split_matrix %sum : {SUM} -> {', '.join(['f32'] * 8)}",
        *(f"%relu{i} = arith.maximumf %share#{i}, %zero : f32" for i in range(8)),
        f"%active = thread.join_matrix {', '.join(f'%relu{i}' for i in range(8))} : {SUM}",
        f"%rounded = thread.convert_matrix %active : {SUM} -> {ROUNDED}",
        f"thread.store_matrix %rounded, %tile[%half + 8] stride 16 : !thread.shared, {ROUNDED}",
        "thread.barrier",
        *(f"%out{i} = thread.load %tile[%padded + {8 + i}] : !thread.shared, {moved}" for i in parts),
        *(f"thread.store %out{i}, %out[%row + {i}] : !thread.buffer, {moved}" for i in parts),
    ]
    program.add(f"layer{width}", "\n".join(lines), data, result, threads=16)
    expected[f"layer{width}"] = result.ravel()

# A stride of 0 repeats a row, as for a bias.
bias = np.arange(8, dtype=np.float32)
expected["bias"] = np.tile(bias, 8)
body = f"""
    %c0 = arith.constant 0 : i32
    %rows = thread.load_matrix %in[%c0 + 0] stride 0 : !thread.buffer, {SUM}
    thread.store_matrix %rows, %out[%c0 + 0] stride 8 : !thread.buffer, {SUM}
"""
program.add("bias", body, bias, expected["bias"], threads=8)

expected["shuffle"] = np.arange(32, dtype=np.int32) ^ 5
body = """
    %mine = thread.load %in[%id + 0] : !thread.buffer, i32
    %other = thread.shuffle %mine xor 5 : i32
    thread.store %other, %out[%id + 0] : !thread.buffer, i32
"""
program.add("shuffle", body, np.arange(32, dtype=np.int32), expected["shuffle"], threads=32)

results = program.run()
for name, result in expected.items():
    np.testing.assert_array_equal(results[name], result, name)
