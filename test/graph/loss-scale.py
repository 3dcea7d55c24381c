# RUN: env PYTHONPATH=%S/../interpreter/Inputs %python %s
"""Small gradients survive f16, and the scale that saves them costs no steps."""

import numpy as np
from interpret import interpret

rng = np.random.default_rng(0)
X, Y = rng.normal(size=(8, 4)), rng.normal(size=(8, 2))


def state(*arguments, out="_", loss="mse(o, y)", hidden="_", rate=0, narrow="f16", weights=None, **inputs):
    model = f"""
    precision: f16
    inputs: {{x: [batch, 4], y: [batch, 2]}}
    model: ['h = linear(x, 8, bias=false)', '{hidden}', 'last = linear(_, 2, bias=false)', 'o = {out}']
    train: {{loss: '{loss}', optimizer: {{sgd: {{lr: '{rate}'}}}}}}
    """
    inputs = {"x": X, "y": Y} | inputs
    return interpret(model, *arguments, f"--narrow={narrow}", "--save-state", inputs=inputs, weights=weights)


def assert_close(got, want, what):
    assert np.linalg.norm(got - want) < 3e-3 * np.linalg.norm(want), what


def the_first_gradients_are_right():
    for settings in (
        {"out": "_ * 1e-8"},
        {"out": "tanh(_ / 1e8)"},
        {"out": "_ * [1e-8, 2e-8]"},
        {"out": "exp(_ - 20)"},
        {"out": "_ * 1e-4", "y": Y * 1e-4},
        {"out": "_ - detach(_)", "y": Y * 1e-9},
        {"loss": "1e-6 * mse(o, y)"},
    ):
        for entry in ("grad", "backward"):
            settings["o.grad"] = Y
            got, want = (state(entry, narrow=narrow, **settings)["h.weight.grad"] for narrow in ("f16", "f32"))
            assert_close(got, want, (entry, settings))


def a_small_factor_needs_no_scale():
    got, want = (state("train", out="_ * 1e-8", rate=1e8, narrow=narrow)["h.weight"] for narrow in ("f16", "f32"))
    start = state("init")["h.weight"]
    assert_close(got - start, want - start, "the first step")


def the_scale_rises_in_a_few_steps():
    tiny = {"out": "_ - detach(_)", "y": Y * 1e-9, "rate": "where(step == 6, 1e9, 0)"}
    got, want = (state("train", "--steps=7", narrow=narrow, **tiny)["h.weight"] for narrow in ("f16", "f32"))
    start = state("init")["h.weight"]
    assert_close(got - start, want - start, "the seventh step")
    got = state("train", "--steps=300", **tiny)
    assert got["skipped"] == 0 and 8 <= got["loss_scale"] * 2 * np.abs(tiny["y"]).max() <= 16, got


def a_rare_large_residual_finds_room():
    y = np.full((700, 2), 1e-9)
    y[0] = 1
    got = state("fit", "--batch=1", "--no-shuffle", "--steps=1500", out="_ - detach(_)", x=np.ones((700, 4)), y=y)
    assert got["skipped"] == 0 and got["loss_scale"] > 1, got


def a_scale_that_rose_falls_at_once():
    y = np.full((40, 2), 1e-12)
    y[20:] = 1
    got = state("fit", "--batch=1", "--no-shuffle", "--steps=40", out="_ - detach(_)", x=np.ones((40, 4)), y=y)
    assert got["skipped"] == 1, got


def an_overflow_in_an_earlier_layer_is_remembered():
    steep = {"hidden": "_ * 1e4 - detach(_ * 1e4)", "weights": {"last.weight": np.ones((2, 8))}}
    got = state("train", "--steps=500", y=np.full((8, 2), 0.25), **steep)
    assert got["skipped"] == 1, got
    got = state("grad", "update", "--steps=10", y=np.full((8, 2), 8), **steep)
    assert (got["skipped"], got["loss_scale"]) == (3, 1 / 8), got


the_first_gradients_are_right()
a_small_factor_needs_no_scale()
the_scale_rises_in_a_few_steps()
a_rare_large_residual_finds_room()
a_scale_that_rose_falls_at_once()
an_overflow_in_an_earlier_layer_is_remembered()
