# RUN: env PYTHONPATH=%S/../interpreter/Inputs %python %s
"""A model whose batch axis is merged computes what it does with the batch's size written out."""

import re

import numpy as np
from interpret import interpret

rng = np.random.default_rng(0)

INPUTS = """
inputs:
  x: {shape: [batch, 2, 3, 4], grad: true}
  i: {shape: [batch, 2, 3], type: i32}
"""


def check(*steps, loss="sum(sin(y))"):
    """The steps make `y` from `rows` and `labels`, which have six rows for each of the batch."""
    steps = ["rows = reshape(x, [-1, 4])", "labels = flatten(i, 0)", *steps]
    model = INPUTS + f"model: {steps}\noutputs: [x]\ntrain: {{loss: '{loss}', optimizer: sgd}}\n"
    inputs = {"x": rng.uniform(size=(5, 2, 3, 4)).astype("<f4"), "i": rng.integers(0, 4, (5, 2, 3), "<i4")}
    merged = interpret(model, "grad", inputs=inputs)
    static = interpret(re.sub(r"\bbatch\b", "5", model), "grad", inputs=inputs)
    assert merged.keys() == static.keys() and np.abs(merged["x.grad"]).max() > 1e-4, steps
    for name, want in static.items():
        np.testing.assert_allclose(merged[name], want, rtol=1e-6, atol=1e-7, err_msg=f"{name} of {steps}")


# Rows stay apart.
check("tanh(linear(rows, 8))", "layer_norm", "y = reshape(_, [batch, 2, -1])[:, 1]")
check("y = hash_grid(rows[:, :3], levels=2, log2_size=6, base=2, init=normal(0, 1))")
check("y = concat([embedding(labels, 4, 3), pad(flip(rows, 1), [[1, 0]]) ** 2, rows[:, ::2]])")
check("y = gather(rows, labels[:, None], 1) * take(transpose(rows), [1, 3])[0][:, None]")
check("reshape(x, [-1, 1, 3, 4])", "conv2d(_, 3, 3, padding=1)", "max_pool2d(_, 2)", "y = group_norm(_, 1)")
check("reshape(x, [-1, 1, 3, 4])", "upsample2d(_, 2, bilinear)", "y = cumsum(_, 2)[..., [2, 0]][:, :, arange(3)]")
check("q = reshape(x, [batch * 2, 3, 4])", "y = attention(q, q, q, 2, causal=true)")
check("y = reshape(rows, [shape(rows)[0] // 2, 8]) * ones([batch + 2 * batch, 1])")

# Rows mix, and are counted.
check("y = batch_norm(rows)")
check("y = dropout(rows, 0.5) * normal_like(rows)")
check("y = rows - mean(rows, 0) / var(rows, 0) + max(rows, axis=0) + softmax(rows, 0)")
check("y = transpose(rows) @ rows / shape(rows)[0]")
check("y = permute(stack([rows, rows * 2], 0), [2, 0, 1]) @ rows")
check("y = rows * arange(batch * 6)[:, None] + argmax(rows, 0)")
check("y = linear(rows, 3)", loss="cross_entropy(y, labels) + accuracy(y, labels)")

# Draws are numbered with the batch axis first, also where it is merged and stands last.
model = "inputs: {x: [batch, 2, 3]}\nmodel: ['reshape(x, [-1, 3])', %s, 'reshape(_, shape(x))']\n"
first, last = (
    interpret(model % steps, "infer", inputs={"x": np.zeros((5, 2, 3), "<f4")})["output"]
    for steps in ("uniform_like", "transpose, uniform_like, transpose")
)
assert np.array_equal(first, last) and len(np.unique(first)) == first.size

# A merged tensor is a value of its own, though it has the elements and the axes of its source.
check("h = reshape(x, [batch, 6, 4])", "m = reshape(h, [-1, 4])", "y = grad(sum(m**3) + sum(h * h), m)")
check("d = softplus(linear(rows, 5))", "y = grad(d, x) * reshape(grad(d, rows), shape(x))")
