# RUN: env PYTHONPATH=%S/../interpreter/Inputs %python %s
"""Which elements `sparse: true` leaves alone in a step that does not look them up."""

import numpy as np
from interpret import interpret


def changed_by_second_step(shape, lookup, loss="sum(o)"):
    model = f"""
    inputs: {{i: {{shape: [batch], type: i32}}}}
    params: {{g: {{shape: {shape}, init: 1}}}}
    model: ['o = {lookup}']
    train: {{loss: '{loss}', optimizer: {{adamw: {{lr: 0.1, sparse: true}}}}}}
    """
    first, second = (
        interpret(model, "fit", "--batch=1", "--no-shuffle", f"--steps={steps}", inputs={"i": np.arange(2)})["g"]
        for steps in (1, 2)
    )
    return first != second


# Where the loss takes one element of a row, the others decay with it.
for shape, lookup, loss, rows in (
    ([3, 2], "g[i]", "sum(o[:, 0])", np.s_[1]),
    ([3], "take(g, i)", "sum(o)", np.s_[1]),
    ([3, 4, 5], "take(g, i)", "sum(o[:, 0, 0])", np.s_[1]),
    ([6], "reshape(g, [3, 2])[i]", "sum(o[:, 0])", np.s_[2:4]),
    ([2, 3], "transpose(g)[i]", "sum(o[:, 0])", np.s_[:, 1]),
    ([2, 3, 2], "g[1][i]", "sum(o[:, 0])", np.s_[1, 1]),
    ([2, 3], "transpose(g[:, i])", "sum(o[:, 0])", np.s_[0, 1]),
    ([2, 3], "gather(g, expand(reshape(sum(i), [1, 1]), [2, 1]), 1)", "sum(o)", np.s_[:, 1]),
    ([2, 2, 3], "grid_sample(g, stack([i, i]) * 0.5 + 0.25)", "sum(o[:, 0])", np.s_[1, 1]),
    ([3, 2], "g[i]", "sum(o) + sum(g)", np.s_[:]),
):
    want = np.zeros(shape, bool)
    want[rows] = True
    np.testing.assert_array_equal(changed_by_second_step(shape, lookup, loss), want, err_msg=lookup)
