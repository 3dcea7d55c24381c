# RUN: env PYTHONPATH=%S/../interpreter/Inputs %python %s
"""The built-in `steps`, and what becomes of rates that are negative or not finite."""

import numpy as np
from interpret import interpret

ROWS = {"x": np.ones((5, 1))}


def state(rate, *arguments, length="steps: 10", head="", step="y = x * w", inputs=ROWS):
    """The gradient is 1, so `w` is minus the sum of the rates."""
    model = f"""
    inputs: {{x: [batch, 1], given: []}}
    params: {{w: {{shape: [], init: 0}}}}
    {head}
    model: [{step}]
    train: {{loss: mean(y), optimizer: {{sgd: {{lr: '{rate}'}}}}, {length}}}
    """
    return interpret(model, *arguments, "--save-state", inputs=inputs)


def steps_is_the_length_of_the_run():
    np.testing.assert_allclose(state("1 - step / steps", "fit", "--steps=10")["w"], -5.5)
    # Three batches an epoch.
    assert state("steps", "fit", "--batch=2", length="epochs: 4")["w"] == -12
    assert state("steps", "fit", "--batch=2", length="epochs: 2 ** 30")["w"] == -(2**31 - 1)


def a_model_hides_it():
    assert state("steps", "fit", head="constants: {steps: 3}")["w"] == -3
    assert state("steps", "fit", step="steps = 4, y = x * w")["w"] == -4


def an_unknown_length_is_a_bad_rate():
    for rate, step in (("1 / (1 + steps)", "y = x * w"), ("0.1", "y = x * w * (1 + steps)")):
        got = state(rate, "train", "--host-batch", length="epochs: 4", step=step)
        assert (got["w"], got["step"], got["bad_rate"]) == (0, 0, 1), got


def a_bad_step_changes_nothing():
    settings = {"step": "y = x * w + uniform_like(x)"}
    for rate in ("2.5 - step", "sqrt(2.5 - step)", "1 / (3 - step)"):
        good = state(rate, "fit", "--batch=2", "--steps=3", **settings)
        got = state(rate, "fit", "--batch=2", "--steps=7", **settings)
        assert (good.pop("bad_rate"), got.pop("bad_rate")) == (0, 4)
        assert all(got[name] == good[name] for name in good.keys() - {"loss"}), (got, good)
    got = state("given", "grad", "update", inputs=ROWS | {"given": np.array(-1.0)})
    assert (got["w"], got["bad_rate"]) == (0, 1)


def the_check_finds_the_first_bad_step():
    for rate, steps, first in (
        ("1 - step / 100", 101, None),
        ("1 - step / 100", 102, 101),
        ("1 / abs(step - 40123)", 65536, 40123),
        ("where(step < 1234567891, 1, -1)", 2**31 - 1, 1234567891),
        ("where(step + 1 < steps, 1, -1)", 2**31 - 1, 2**31 - 2),
        ("[0.1, 0.01, -1][step // 7]", 30, 14),
        ("2.5 - sum(step >= [10, 20, 30])", 100, 30),
        ("(stack([step, 1.0]) @ [[-1.0, 0], [8.5, 0]])[0]", 100, 9),
    ):
        got = state(rate, "nnc/check_rate", length=f"steps: {steps}")["bad_rate"]
        assert got == (0 if first is None else first + 1), (rate, got)


def a_rate_may_miss_zero_by_rounding():
    # As floats, 10 * 0.1 is more than 1, and so is the angle more than pi / 2.
    for rate in ("1 - step * 0.1", "(1 - step * 0.1) ** 0.9", "(step * 0.1 - 1) * -2", "cos(pi / 2 * step / 10)"):
        assert state(rate, "nnc/check_rate", length="steps: 11")["bad_rate"] == 0, rate
        got = state(rate, "fit", "--steps=12")
        assert (got["step"], got["bad_rate"]) == (11, 12), rate
        assert got["w"] == state(rate, "fit", "--steps=10")["w"]


def good_constants_need_no_check():
    assert "bad_rate" not in state("where(step < 5, 0.1, 0)", "fit")


steps_is_the_length_of_the_run()
a_model_hides_it()
an_unknown_length_is_a_bad_rate()
a_bad_step_changes_nothing()
the_check_finds_the_first_bad_step()
a_rate_may_miss_zero_by_rounding()
good_constants_need_no_check()
