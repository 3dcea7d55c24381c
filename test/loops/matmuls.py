# Products of ragged sizes, whose padding holds something other than zero.
# RUN: env PYTHONPATH=%S/Inputs %python %s

import numpy as np
from tiles import Code

random = np.random.default_rng(0)
code = Code()
for rows, depth, cols in [(1, 1, 1), (16, 2, 1), (13, 7, 35), (32, 64, 64), (5, 3, 128)]:

    def tile(*shape):
        return code.map("add", code.input(random.integers(-3, 4, shape), shape), 1.0)

    code.output(code.dot(tile(rows, depth), random.integers(-3, 4, (depth, cols))))
    code.output(code.dot(tile(depth, rows), tile(depth, cols), tile(rows, cols)))
    code.output(code.dot(tile(rows, depth), tile(depth, cols), transpose_a=False))

# A sum that is also a factor cannot be overwritten.
square = code.input(random.integers(-3, 4, (20, 20)), (20, 20))
code.output(code.dot(square, square, square))
code.output(code.dot(square, square, square, transpose_a=False))
code.check()
