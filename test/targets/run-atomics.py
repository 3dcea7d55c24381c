# No atomic add is lost, though all threads aim at a few words, beside which others are loaded and stored.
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
ON_CPU = program.variant.startswith("cpu:")
THREADS, WORKGROUPS, TERMS = (1, 16, 1 << 17) if ON_CPU else (64, 4, 1 << 12)
BARRIER = "" if ON_CPU else "thread.barrier"

# The first launch clears the sums, and the second adds. Words 0 to 3 get the odd terms by way of
# shared memory, and words 4 to 7 get all terms. Words 8 to 11 are floats, which each launch doubles.
BODY = f"""
%sums = thread.shared 8 of i32
%count = thread.launch_constant 0
%group = thread.workgroup
%c0 = arith.constant 0 : i32
%c3 = arith.constant 3 : i32
%threads = arith.constant {THREADS} : i32
%step = arith.constant {THREADS * WORKGROUPS} : i32
%zeros = arith.constant dense<0> : vector<4xi32>
%ones = arith.constant dense<1.0> : vector<4xf32>
%before = arith.muli %group, %threads : i32
%first = arith.addi %before, %id : i32
%leads = arith.cmpi eq, %id, %c0 : i32
%alone = arith.cmpi eq, %first, %c0 : i32
%adds = arith.cmpi ne, %count, %c0 : i32
%busy = arith.ori %first, %count : i32
%clears = arith.cmpi eq, %busy, %c0 : i32
thread.store %zeros, %out[%c0 + 0] if %clears : !thread.buffer, vector<4xi32>
thread.store %zeros, %out[%c0 + 4] if %clears : !thread.buffer, vector<4xi32>
thread.store %ones, %out[%c0 + 8] if %clears : !thread.buffer, vector<4xf32>
%floats = thread.load %out[%c0 + 8] if %alone : !thread.buffer, vector<4xf32>
%doubled = arith.addf %floats, %floats : vector<4xf32>
thread.store %doubled, %out[%c0 + 8] if %alone : !thread.buffer, vector<4xf32>

thread.store %zeros, %sums[%c0 + 4] if %leads : !thread.shared, vector<4xi32>
{BARRIER}
scf.for %i = %first to %count step %step : i32 {{
  %term = thread.load %in[%i + 0] : !thread.buffer, i32
  %at = arith.andi %i, %c3 : i32
  %odd = arith.trunci %term : i32 to i1
  thread.atomic add %term, %sums[%at + 4] if %odd : !thread.shared
  thread.atomic add %term, %out[%at + 4] : !thread.buffer
}}
{BARRIER}
%hands_on = arith.andi %leads, %adds : i1
%all = thread.load %sums[%c0 + 4] : !thread.shared, vector<4xi32>
%sum:4 = vector.to_elements %all : vector<4xi32>
""" + "\n".join(f"thread.atomic add %sum#{i}, %out[%c0 + {i}] if %hands_on : !thread.buffer" for i in range(4))

terms = np.random.default_rng(0).integers(-(2**31), 2**31, (TERMS // 4, 4), np.int32)
sums = [(terms * (terms & 1)).sum(0, np.int32), terms.sum(0, np.int32)]
expected = np.concatenate([*sums, np.float32([4] * 4).view(np.int32)])
program.add("sums", BODY, terms, expected, THREADS, WORKGROUPS, launches=[[0], [TERMS]])
np.testing.assert_array_equal(program.run()["sums"], expected)
