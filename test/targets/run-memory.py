# Every type and width of access, through buffers and shared memory, with and without a condition.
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

THREADS, SKIPPED = 16, 5
program = Program(*sys.argv[1:])
expected = {}


def add_copy(element, dtype, read, write):
    """Reads `read` elements at a time into shared memory, and writes them out `write` at a time."""
    wide = max(read, write)
    types = {n: f"vector<{n}x{element}>" if n > 1 else element for n in (read, write)}
    lines = [
        f"%tile = thread.shared {(THREADS + 1) * wide} of {element}",
        f"%wide = arith.constant {wide} : i32",
        f"%skipped = arith.constant {SKIPPED} : i32",
        f"%last = arith.constant {THREADS - 1} : i32",
        "%at = arith.muli %id, %wide : i32",
        "%reads = arith.cmpi ne, %id, %skipped : i32",
        "%writes = arith.cmpi ne, %id, %last : i32",
        "%opposite = arith.subi %last, %id : i32",
        "%from = arith.muli %opposite, %wide : i32",
    ]
    for i in range(0, wide, read):
        lines += [
            f"%read{i} = thread.load %in[%at + {wide + i}] if %reads : !thread.buffer, {types[read]}",
            f"thread.store %read{i}, %tile[%at + {wide + i}] : !thread.shared, {types[read]}",
        ]
    lines.append("thread.barrier")
    for i in range(0, wide, write):
        lines += [
            f"%kept{i} = thread.load %in[%at + {i}] : !thread.buffer, {types[write]}",
            f"thread.store %kept{i}, %out[%at + {i}] : !thread.buffer, {types[write]}",
            f"%moved{i} = thread.load %tile[%from + {wide + i}] : !thread.shared, {types[write]}",
            f"thread.store %moved{i}, %out[%at + {i}] if %writes : !thread.buffer, {types[write]}",
        ]
    data = (np.arange((THREADS + 1) * wide) + 110).astype(dtype).reshape(-1, wide)
    result = data[1:].copy()
    result[SKIPPED] = 0
    result = result[::-1]
    result[-1] = data[THREADS - 1]
    name = f"copy_{element}_{read}_{write}"
    program.add(name, "\n".join(lines), data, result, THREADS)
    expected[name] = result.ravel()


for read, write in [(1, 4), (4, 2), (2, 1)]:
    add_copy("f32", np.float32, read, write)
for element, dtype in [("f16", np.float16), ("bf16", np.float16), ("i8", np.uint8)]:
    for read, write in [(1, 1), (1, 8), (8, 2), (4, 8), (2, 4), (4, 1)]:
        add_copy(element, dtype, read, write)

results = program.run()
for name, result in expected.items():
    np.testing.assert_array_equal(results[name], result, name)
