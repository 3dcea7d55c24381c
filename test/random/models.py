"""The model that a seed stands for, and what to run it on."""

import contextlib
import json
import re
from dataclasses import dataclass

from graph import BATCH, Dice, Graph, Unfit, listed, require, suits_host
from sizes import TUNED, Size
from steps import KINDS

MOST_STEPS = 8
LAYER = r"\blinear\(|conv|(?<!instance)_norm|embedding|hash_grid|lstm|gru"
PRECISIONS = {"f32": 5, "f16": 3, "bf16": 1, "tf32": 1}
OPTIMIZERS = [
    "sgd: {lr: 0.05}",
    "sgd: {lr: 0.05 / (1 + step), momentum: 0.9, nesterov: true, weight_decay: 0.1}",
    "adam: {lr: 0.02, eps: 1e-3}",
    "adamw: {lr: 0.02, eps: 1e-3, sparse: true}",
    "rmsprop: {lr: 0.005, eps: 1e-3}",
]
SETTINGS = {"ema": 0.75, "accumulate": 2, "clamp": "{'*': [-1.5, 1 + step]}", "lr_scale": "{'*': 1 / (2 + step)}"}


@dataclass
class Model:
    graph: Graph
    text: str
    precision: str
    parts: list
    # The rows in a step of training, which need not divide all rows.
    batch: int
    workgroups: int
    # The powers of ten that inputs are scaled by, up and down.
    decades: int


def run_time_shapes(dice, n, m):
    return {(BATCH, n, dice.size()): 5, (BATCH, dice.size(), n): 2, (BATCH, dice.size(), n, m): 6, (BATCH, n): 1}


def start(dice, is_large):
    """A graph of one input."""
    small = [dice.between(1, 12) for _ in range(3)]
    shapes = {
        (BATCH, dice.size()): 14,
        (BATCH, dice.size(), dice.size()): 14,
        (BATCH, dice.size(), *small[:2]): 16,
        (BATCH, dice.between(1, 3), *small): 1,
        (BATCH,): 1,
        (dice.size(), dice.size()): 1,
        tuple(small): 1,
    }
    large = {
        (BATCH, dice.between(129, 160), dice.pick([4, 6, 8, 16])): 3,
        (BATCH, dice.between(257, 600)): 2,
        (BATCH, dice.size()): 1,
        (BATCH, dice.size(), dice.between(9, 20), dice.between(9, 20)): 2,
    }
    room, shape = (5, dice.weighted(large)) if is_large else (1, dice.weighted(shapes))
    sizes = ()
    if not is_large and dice.chance(0.25):
        sizes = Size.named("n", dice, 4, dice.pick([12, 40, 140])), Size.named("m", dice, 4, 12)
        shape = dice.weighted(run_time_shapes(dice, *sizes))
        sizes = tuple(size for size in sizes if size in shape)
    most_rows = room * min(6000 // Graph(rows=1).count(shape), dice.pick([12, 40, 150, 400]))
    if is_large and len(shape) == 3:
        most_rows = 3  # Leaves room for attention.
    require(most_rows >= 3)
    g = Graph(1 if dice.chance(0.04) else dice.between(most_rows // 3 + 1, most_rows), room, dice, sizes=sizes)
    type = dice.weighted({"f32": 14, "f16": 1, "u8": 2, "i32": 1})
    x = g.input(shape, type, {"u8": (0, 255), "i32": (-200, 200)}.get(type))
    if type == "f32":
        g.values.append(x)
    else:
        g.add(f"{x} / {1.5 if type == 'f16' else 128}", shape)
    return g


def extended(g, dice, position, grow):
    """A copy of `g` to which `grow` has added, after as many tries as that takes."""
    while True:
        attempt = g.copy()
        attempt.dice, attempt.position = dice, position
        with contextlib.suppress(Unfit):
            grow(attempt)
            return attempt


def add_step(g):
    x = g.values[-1] if g.dice.chance(0.85) else g.dice.pick(g.values)
    g.dice.weighted(KINDS)(g, x)


def loss_of(g, x):
    name = g.dice.weighted({"mse": 5, "cross_entropy": 3, "sum": 2, "mean": 2, "l1": 1, "huber": 1, "bce": 2})
    if name == "sum":
        return f"sum(sin({x})) / {g.count(x.shape)}"
    if name == "mean":
        return f"mean(cos({x} + 1))"
    if name == "cross_entropy":
        (classes,) = x.last(1)
        if g.dice.chance(0.2):
            labels = f"softmax({g.input(x.shape, grad=False)})"
        else:
            labels = g.input(x.shape[:-1], "i32", (-1 if g.rows > 20 and x.shape[0] == BATCH else 0, classes - 1))
        weight = f", weight=1 + arange({classes}) % 3" * g.dice.chance(0.2)
        return f"cross_entropy({x}, {labels}, {g.dice.pick([0, 0, 0.1])}{weight})"
    target = g.input(x.shape, bounds=(0, 1), grad=False)
    if name == "bce":
        return g.dice.pick([f"bce(sigmoid(2 * tanh({x})), {target})", f"bce_with_logits({x}, {target})"])
    return f"{name}({x}, {target})"


def add_outputs(g):
    """Makes every value count, through outputs and a loss that are the last steps."""
    for x in g.leaves():
        if x.name in g.inputs:
            g.add(f"tanh({x})", x.shape, x)
        elif not suits_host(x.shape):
            axes = sorted(range(x.rank), key=lambda axis: x.shape[axis] != BATCH)
            g.add(f"permute({x}, {axes})", [x.shape[axis] for axis in axes], x)
    if not g.params and not any(re.search(LAYER, step) for step in g.steps.values()):
        x = g.leaves()[-1]
        g.add(f"{x} * {g.param([])}", x.shape, x)
    g.steps["total"] = " + ".join(loss_of(g, x) for x in g.leaves())


def text_of(g, precision, train):
    lines = [f"precision: {precision}", *["sizes:"] * bool(g.sizes)]
    lines += [*(f"  {size}: {size.values[TUNED]}" for size in g.sizes), "inputs:"]
    for name, x in g.inputs.items():
        lines.append(f"  {name}: {{shape: {listed(x.shape)}, type: {x.type}{', grad: true' * x.grad}}}")
    lines += ["params:"] * bool(g.params)
    lines += [f"  {name}: {{shape: {listed(shape)}, init: 1}}" for name, shape in g.params.items()]
    lines += [f"blocks: {json.dumps(g.blocks)}"] * bool(g.blocks)
    lines += ["model:", *(f"  - {json.dumps(f'{name} = {step}')}" for name, step in g.steps.items())]
    lines += [f"outputs: [{', '.join(x.name for x in g.leaves())}]", "train:"]
    return "\n".join([*lines, *(f"  {key}: {value}" for key, value in train.items()), ""])


def positions_of(seed):
    """Those of the seed's random steps."""
    return range(1, Dice(seed, "length").between(2, MOST_STEPS) + 1)


def make_model(seed, dropped=()):
    """Each step has dice of its own, so that it is much the same when others are dropped."""
    dice, g = Dice(seed, "input"), None
    while not g:
        with contextlib.suppress(Unfit):
            g = start(dice, is_large=Dice(seed, "room").chance(0.1))
    for position in positions_of(seed):
        if position not in dropped:
            g = extended(g, Dice(seed, position), position, add_step)
    g = extended(g, Dice(seed, "loss"), MOST_STEPS + 1, add_outputs)

    dice = Dice(seed, "settings")
    precision = dice.weighted(PRECISIONS)
    train = {"loss": "total", "optimizer": f"{{{dice.pick(OPTIMIZERS)}}}"}
    train["batch"] = dice.pick([g.rows, 1, 32, 128, 1000, 4096, 65536, 1 << 20])
    if dice.chance(0.15):
        train["clip_norm"] = 0.1
    for key, value in SETTINGS.items():
        if dice.chance(0.1):
            train[key] = value
    parts = dice.weighted({("grad",): 10, ("train",): 4, ("infer", "grad"): 2, ("backward",): 2, ("infer",): 2})
    batch = dice.pick([g.rows, g.rows - g.rows // 3])
    workgroups = dice.pick([0, 0, 1, 2, 3, 7])
    # Larger values would overflow f16, and rightly be refused.
    decades = dice.chance(0.15) * (1 if precision == "f16" else 4)
    # Steps in proportion to such gradients would diverge, and rightly be stopped.
    if decades and parts == ("train",) and "sgd" in str(train["optimizer"]):
        parts = ("grad",)
    return Model(g, text_of(g, precision, train), precision, list(parts), batch, workgroups, decades)
