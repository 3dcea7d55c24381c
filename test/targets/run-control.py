# Loops, branches and conversions, at the points where upstream's lowerings go wrong silently.
# RUN: %python %s vulkan:baseline %t
# RUN: %python %s vulkan:cooperative8 %t
# RUN: %python %s opencl:baseline %t
# RUN: %python %s webgpu:baseline %t
# RUN: %python %s webgpu:half32 %t
# RUN: %python %s metal:baseline %t
# RUN: %python %s metal:subgroup32 %t
import sys

import numpy as np
from Inputs.programs import Program

program = Program(*sys.argv[1:])
expected = {}


def add(name, body, data, result):
    program.add(name, body, data, result, threads=len(data))
    expected[name] = result


# A loop of no trips gives its initial values, and carried values change all at once.
add(
    "fibonacci",
    """
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %c7 = arith.constant 7 : i32
    %trips = thread.load %in[%id + 0] : !thread.buffer, i32
    %last:2 = scf.for %i = %c0 to %trips step %c1 iter_args(%a = %c7, %b = %c1) -> (i32, i32) : i32 {
      %sum = scf.for %j = %c0 to %a step %c1 iter_args(%counted = %b) -> i32 : i32 {
        %next = arith.addi %counted, %c1 : i32
        scf.yield %next : i32
      }
      scf.yield %b, %sum : i32, i32
    }
    %odd = arith.trunci %id : i32 to i1
    %result = scf.if %odd -> i32 {
      %negated = arith.subi %c0, %last#0 : i32
      scf.yield %negated : i32
    } else {
      scf.yield %last#0 : i32
    }
    thread.store %result, %out[%id + 0] : !thread.buffer, i32
    """,
    np.int32([0, -3, 1, 2, 3, 4, 5, 6]),
    np.int32([7, -7, 1, -8, 9, -17, 26, -43]),
)


def conversion(op, source, target):
    return f"""
    %x = thread.load %in[%id + 0] : !thread.buffer, {source}
    %y = {op} %x : {source} to {target}
    thread.store %y, %out[%id + 0] : !thread.buffer, {target}
    """


high = np.uint8([0, 1, 127, 128, 200, 255, 3, 4])
add("from_bytes", conversion("arith.uitofp", "i8", "f32"), high, high.astype(np.float32))

ties = [1 + 2.0**-11, 1 + 3 * 2.0**-11, 1 + 2.0**-11 + 2.0**-23, 2.0**-25, 3 * 2.0**-25, 2.0**-14 - 2.0**-26]
floats = np.float32([*ties, 65519.9, 65520, 1e10, np.inf, np.nan, 0, 1e-30, 0.1, 3.3e-6, 1234.567])
floats = np.concatenate([floats, -floats])
with np.errstate(over="ignore"):
    halves = floats.astype(np.float16)
add("to_half", conversion("arith.truncf", "f32", "f16"), floats, halves)
add("from_half", conversion("arith.extf", "f16", "f32"), halves, halves.astype(np.float32))
add(
    "through_bf16",
    """
    %x = thread.load %in[%id + 0] : !thread.buffer, f32
    %narrow = arith.truncf %x : f32 to bf16
    %y = arith.extf %narrow : bf16 to f32
    thread.store %y, %out[%id + 0] : !thread.buffer, f32
    """,
    np.float32([1 + 2.0**-8, 1 + 3 * 2.0**-8, 1 + 2.0**-8 + 2.0**-23, -3.4e38, np.inf, np.nan, 0, -2.5]),
    np.float32([1, 1 + 2.0**-6, 1 + 2.0**-7, -np.inf, np.inf, np.nan, 0, -2.5]),
)

pairs = np.float32([[1, 2], [2, 1], [np.nan, 1], [1, np.nan], [-np.inf, 0], [np.inf, 0], [-1, -2], [3, 3]])
add(
    "nan_wins",
    """
    %at = arith.addi %id, %id : i32
    %pair = thread.load %in[%at + 0] : !thread.buffer, vector<2xf32>
    %a = vector.extract %pair[0] : f32 from vector<2xf32>
    %b = vector.extract %pair[1] : f32 from vector<2xf32>
    %zero = arith.constant 0.0 : f32
    %least = arith.minimumf %a, %b : f32
    %relu = arith.maximumf %a, %zero : f32
    %both = vector.from_elements %least, %relu : vector<2xf32>
    thread.store %both, %out[%at + 0] : !thread.buffer, vector<2xf32>
    """,
    pairs,
    np.stack([pairs.min(1), np.maximum(pairs[:, 0], 0)], 1).ravel(),
)

# Constants that have no literal, or whose arithmetic a compiler could refuse.
add(
    "constants",
    """
    %low = arith.constant dense<[0x7F800000, 0xFF800000, 0x7FC00000, 0x7F7FFFFF]> : vector<4xf32>
    %largest = arith.constant 0x7F7FFFFF : f32
    %least = arith.constant 0xFF7FFFFF : f32
    %twice = arith.constant 0x15AE43FD : f32
    %zero = arith.constant 0.0 : f32
    %overflow = arith.addf %largest, %largest : f32
    %pole = arith.divf %least, %zero : f32
    %high = vector.from_elements %least, %twice, %overflow, %pole : vector<4xf32>
    %c0 = arith.constant 0 : i32
    %first = arith.cmpi eq, %id, %c0 : i32
    thread.store %low, %out[%c0 + 0] if %first : !thread.buffer, vector<4xf32>
    thread.store %high, %out[%c0 + 4] if %first : !thread.buffer, vector<4xf32>
    """,
    np.float32([0]),
    np.uint32([0x7F800000, 0xFF800000, 0x7FC00000, 0x7F7FFFFF, 0xFF7FFFFF, 0x15AE43FD, 0x7F800000, 0xFF800000]).view(
        np.float32
    ),
)

# Integers wrap, so a sum can be less than its terms.
add(
    "wrapping",
    """
    %x = thread.load %in[%id + 0] : !thread.buffer, i32
    %c1 = arith.constant 1 : i32
    %c7 = arith.constant 7 : i32
    %lowest = arith.constant -2147483648 : i32
    %next = arith.addi %x, %c1 : i32
    %grew = arith.cmpi sgt, %next, %x : i32
    %rest = arith.remsi %x, %c7 : i32
    %sign = arith.shrsi %lowest, %c7 : i32
    %result = arith.select %grew, %rest, %sign : i32
    thread.store %result, %out[%id + 0] : !thread.buffer, i32
    """,
    np.int32([2**31 - 1, -(2**31), -10, 10]),
    np.int32([-(2**24), -2, -3, 3]),
)

# The trips of a loop with barriers come from shared memory.
add(
    "rotate",
    """
    %tile = thread.shared 4 of i32
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %c3 = arith.constant 3 : i32
    %x = thread.load %in[%id + 0] : !thread.buffer, i32
    thread.store %x, %tile[%id + 0] : !thread.shared, i32
    thread.barrier
    %trips = thread.load %tile[%c0 + 0] : !thread.shared, i32
    %after = arith.addi %id, %c1 : i32
    %neighbour = arith.andi %after, %c3 : i32
    %last = scf.for %i = %c0 to %trips step %c1 iter_args(%held = %x) -> i32 : i32 {
      thread.barrier
      thread.store %held, %tile[%id + 0] : !thread.shared, i32
      thread.barrier
      %taken = thread.load %tile[%neighbour + 0] : !thread.shared, i32
      scf.yield %taken : i32
    }
    thread.store %last, %out[%id + 0] : !thread.buffer, i32
    """,
    np.int32([3, 5, 7, 9]),
    np.int32([9, 3, 5, 7]),
)

results = program.run()
for name, result in expected.items():
    np.testing.assert_array_equal(results[name], result, name)
