# Which elements of which inputs a manifest bounds.
# RUN: rm -rf %t && mkdir %t && cd %t && env PYTHONPATH=%S/Inputs %python %s
import numpy as np
from host import compile_model

MODEL = """inputs:
  x: [batch, 3]
  i: {shape: [batch, 6], type: i32}
  y: {shape: [batch], type: i32}
  fixed: {shape: [2], type: u8}
model:
  - logits = linear(x, 4)
  - e = %s
outputs: [logits, e]
train: {optimizer: sgd, loss: '%s + mean(e) + mean(logits)', metrics: {m: '%s'}}
"""


def bounds(step="x", loss="0", metric="0"):
    return compile_model(MODEL % (step, loss, metric), "--entries=prepare")[1].get("bounds", [])


def limits(*arguments, **keys):
    return [(each["input"], each["below"], each.get("elements")) for each in bounds(*arguments, **keys)]


def indices(expression):
    return limits(f"embedding({expression}, 10, 2)")


assert bounds("embedding(i, 10, 2)", "cross_entropy(logits, y - 1)", "accuracy(logits, y - 1)") == [
    {"input": "i", "below": 10, "use": "index", "count": 10, "line": 8},
    {"input": "y", "below": 5, "use": "label", "count": 4, "line": 10},
]
assert limits(metric="accuracy(logits, i[:, -1])") == [("i", 4, [[5, 1, 1]])]
assert limits(loss="sum(one_hot(y, 4) * logits)") == [("y", 4, None)]

# Views.
assert indices("i[:, 1:]") == [("i", 10, [[1, 5, 1]])]
assert indices("transpose(reshape(i, [batch, 2, 3]))[:, 1]") == [("i", 10, [[1, 2, 3]])]
assert indices("reshape(reshape(i, [-1, 2])[:, 1], [batch, 3])") == [("i", 10, [[1, 3, 2]])]
assert indices("flip(i, 1)[:, [0, 1, 5]]") == [("i", 10, [[0, 2, 4], [5, 1, 1]])]
assert indices(f"i[:, {[3, 2] * 10}]") == [("i", 10, [[2, 2, 1]])]
assert sorted(indices("concat([i, y[:, None] + 1])[:, 4:]")) == [("i", 10, [[4, 2, 1]]), ("y", 9, None)]
assert indices("fixed") == [("fixed", 10, None)]

# Arithmetic. The least float that rounds into the eleventh row is not the one nearest to 10 / 0.7.
assert indices("3 * y + 2") == [("y", 3, None)]
assert indices("y // 4") == [("y", 40, None)]
assert indices("i[:, :3] + [0, 4, 4]") == [("i", 6, [[1, 2, 1]]), ("i", 10, [[0, 1, 1]])]
assert indices("i[:, :2] + 5 * arange(2)") == [("i", 5, [[1, 1, 1]]), ("i", 10, [[0, 1, 1]])]
assert indices("cast(x[:, 2], i32)") == [("x", 10, [[2, 1, 1]])]
[(_, below, _)] = indices("cast(x * 0.7, i32)")
assert np.float32(below) * np.float32(0.7) >= 10 > np.nextafter(np.float32(below), np.float32(0)) * np.float32(0.7)

# What the model brings into range itself, what reads zeros by design, and what is not trained on.
for expression in "minimum(y, 9)", "where(y < 10, y, 0)", "y * 7 % 10", "y + i[:, 0]", "argmax(x, 1)", "fixed // 32":
    assert indices(expression) == [], expression
assert limits("take(logits.weight, y) + logits.weight[y] + one_hot(y, 3)") == []
assert "bounds" not in compile_model("inputs: {i: {shape: [batch], type: i32}}\nmodel: ['embedding(i, 2, 2)']")[1]
