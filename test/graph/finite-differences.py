# RUN: env PYTHONPATH=%S/../interpreter/Inputs %python %s
"""Checks every gradient rule, and the gradient of every rule, against central differences."""

import itertools
import math

import numpy as np
from interpret import interpret

BATCH, STEP = 3, 1e-6
rng = np.random.default_rng(0)


def type_of(shape, element="f32"):
    return "tensor<" + "".join(f"{size}x" for size in shape) + element + ">"


def random(shape, low=-1.0, high=1.0):
    return np.asarray(rng.uniform(low, high, [BATCH if size == "?" else size for size in shape]))


class Module:
    """An entry `forward` with many independent cases. A value is its name and its shape."""

    def __init__(self):
        self.globals, self.body, self.inputs, self.integers, self.cases = [], [], {}, {}, []

    def op(self, text, shape, element="f32", after=""):
        name = f"%{len(self.body)}"
        self.body.append(f"{name} = nn.{text} {type_of(shape, element)} {after}")
        return name, shape

    def input(self, shape, low=-1.0, high=1.0):
        name = f"x{len(self.inputs)}"
        self.globals.append(f'nn.global @{name} input "{name}" {{differentiable}} : {type_of(shape)}')
        self.inputs[name] = random(shape, low, high)
        return *self.op(f"read @{name} :", shape), name

    def indices(self, shape, rows):
        """Some are repeated. With two axes or more, the first two are out of range."""
        name = f"i{len(self.integers)}"
        self.globals.append(f'nn.global @{name} input "{name}" : {type_of(shape, "i32")}')
        self.integers[name] = random(shape, 0, rows).astype(np.int32)
        if len(shape) > 1:
            self.integers[name].flat[:2] = -1, rows
        return self.op(f"read @{name} :", shape, "i32")

    def map(self, kind, *xs, element="f32"):
        types = [type_of(x[1], "i1" if kind == "select" and i == 0 else "f32") for i, x in enumerate(xs)]
        return self.op(f"map {kind} {', '.join(x[0] for x in xs)} : ({', '.join(types)}) ->", xs[0][1], element)

    def unary(self, op, x, settings, shape):
        return self.op(f"{op} {x[0]} {settings} : {type_of(x[1])} ->", shape)

    def spread(self, number, shape):
        return self.unary("broadcast", number, "axes []", shape)

    def total(self, x):
        return self.unary("reduce sum", x, f"axes {list(range(len(x[1])))}", [])

    def constant(self, number):
        return self.op(f"constant dense<{number:e}> :", [])

    def case(self, title, y, *xs):
        """Checks sin(y), so that linear ops have a second derivative too, and then its gradients."""
        y = self.map("sin", y)
        self.output(title, y, xs)
        seed = self.spread(self.constant(1), y[1])
        for x in xs:
            types = ", ".join(type_of(value[1]) for value in (y, seed, x))
            slope = self.op(f"grad ({y[0]}) seeds ({seed[0]}) for ({x[0]}) : ({types}) ->", x[1])
            self.output(f"gradient of {title}", slope, xs)

    def output(self, title, y, xs):
        name = f"y{len(self.cases)}"
        self.globals.append(f'nn.global @{name} output "{name}" : {type_of(y[1])}')
        self.body.append(f"nn.write @{name}, {y[0]} : {type_of(y[1])}")
        self.cases.append((title, name, y[1], [x[2] for x in xs]))

    def run(self, entry, inputs):
        text = "\n".join([*self.globals, 'nn.entry @forward "forward" {', *self.body, "}"])
        return interpret(text, entry, inputs=inputs | self.integers, suffix=".mlir")


def add_maps(m):
    anywhere = "neg abs sign relu floor ceil round exp exp2 expm1 sin cos sin_pi cos_pi tan tanh erf sigmoid softplus"
    for shape in (["?", 4], []):
        for kinds, low in ((anywhere, -1.0), ("sqrt rsqrt log log2 log1p", 0.3)):
            for kind in kinds.split():
                x = m.input(shape, low)
                m.case(kind, m.map(kind, x), x)
        for kind in ["add", "sub", "mul", "min", "max", "floor_div", "mod", "div", "pow", "atan2"]:
            a, b = m.input(shape, 0.3, 2.0), m.input(shape, 0.3, 2.0)
            m.case(kind, m.map(kind, a, b), a, b)
            a = m.input(shape, 0.3, 2.0)
            if kind not in ("floor_div", "mod"):
                m.case(f"{kind} of one value", m.map(kind, a, a), a)
        a, b = m.input(shape), m.input(shape)
        m.case("select", m.map("select", m.map("lt", a, b, element="i1"), a, b), a, b)


def add_views_and_reductions(m):
    for op, shape, settings, result in [
        *((f"reduce {kind}", ["?", 2, 4], "axes [0, 2]", [2]) for kind in ("sum", "max", "min")),
        *((f"reduce {kind}", ["?", 2], "axes [0, 1]", []) for kind in ("sum", "max", "min")),
        *((f"reduce {kind}", ["?", 2, 3, 4], "axes [1, 3] {first_wins}", ["?", 3]) for kind in ("max", "min")),
        ("broadcast", [2], "axes [1]", ["?", 2, 4]),
        ("broadcast", [], "axes []", ["?", 2]),
        ("reshape", ["?", 6], "", ["?", 2, 3]),
        ("reshape", [1], "", []),
        ("permute", ["?", 2, 4], "axes [1, 2, 0]", [2, 4, "?"]),
        *(
            ("slice", ["?", 9, 2], f"axis 1 start {start} step {step}", ["?", count, 2])
            for start, step, count in ((2, 1, 3), (1, 3, 3), (8, -1, 9), (7, -2, 3), (4, -3, 1), (0, 4, 3))
        ),
    ]:
        x = m.input(shape)
        m.case(f"{op} {settings}", m.unary(op, x, settings, result), x)
    a, b = m.input(["?", 2]), m.input(["?", 3])
    types = ", ".join(type_of(x[1]) for x in (a, b, a))
    m.case("concat", m.op(f"concat {a[0]}, {b[0]}, {a[0]} axis 1 : ({types}) ->", ["?", 7]), a, b)


def add_shifts(m):
    for stride, dilation, offset, spacing in itertools.product((1, 2), (-1, 2), (-2, 1), (1, 3)):
        x = m.input(["?", 7, 3])
        settings = f"axis 1 tap 2 stride {stride} dilation {dilation} offset {offset} spacing {spacing}"
        m.case(f"shift {settings}", m.unary("shift", x, settings + " {fill = 0.5}", ["?", 5, 3]), x)


def add_gathers_and_scatters(m):
    for table, at, groups in [
        ([4, 2], ["?", 3], 0),
        ([4], [], 0),
        ([4, "?"], [2, 3], 0),
        (["?", 4, 2], ["?", 5], 1),
        (["?", 2, 4], ["?", 2], 2),
    ]:
        picked = at + table[groups + 1 :]
        i, j = (m.indices(at, table[groups]) for _ in range(2))
        indices, settings = type_of(at, "i32"), f"{{groups = {groups}}}"
        x = m.input(table)
        text = f"gather {x[0]}[{i[0]}] {settings} : ({type_of(table)}, {indices}) ->"
        m.case(f"gather {table} {at}", m.op(text, picked), x)

        x, u, v = m.input(table), m.input(picked), m.input(picked)
        types = f"({type_of(picked)}, {type_of(picked)}) ({indices}, {indices})"
        text = f"scatter {x[0]} plus ({u[0]}, {v[0]}) at ({i[0]}, {j[0]}) {settings} :"
        m.case(f"scatter {table} {at}", m.op(text, table, after=types), x, u, v)


def add_contracts(m):
    sizes = {"b": "?", "g": 2, "i": 2, "j": 4, "k": 5, "l": 2}
    layouts = [("bk", "jk"), ("bk", "kj"), ("kb", "jk"), ("bi", "bj"), ("bk", "k"), ("k", "k"), ("b", "j")]
    layouts += [("gbk", "gkj"), ("gkb", "gjk"), ("bkl", "ljk"), ("kbl", "ilkj"), ("bik", "jkl")]
    for left, right in layouts:
        groups = int(left[0] == "g")
        summed = [axis for axis in left[groups:] if axis in right]
        result = [sizes[axis] for axis in left + right[groups:] if axis not in summed]
        a, b = (m.input([sizes[axis] for axis in axes]) for axes in (left, right))
        operands = f"{a[0]} {[left.index(s) for s in summed]}, {b[0]} {[right.index(s) for s in summed]}"
        text = f"contract {operands} {{groups = {groups}}} : {type_of(a[1])}, {type_of(b[1])} ->"
        m.case(f"contract {left} {right}", m.op(text, result), a, b)


def add_meeting_factors(m):
    """Sums with different weights, zero among them, that share a tensor."""
    for first, second in itertools.product((0.0, -0.5, 0.01), repeat=2):
        x, u, v = m.input(["?", 4]), m.input([]), m.input([])
        m.inputs[u[2]], m.inputs[v[2]] = np.asarray(first), np.asarray(second)
        h = m.map("tanh", x)
        terms = m.map("mul", m.total(m.map("exp", h)), u), m.map("mul", m.total(m.map("mul", h, h)), v)
        m.case(f"weights {first} and {second}", m.map("add", *terms), x, u, v)
    x = m.input(["?", 4], 0.3)
    h = m.map("exp", x)
    m.case("division by a sum", m.map("div", h, m.spread(m.total(h), h[1])), x)


m = Module()
for add in (
    add_maps,
    add_views_and_reductions,
    add_shifts,
    add_gathers_and_scatters,
    add_contracts,
    add_meeting_factors,
):
    add(m)

cotangents = {f"{name}.grad": random(shape) for _, name, shape, _ in m.cases}
gradients = m.run("backward", m.inputs | cotangents)
direction = {name: random(x.shape) for name, x in m.inputs.items()}
ahead, behind = (
    m.run("forward", {name: np.asarray(x + sign * STEP * direction[name]) for name, x in m.inputs.items()})
    for sign in (1, -1)
)

wrong = []
for inputs, cases in itertools.groupby(m.cases, key=lambda case: case[3]):
    cases = list(cases)
    want = sum(np.sum((ahead[y] - behind[y]) * cotangents[f"{y}.grad"]) for _, y, _, _ in cases) / (2 * STEP)
    got = sum(np.sum(gradients[f"{x}.grad"] * direction[x]) for x in inputs)
    if not math.isclose(got, want, rel_tol=1e-6, abs_tol=1e-7):
        wrong.append(f"{cases[0][0]}: {got} by its rule, {want} by differences")
assert not wrong, "\n".join(wrong)

# Differences cannot judge a tie.
m = Module()
x = m.input([2, 2, 2])
m.output("ties", m.unary("reduce max", x, "axes [0, 2] {first_wins}", [2]), [x])
tied = np.array([[[0.0, 1], [5, 5]], [[1, 1], [5, 5]]])
slopes = m.run("backward", {"x0": tied, "y0.grad": np.array([2.0, 3])})["x0.grad"]
assert slopes.tolist() == [[[0, 2], [3, 0]], [[0, 0], [0, 0]]], slopes
