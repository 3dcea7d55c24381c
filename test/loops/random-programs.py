# Random tile code, to try the choice of what is stored, and where, against orders of reads and
# writes that nobody thought of. The argument is the number of programs.
# RUN: env PYTHONPATH=%S/Inputs %python %s 8

import random
import sys

import numpy as np
from tiles import REDUCTIONS, Code


class Generator:
    def __init__(self, seed):
        self.random, self.numbers = random.Random(seed), np.random.default_rng(seed)
        self.code = Code()
        self.size = size = self.random.choice([1, 3, 8, 11, 16])
        self.shapes = [(size, size)] * 3 + [(size, 0), (0, size), (0, 0)]
        self.memory = self.code.buffer(self.numbers.integers(-3, 4, 2 * size * size + 2).astype(np.float32))
        self.values = [self.load(shape) for shape in self.shapes]

    def pick(self, shape=None):
        candidates = [x for x in self.values if shape in (None, x.shape)]
        return self.random.choice(self.random.choice([candidates, candidates[-3:]]))

    def small(self, shape=None):
        """Keeps products exact in f32."""
        return self.code.map("mod", self.pick(shape), 5.0)

    def offsets(self, shape):
        return self.code.map("add", self.code.row_offsets(shape), self.random.choice([0, 1, self.size**2]))

    def load(self, shape):
        return self.code.load(self.memory, shape, "f32", self.offsets(shape))

    def loop(self, depth):
        def body(counter, *carried):
            outside = self.values
            self.values = [*outside, self.code.map("cast", counter, element="f32"), *carried]
            self.block(self.random.randrange(6), depth + 1)
            yielded = [self.pick(x.shape) for x in carried]
            self.values = outside
            return yielded

        starts = [self.pick() for _ in range(self.random.randint(1, 3))]
        return self.code.loop(self.random.choice([0, 2, 3]), starts, body)

    def block(self, length, depth):
        code, choice, full = self.code, self.random.choice, self.shapes[0]
        makers = [
            lambda: self.load(choice(self.shapes)),
            lambda: code.map(choice(["add", "sub", "min", "max"]), self.pick(), self.pick()),
            lambda: code.map("add", self.pick(), self.small()),
            lambda: code.map("select", code.map("lt", self.pick(), self.pick()), self.pick(), self.pick()),
            lambda: code.spread(self.pick(choice(self.shapes[3:])), full),
            lambda: code.reduce(choice(["min", "max"]), self.pick(full), choice(self.shapes[3:])),
            lambda: code.reduce("sum", self.small(full), choice(self.shapes[3:])),
            lambda: code.fold_and_reduce(choice(list(REDUCTIONS)), self.small(choice(self.shapes[:5]))),
            lambda: code.dot(self.small(full), self.small(full), self.pick(full)),
            lambda: code.dot(self.small(full), self.numbers.integers(-2, 3, full), self.pick(full)),
            lambda: code.gather(
                self.pick(full), code.map("mod", code.map("cast", self.pick(), element="i32"), self.size)
            ),
        ]
        for _ in range(length):
            if depth < 2 and self.random.random() < 0.2:
                self.values += self.loop(depth)
            elif self.random.random() < 0.15:
                value = self.pick()
                code.store(value, self.memory, self.offsets(value.shape))
            else:
                self.values.append(choice(makers)())


for seed in range(int(sys.argv[1])):
    generator = Generator(seed)
    generator.block(25, 0)
    for value in generator.values[-8:]:
        generator.code.output(value)
    generator.code.check()
