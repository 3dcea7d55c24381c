# Loads, stores and atomic adds of runs, which fill vectors, parts of them or neither.
# RUN: env PYTHONPATH=%S/Inputs %python %s

import numpy as np
from tiles import DTYPES, Code

ROWS = 3
random = np.random.default_rng(0)


def add_runs(code, element, run, runs, limit=None):
    """The starts of the runs come from a table, in which a negative one stands for no access."""
    cols, size = run * runs, ROWS * runs * run
    starts = random.permutation(ROWS * runs).astype(np.int32) * run
    starts[1] = -(1 << 20)
    columns = code.iota((0, cols))
    which = code.map("add", code.row_offsets((ROWS, runs)), code.map("unsigned_div", columns, code.word(run)))
    start = code.load(code.buffer(starts), (ROWS, cols), "i32", which, stride=0)
    offset = code.map("add", start, code.map("mod", columns, run))
    access = {"stride": 0, "run": run, "mask": code.map("lt", -1, start), "limit": limit and code.constant(limit)}

    def numbers():
        return code.buffer(random.integers(0, 2 if element == "i1" else 100, size).astype(DTYPES[element]))

    x = code.load(numbers(), (ROWS, cols), element, offset, **access)
    code.output(x)
    code.store(x, numbers(), offset, **access)
    if element == "i32":
        code.add("atomic add", x, numbers(), offset, **access)


for element in DTYPES:
    code = Code()
    for run, runs in [(16, 2), (4, 3), (2, 7)]:
        add_runs(code, element, run, runs)
    code.check()

code = Code()
for run, runs, limit in [(3, 5, None), (12, 3, None), (19, 1, None), (2, 1, None), (8, 3, 21), (4, 5, 14), (19, 1, 9)]:
    add_runs(code, "i32", run, runs, limit)
code.check()

# An offset that is computed in the same loop as its load, and a divisor that is 0 in the padding.
code = Code()
divisors = code.load(code.buffer(np.full(12, 7, np.int32)), (0, 12), "i32", code.constant(0))
quotients = code.map("unsigned_div", code.map("mul", code.iota((0, 12)), 7), divisors)
code.output(code.load(code.buffer(np.arange(12, dtype=np.float32)), (0, 12), "f32", quotients, stride=0, run=4))
offset = code.map("add", code.row_offsets((5, 12)), code.iota((0, 12)))
x = code.load(code.buffer(np.arange(60, dtype=np.float32)), (5, 12), "f32", offset, stride=0, run=4)
code.output(code.dot(x, x))
code.output(code.gather(offset, code.constant(1)))
code.check()
