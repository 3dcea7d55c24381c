"""Writes tile code, and beside it what the code means in NumPy."""

import os
from dataclasses import dataclass

import numpy as np
from objects import Kernel

LANES = {"avx512": 16, "avx2": 8, "baseline": 4}
VARIANTS = {f"cpu:{name}": LANES[name] for name in os.environ["CPU_VARIANTS"].split()}
DTYPES = {"f32": np.float32, "f16": np.float16, "i32": np.int32, "i8": np.uint8, "i1": np.bool_}
MAPS = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "min": np.minimum,
    "max": np.maximum,
    "mod": np.mod,
    "unsigned_div": np.floor_divide,
    "lt": np.less,
    "select": np.where,
    "cast": lambda x: x,
}
REDUCTIONS = {"sum": np.sum, "max": np.max, "min": np.min}


@dataclass(frozen=True)
class Value:
    name: str
    shape: tuple  # 0 on an axis along which it does not vary
    element: str

    @property
    def type(self):
        if self.shape == (0, 0):
            return self.element
        return f"!tile.tile<{self.shape[0] or '*'}, {self.shape[1] or '*'}, {self.element}>"

    def fit(self, data):
        return np.broadcast_to(data, [size or 1 for size in self.shape]).astype(DTYPES[self.element])


def names(values):
    return ", ".join(value.name for value in values)


def types(values):
    return ", ".join(value.type for value in values)


class Code:
    def __init__(self):
        self.lines, self.steps, self.buffers, self.words = [], [], [], []
        self.count = 0
        self.state = {}

    def buffer(self, data):
        self.buffers.append(data)
        return len(self.buffers) - 1

    def fresh(self, shape, element):
        self.count += 1
        return Value(f"%v{self.count}", shape, element)

    def define(self, shape, element, text, meaning, *operands):
        """`text` ends where the result's type goes."""
        result = self.fresh(shape, element)
        self.lines.append(f"{result.name} = {text} {result.type}")
        self.steps.append(lambda: self.state.update({result: result.fit(meaning(*map(self.state.get, operands)))}))
        return result

    def constant(self, number):
        element = "f32" if isinstance(number, float) else "i32"
        return self.define((0, 0), element, f"arith.constant {number} :", lambda: number)

    def word(self, number):
        word = self.fresh((0, 0), "i32")
        self.lines.append(f"{word.name} = thread.launch_constant {len(self.words)}")
        self.words.append(number)
        self.steps.append(lambda: self.state.update({word: word.fit(number)}))
        return word

    def iota(self, shape):
        return self.define(shape, "i32", "tile.iota :", lambda: np.arange(max(shape)).reshape([s or 1 for s in shape]))

    def map(self, kind, *operands, element=None):
        operands = [x if isinstance(x, Value) else self.constant(x) for x in operands]
        shape = tuple(max(x.shape[axis] for x in operands) for axis in (0, 1))
        element = element or ("i1" if kind == "lt" else operands[-1].element)
        text = f"tile.map {kind} {names(operands)} : ({types(operands)}) ->"
        return self.define(shape, element, text, MAPS[kind], *operands)

    def spread(self, x, shape):
        return self.define(shape, x.element, f"tile.broadcast {x.name} : {x.type} ->", lambda data: data, x)

    def reduce(self, kind, x, shape):
        axes = tuple(axis for axis in (0, 1) if not shape[axis])
        text = f"tile.reduce {kind} {x.name} : ({x.type}) ->"
        return self.define(shape, x.element, text, lambda data: REDUCTIONS[kind](data, axes, keepdims=True), x)

    def fold_and_reduce(self, kind, x):
        folded = f"!tile.tile<*, LANES, {x.element}>"
        partial = self.fresh((0, 0), x.element).name
        self.lines.append(f"{partial} = tile.fold {kind} {x.name} : ({x.type}) -> {folded}")
        return self.define((0, 0), x.element, f"tile.reduce {kind} {partial} : ({folded}) ->", REDUCTIONS[kind], x)

    def gather(self, x, columns):
        shape = (max(x.shape[0], columns.shape[0]), columns.shape[1])
        text = f"tile.gather {x.name}[{columns.name}] : ({types([x, columns])}) ->"
        return self.define(shape, x.element, text, lambda data, at: np.take_along_axis(data, at, 1), x, columns)

    def dot(self, a, b, total=None, transpose_a=True):
        """`b` is a tile, or a NumPy matrix; then `a` is not transposed."""
        plus = [total] if total else []
        if isinstance(b, Value) and not transpose_a:
            name, kind, flag, shape = b.name, b.type, "", (a.shape[0], b.shape[1])
            meaning, operands = lambda x, y, start=0: x @ y + start, [a, b, *plus]
        elif isinstance(b, Value):
            name, kind, flag, shape = b.name, b.type, "{transpose_a}", (a.shape[1], b.shape[1])
            meaning, operands = lambda x, y, start=0: x.T @ y + start, [a, b, *plus]
        else:
            depth, cols = b.shape
            stride = -(-cols // 16) * 16
            packed = np.pad(b, [(1, 0), (0, stride - cols)]).astype(np.float32).ravel()
            kind = f"!tile.matrix<{depth}, {cols}, f32, panel = {stride}, row_stride = {stride}, panel_stride = 0>"
            name, flag, shape = self.fresh((0, 0), "f32").name, "", (a.shape[0], cols)
            offset = self.constant(stride)
            self.lines.append(f"{name} = tile.window %b{self.buffer(packed)}[{offset.name}] : {kind}")
            meaning, operands = lambda x, start=0: x @ b + start, [a, *plus]
        text = f"tile.dot {a.name}, {name} {f'plus {total.name}' if total else ''} {flag}"
        signature = ", ".join([a.type, kind] + [x.type for x in plus])
        return self.define(shape, "f32", f"{text} : ({signature}) ->", meaning, *operands)

    def access(self, buffer, shape, offset, stride=1, mask=None, limit=None, alignment=1, run=1):
        """The text of an access, and a function that gives its indices and where it is done."""
        text = f"%b{buffer}[{offset.name} : {offset.type}] stride {stride}"
        text += f" if {mask.name} : {mask.type}" if mask else ""
        text += f" limit {limit.name}" if limit else ""

        def places():
            columns = np.zeros([size or 1 for size in shape], int) + np.arange(shape[1] or 1)
            done = (columns < self.state.get(limit, np.inf)) & self.state.get(mask, True)
            return (self.state[offset] + columns * stride)[done], done

        return f"{text} {{alignment = {alignment}, run = {run}}}", places

    def load(self, buffer, shape, element, offset, *args, **access):
        text, places = self.access(buffer, shape, offset, *args, **access)

        def meaning():
            indices, done = places()
            data = np.zeros(done.shape)
            data[done] = self.state[buffer][indices]
            return data

        return self.define(shape, element, f"tile.load {text} ->", meaning)

    def store(self, x, buffer, offset, *args, **access):
        text, places = self.access(buffer, x.shape, offset, *args, **access)
        self.lines.append(f"tile.store {x.name} : {x.type}, {text}")

        def step():
            indices, done = places()
            self.state[buffer][indices] = self.state[x][done]

        self.steps.append(step)

    def add(self, op, x, buffer, offset, **access):
        """`op` is `atomic add` or `accumulate`."""
        text, places = self.access(buffer, x.shape, offset, **access)
        self.lines.append(f"tile.{op} {x.name} : {x.type}, {text}")

        def step():
            indices, done = places()
            np.add.at(self.state[buffer], indices, self.state[x][done])

        self.steps.append(step)

    def row_offsets(self, shape):
        return self.map("mul", self.iota((shape[0], 0)), shape[1] or 1) if shape[0] else self.constant(0)

    def input(self, data, shape):
        return self.load(self.buffer(data.astype(np.float32).ravel()), shape, "f32", self.row_offsets(shape))

    def output(self, x):
        empty = x.fit(99).ravel()
        self.store(x, self.buffer(empty), self.row_offsets(x.shape))

    def loop(self, turns, starts, body):
        bounds = [self.constant(number).name for number in (0, turns, 1)]
        counter = self.fresh((0, 0), "i32")
        carried, results = ([self.fresh(x.shape, x.element) for x in starts] for _ in range(2))
        arguments = ", ".join(f"{inside.name} = {start.name}" for inside, start in zip(carried, starts))
        self.lines.append(
            f"{names(results)} = scf.for {counter.name} = {bounds[0]} to {bounds[1]} step {bounds[2]}"
            f" iter_args({arguments}) -> ({types(starts)}) : i32 {{"
        )
        outer, self.steps = self.steps, []
        yielded = body(counter, *carried)
        self.lines += [f"scf.yield {names(yielded)} : {types(yielded)}", "}"]
        inner, self.steps = self.steps, outer

        def run():
            values = [self.state[x] for x in starts]
            for turn in range(turns):
                self.state.update(zip([counter, *carried], [counter.fit(turn), *values]))
                for step in inner:
                    step()
                values = [self.state[x] for x in yielded]
            self.state.update(zip(results, values))

        self.steps.append(run)
        return results

    def check(self):
        """Every buffer must end exactly as NumPy leaves it, so tests use small whole numbers."""
        self.state = {number: data.copy() for number, data in enumerate(self.buffers)}
        for step in self.steps:
            step()
        for variant, lanes in VARIANTS.items():
            body = "\n".join(self.lines).replace("LANES", str(lanes))
            for number, got in enumerate(Kernel(variant, body, len(self.buffers))(*self.buffers, words=self.words)):
                np.testing.assert_array_equal(got, self.state[number], f"%b{number} on {variant} of\n{body}")
