# Each launch of a kernel has words of its own.
# RUN: %python %s cpu:baseline %t
# RUN: %python %s cuda-emulated:sm_90 %t
# RUN: %python %s vulkan:baseline %t
# RUN: %python %s vulkan:cooperative8 %t
# RUN: %python %s opencl:baseline %t
# RUN: %python %s webgpu:baseline %t
# RUN: %python %s metal:baseline %t
import sys

import numpy as np
from Inputs.programs import Program

program = Program(*sys.argv[1:])
expected = {}
BARRIER = "" if program.variant.startswith("cpu:") else "thread.barrier"


def add_echo(name, positions, launches):
    """Word 0 says where to write the words at `positions`."""
    lines = ["%at = thread.launch_constant 0"]
    for slot, position in enumerate(positions):
        lines += [
            f"%w{slot} = thread.launch_constant {position}",
            f"thread.store %w{slot}, %out[%at + {slot}] : !thread.buffer, i32",
        ]
    launches = [[number * len(positions), *rest] for number, rest in enumerate(launches)]
    expected[name] = np.int32(launches)[:, positions].ravel()
    program.add(name, "\n".join(lines), np.int32([0]), expected[name], threads=1, launches=launches)


add_echo("one", [0], [[], []])
add_echo("most", list(range(32)), [range(100, 131), [-(2**31), 2**31 - 1, *range(-29, 0)]])
add_echo("gaps", [4, 2], [[1, 2, 3, 4, 5, 6], [7, 8, 9, 10, 11, 12]])

# A word is the same in all threads, so it can count the trips of a loop with a barrier.
SUM = f"""
%at = thread.launch_constant 0
%trips = thread.launch_constant 1
%c0 = arith.constant 0 : i32
%c1 = arith.constant 1 : i32
%total = scf.for %i = %c0 to %trips step %c1 iter_args(%sum = %c0) -> i32 : i32 {{
  {BARRIER}
  %x = thread.load %in[%i + 0] : !thread.buffer, i32
  %next = arith.addi %sum, %x : i32
  scf.yield %next : i32
}}
thread.store %total, %out[%at + 0] : !thread.buffer, i32
"""
expected["sums"] = np.int32([111, 0, 1])
program.add("sums", SUM, np.int32([1, 10, 100]), expected["sums"], threads=1, launches=[[0, 3], [1, 0], [2, 1]])

results = program.run()
for name, result in expected.items():
    np.testing.assert_array_equal(results[name], result, name)
