# RUN: env PYTHONPATH=%S/../interpreter/Inputs %python %s
"""What the entries that train do to the state, which the conformance cases don't look at."""

import numpy as np
from interpret import interpret

rng = np.random.default_rng(0)
NETWORK = """
precision: %s
constants: {rate: 0.01}
inputs: {x: [batch, 3], y: [batch, 2]}
model:
  - hidden = tanh(linear(x, 8))
  - out = linear(hidden, 2)
train: {loss: 'mse(out, y)', optimizer: {adam: {lr: rate}}, batch: 5}
"""
DATA = {"x": rng.normal(size=(5, 3)), "y": rng.normal(size=(5, 2))}


def state(*arguments, precision="f32", inputs=DATA):
    return interpret(NETWORK % precision, *arguments, "--save-state", "--host-batch", inputs=inputs)


def assert_same(got, want, but=()):
    for name in want.keys() - set(but):
        np.testing.assert_allclose(got[name], want[name], rtol=1e-12, err_msg=name)


def update_after_grad_is_train():
    assert_same(state("grad", "update", "--steps=3"), state("train", "--steps=3"))


def no_rows_change_nothing():
    for entry in ("train", "fit"):
        assert_same(state(entry, "--batch=0", precision="f16"), state("init", precision="f16"), but=["batch"])


def a_gradient_that_is_not_finite_is_only_counted():
    got = state("train", "--steps=3", inputs=DATA | {"y": np.full((5, 2), np.inf)})
    counters = ["step", "skipped", "skipped_in_a_row"]
    assert [got[name] for name in counters] == [3, 3, 3]
    assert_same(got, state("init"), but=counters)


def the_loss_scale_falls_until_gradients_fit_f16_and_then_recovers():
    far = DATA | {"y": np.full((5, 2), 1e6)}  # The gradient is 2e6, or 2^5 too much for f16.
    got = state("train", "--steps=8", "--narrow=f16", precision="f16", inputs=far)
    assert (got["loss_scale"], got["skipped"], got["skipped_in_a_row"]) == (2**-5, 5, 0), got
    got = state("train", "--steps=256", "-Drate=0", "--narrow=f16", precision="f16", inputs=far)
    assert got["loss_scale"] == 2**-4


def backward_takes_cotangents_outside_the_range_of_f16():
    for size in (1e-12, 1e12):
        inputs = DATA | {"out.grad": size * DATA["y"]}
        got = state("backward", "--narrow=f16", precision="f16", inputs=inputs)["hidden.weight.grad"]
        want = state("backward", inputs=inputs)["hidden.weight.grad"]
        assert np.linalg.norm(got - want) < 2e-3 * np.linalg.norm(want)


def network_with(step, loss="mse(out, y)"):
    text = NETWORK.replace("tanh(linear(x, 8))", "linear(x, 8)\n  - " + step).replace("linear(hidden", "linear(_")
    return text.replace("mse(out, y)", loss) % "f32"


def no_rows_leave_statistics_alone():
    start = interpret(network_with("batch_norm"), "init")
    for entries in (["train"], ["grad", "update"]):
        assert_same(interpret(network_with("batch_norm"), *entries, "--batch=0", "--host-batch", inputs=DATA), start)


def batch_norm_has_the_second_derivatives_of_its_formula():
    formula = "(_ - mean(_, axis=0)) * rsqrt(var(_, axis=0, correction=0) + 1e-5)"
    loss = "mean(grad(tanh(out) * y, x) ** 2)"
    weights = {"1.running_mean": rng.normal(size=8)}
    got = interpret(network_with("batch_norm", loss=loss), "grad", inputs=DATA, weights=weights)
    want = interpret(network_with(formula, loss=loss), "grad", inputs=DATA)
    assert np.abs(want["hidden.weight.grad"]).max() > 1e-3
    for name in want:
        np.testing.assert_allclose(got[name], want[name], rtol=1e-6, atol=1e-9, err_msg=name)


def only_an_entry_that_draws_counts_its_runs():
    def counters(step, *entries):
        got = interpret(network_with(step), *entries, "--save-state", inputs=DATA)
        return [got.get(word) for word in ("draws", "forward_draws")]

    assert counters("dropout: 0", "forward", "train") == [None, None]
    assert counters("dropout: 0.5", "infer", "eval", "grad", "update", "forward", "train") == [3, 1]
    assert counters("_ + normal_like(_)", "infer", "eval", "grad", "update", "forward", "train") == [5, 3]


def sparse_adam_keeps_the_moments_of_idle_rows():
    text = """
    inputs: {i: {shape: [batch], type: i32}}
    model: ['table = embedding(i, 2, 3)']
    train: {loss: sum(table), optimizer: {adam: {sparse: true}}}
    """
    got = interpret(text, "fit", "--batch=1", "--steps=2", "--no-shuffle", "--save-state", inputs={"i": np.arange(2)})
    np.testing.assert_allclose(got["table.weight.exp_avg"], np.full((2, 3), 0.1), rtol=1e-6)
    np.testing.assert_allclose(got["table.weight.exp_avg_sq"], np.full((2, 3), 0.001), rtol=1e-6)


def visits(rows, *arguments):
    """Each row's sum of its positions in a batch, counted from 1."""
    model = """
    nn.global @x input "x" : tensor<?xROWSxf32>
    nn.global @w parameter "w" {differentiable} : tensor<ROWSxf32>
    nn.objective {kind = "sgd"} {
      %x = nn.read @x : tensor<?xROWSxf32>
      %w = nn.read @w : tensor<ROWSxf32>
      %i = nn.iota : tensor<?xi32>
      %f = nn.map cast %i : (tensor<?xi32>) -> tensor<?xf32>
      %y = nn.contract %x [1], %w [0] : tensor<?xROWSxf32>, tensor<ROWSxf32> -> tensor<?xf32>
      %a = nn.contract %y [0], %f [0] : tensor<?xf32>, tensor<?xf32> -> tensor<f32>
      %b = nn.reduce sum %y axes [0] : tensor<?xf32> -> tensor<f32>
      %gain = nn.map add %a, %b : (tensor<f32>, tensor<f32>) -> tensor<f32>
      %loss = nn.map neg %gain : (tensor<f32>) -> tensor<f32>
      %rate = nn.constant dense<1.0> : tensor<f32>
      nn.minimize %loss rate %rate : tensor<f32>, tensor<f32>
    }""".replace("ROWS", str(rows))
    given = {"inputs": {"x": np.eye(rows)}, "weights": {"w": np.zeros(rows)}}
    return interpret(model, "fit", *arguments, "--save-state", suffix=".mlir", **given)


def an_epoch_takes_each_row_once():
    for rows in (1, 2, 7, 64, 257):
        assert sorted(visits(rows)["w"]) == list(range(1, rows + 1))
    got = visits(7, "--batch=3", "--steps=4", "--no-shuffle")
    assert (list(got["w"]), got["cursor"], got["epoch"]) == ([2, 4, 6, 1, 2, 3, 1], 3, 1)


def orders_are_unrelated_to_each_other_and_to_the_rows():
    first = visits(500)["w"]
    orders = [np.arange(500), first, visits(500, "--steps=2")["w"] - first, visits(500, "--seed=1")["w"]]
    orders.append(np.roll(first, 1))
    assert np.abs(np.corrcoef(orders) - np.eye(len(orders))).max() < 0.15


update_after_grad_is_train()
no_rows_change_nothing()
a_gradient_that_is_not_finite_is_only_counted()
the_loss_scale_falls_until_gradients_fit_f16_and_then_recovers()
backward_takes_cotangents_outside_the_range_of_f16()
no_rows_leave_statistics_alone()
batch_norm_has_the_second_derivatives_of_its_formula()
only_an_entry_that_draws_counts_its_runs()
sparse_adam_keeps_the_moments_of_idle_rows()
an_epoch_takes_each_row_once()
orders_are_unrelated_to_each_other_and_to_the_rows()
