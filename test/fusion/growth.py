# RUN: %python %s %t.yaml
"""Twice the steps make about twice the code, however their views and joins nest."""

import random
import subprocess
import sys
from pathlib import Path

MODEL = Path(sys.argv[1])
TRAIN = "params: {gain: {shape: [], init: 1}}\ntrain: {loss: 'mean(out ** 2)', optimizer: sgd, batch: 64}\n"
draw = random.Random(0)


def chain(shape, step, first="x * gain", last="_"):
    return lambda steps: (
        f"inputs: {{x: [batch, {shape}]}}\nblocks: {{f: {{args: [x], steps: ['{step}']}}}}\n"
        f"model: ['{first}', f: {{repeat: {steps}}}, 'out = {last}']\n{TRAIN}"
    )


def single(width, expression):
    return f"inputs: {{x: [batch, {width}]}}\nmodel: ['z = x * gain', 'out = {expression}']\n{TRAIN}"


def lines(model, *options):
    MODEL.write_text(model)
    return subprocess.check_output(["nnc", MODEL, *options], text=True).splitlines()


def ops(model, way):
    """With each launch's kernel counted anew, since kernels that are alike were compiled before they were merged."""
    if way == "function":
        return len(lines(model, "--function=infer", "--lang=glsl"))
    target, entry = way.split()
    lengths, total, kernel = {}, 0, None
    for line in lines(model, f"--target={target}", f"--entries={entry}", "--emit=tile"):
        words = line.split()
        if words[:1] == ["thread.kernel"]:
            kernel = words[1]
        elif words[:1] == ["thread.program"]:
            kernel = words[1] if words[1] == f'"{entry}"' else None
        elif words[:1] == ["thread.launch"] and kernel:
            total += lengths[words[1]]
        lengths[kernel] = lengths.get(kernel, 0) + 1
    return total


TURN = "reshape(transpose(x), [batch, 6, 10])"
ROLL = "concat([x[:, 7:], x[:, :7]])"
CHAINS = {
    "turns": chain("6, 10", TURN),
    "sums of turns": chain("6, 10", f"x + {TURN}"),
    "sums of turns after a layer": chain("6, 10", f"x + {TURN}", first="linear(x * gain, 10)"),
    "the batch last": chain(
        "6, 10",
        "x + reshape(transpose(x, 0, 1), [6, 10, batch])",
        first="permute(x * gain, [1, 2, 0])",
        last="permute(_, [2, 0, 1])",
    ),
    "flips": chain("6, 10", "tanh(x) * flip(x, 1) + flip(sin(x), 2)"),
    "rolls": chain(60, ROLL),
    "rolls after a layer": chain(60, ROLL, first="linear(x * gain, 60)"),
    "shifted sums": chain(600, "x + pad(tanh(x)[:, 1:], [[0, 1]])"),
    "gathers": chain(20, f"x + x[:, {draw.sample(range(20), 20)}]"),
    "dense layers": chain(8, "concat([x, tanh(linear(x, 4))])"),
    "dense convolutions": chain("4, 8, 8", "concat([x, conv2d(relu(x), 4, 3, padding=1)], 1)"),
    "many parts": lambda n: single(n, f"stack([{', '.join(f'tanh(z[:, {i}] * {i + 2})' for i in range(n))}])"),
}
for name, model in CHAINS.items():
    for way in ("cpu infer", "cpu grad", "function"):
        short, long = (ops(model(steps), way) for steps in (20, 40))
        assert long < 3 * short, (name, way, short, long)

# No element of a long join chooses among all its parts.
code = "\n".join(lines(CHAINS["many parts"](400), "--target=cpu", "--entries=infer", "--emit=tile"))
choices = [piece.count("tile.map select") for piece in code.split("tile.store")]
assert sum(choices) >= 399 and max(choices) <= 128, choices

# Only `init` has code for the elements of a list.
for expression in ("z[:, {}]", "z[:, :1] * {}"):
    for way in ("cpu infer", "cuda infer"):
        short, long = (ops(single(9, expression.format(draw.choices(range(9), k=n))), way) for n in (2048, 8192))
        assert long < 1.2 * short, (expression, way, short, long)
