# Loads and stores touch what they name and nothing else, whatever the type and the shape.
# RUN: env PYTHONPATH=%S/Inputs %python %s

import numpy as np
from objects import Kernel
from tiles import DTYPES, VARIANTS, Code


def check_accesses(element):
    code = Code()

    def numbers(count):
        return code.buffer((np.arange(count) * 7 % (2 if element == "i1" else 11)).astype(DTYPES[element]))

    def copy(count, shape, offset, **access):
        code.store(
            code.load(numbers(count), shape, element, offset, **access),
            code.buffer(np.ones(count, DTYPES[element])),
            offset,
            **access,
        )

    rows, zero = code.iota((9, 0)), code.constant(0)
    valid = code.map("lt", rows, 5)
    copy(5 * 19, (9, 19), code.map("mul", rows, 19), mask=valid)
    copy(5 * 16, (9, 16), code.map("mul", rows, 16), mask=valid)
    copy(9 * 3, (9, 3), rows, stride=9)
    copy(5, (9, 0), rows, mask=valid)
    copy(1, (0, 0), zero)
    copy(1, (0, 0), code.constant(1 << 20), mask=code.map("lt", zero, zero))
    copy(21, (1, 64), zero, limit=code.constant(21))
    copy(24, (0, 64), zero, limit=code.constant(24), alignment=8)

    anywhere = code.map("add", code.map("mul", code.iota((0, 11)), 9), rows)
    copy(50, (9, 11), anywhere, stride=0, mask=code.map("lt", anywhere, 50))
    code.output(code.load(numbers(21), (1, 64), element, zero, limit=code.constant(21)))
    code.output(code.load(numbers(9), (9, 11), element, rows, stride=0))
    code.check()


for element in DTYPES:
    check_accesses(element)

# Adds of every shape, many to one word. A load from before them sees none.
for op, element, large in ("atomic add", "i32", 2**31 - 1), ("accumulate", "f32", 2.0**20):
    code = Code()
    table = code.buffer(np.arange(40, dtype=DTYPES[element]))
    before = code.load(table, (0, 40), element, code.constant(0))
    rows, columns = code.iota((9, 0)), code.iota((0, 11))
    numbers = code.map("sub", code.map("mul", rows, 100), columns)
    terms, row_terms = (x if element == "i32" else code.map("cast", x, element=element) for x in (numbers, rows))
    code.add(op, terms, table, rows, mask=code.map("lt", rows, 5), limit=code.constant(10))
    code.add(op, terms, table, rows, stride=3)
    code.add(op, terms, table, code.map("mod", numbers, 7), stride=0, mask=code.map("lt", numbers, 504))
    code.add(op, terms, table, code.word(39), stride=0)
    code.add(op, row_terms, table, code.constant(38))
    code.add(op, code.constant(large), table, code.constant(37))
    code.output(before)
    code.check()

# Vectors are divided in f64, which must be exact for every word.
words = np.array([0, 1, 2, 3, 7, 2**16 + 1, 2**24 + 1, 2**31 - 1, 2**31, 2**31 + 1, 2**32 - 2, 2**32 - 1], np.uint32)
x, y = (axis.ravel() for axis in np.meshgrid(words, words[1:]))
tile = f"!tile.tile<*, {x.size}, i32>"
for kind, expected in ("unsigned_div", x // y), ("unsigned_rem", x % y):
    body = f"""
      %zero = arith.constant 0 : i32
      %x = tile.load %b0[%zero : i32] stride 1 -> {tile}
      %y = tile.load %b1[%zero : i32] stride 1 -> {tile}
      %z = tile.map {kind} %x, %y : ({tile}, {tile}) -> {tile}
      tile.store %z : {tile}, %b0[%zero : i32] stride 1"""
    for variant in VARIANTS:
        np.testing.assert_array_equal(Kernel(variant, body, 2)(x, y)[0], expected)

# The padding of a divisor is 0.
code = Code()
divisors = code.load(code.buffer(np.arange(1, 4, dtype=np.int32)), (0, 3), "i32", code.constant(0))
code.output(code.map("unsigned_div", 100, divisors))
code.check()
