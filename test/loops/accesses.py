# Loads and stores touch what they name and nothing else, whatever the type and the shape.
# RUN: env PYTHONPATH=%S/Inputs %python %s

import numpy as np
from tiles import DTYPES, Code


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

# Atomic adds of every shape, many to one word. A load from before them sees none.
code = Code()
table = code.buffer(np.arange(40, dtype=np.int32))
before = code.load(table, (0, 40), "i32", code.constant(0))
rows, columns = code.iota((9, 0)), code.iota((0, 11))
terms = code.map("sub", code.map("mul", rows, 100), columns)
code.atomic_add(terms, table, rows, mask=code.map("lt", rows, 5), limit=code.constant(10))
code.atomic_add(terms, table, rows, stride=3)
code.atomic_add(terms, table, code.map("mod", terms, 7), stride=0, mask=code.map("lt", terms, 504))
code.atomic_add(terms, table, code.word(39), stride=0)
code.atomic_add(rows, table, code.constant(38))
code.atomic_add(code.constant(2**31 - 1), table, code.constant(37))
code.output(before)
code.check()

# The padding of a divisor is 0.
code = Code()
divisors = code.load(code.buffer(np.arange(1, 4, dtype=np.int32)), (0, 3), "i32", code.constant(0))
code.output(code.map("unsigned_div", 100, divisors))
code.check()
