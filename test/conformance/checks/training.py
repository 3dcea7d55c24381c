"""Settings, updates and running statistics."""

from __future__ import annotations

import math
import shlex

import numpy as np

from run import Array, Tensors

from .harness import Bundle, check, expect, named, normal

# Settings


@check(
    """
inputs: {x: [batch, 5], label: {shape: [batch], type: i32}}
model:
  - norm = batch_norm(dropout(x, 0.5))
  - logits = linear(norm, 4)
train:
  loss: cross_entropy(logits, label)
  metrics: {accuracy: 'accuracy(logits, label)', size: mean(abs(logits))}
  optimizer: sgd
""",
    "--entries=eval",
)
def eval_scores_in_inference_mode(bundle: Bundle) -> None:
    data = normal(x=(37, 5)) | {"label": (np.arange(37) % 4).astype("i4")}
    weights = bundle.initial() | {"norm.running_mean": np.full(5, 0.5, "f4"), "norm.running_var": np.full(5, 4, "f4")}
    logits = (data["x"] - 0.5) / math.sqrt(4 + 1e-5) @ weights["logits.weight"].T + weights["logits.bias"]
    want = {
        "loss": np.mean(np.log(np.exp(logits).sum(1)) - logits[np.arange(37), data["label"]]),
        "accuracy": np.mean(logits.argmax(1) == data["label"]),
        "size": np.abs(logits).mean(),
    }
    expect(bundle.run("eval", inputs=data, weights=weights), want)
    expect(bundle.run("eval", "--batch=16", inputs=data, weights=weights), want)


@check(
    """
constants: {width: 2, wide: 2 * width, gain: 1, rate: 100}
inputs: {x: [batch, width]}
model: ['out = gain * linear(x, wide, bias=false, init=1)']
train: {loss: sum(out), optimizer: {sgd: {lr: rate}}, batch: wide}
""",
    *shlex.split("--entries=infer,fit -D width=3 -D gain=-0.5 -D 'rate=1 / wide'"),
)
def defines_replace_constants_and_all_that_follows(bundle: Bundle) -> None:
    data = normal(x=(6, 3))
    assert bundle.manifest()["train"]["batch"] == 6
    expect(bundle.run("infer", inputs=data), {"out": np.tile(-0.5 * data["x"].sum(1, keepdims=True), 6)})
    expect(bundle.run("train", "--steps=1", inputs=data), {"out.weight": np.tile(1 + data["x"].sum(0) / 12, (6, 1))})


@check(
    """
inputs: {x: [batch, 3]}
model:
  - linear: {name: fc, units: 3, repeat: 2, activation: tanh}
  - out = linear(_, 2)
train:
  loss: mean(out ** 2)
  optimizer: {adamw: {lr: 0.1, weight_decay: 0.5}}
  lr_scale: {'fc.*': 0.5, '*.bias': 3, out.weight: 0}
""",
    "--entries=update",
)
def lr_scale_multiplies_the_step_and_the_decay(bundle: Bundle) -> None:
    start = bundle.initial()
    factors = {
        "fc.0.weight": 0.5,
        "fc.1.weight": 0.5,
        "fc.0.bias": 1.5,
        "fc.1.bias": 1.5,
        "out.bias": 3,
        "out.weight": 0,
    }
    got = bundle.run("update", inputs={f"{name}.grad": np.ones_like(value) for name, value in start.items()})
    want = {name: value - 0.1 * factors[name] * (1 + 0.5 * value.astype("f8")) for name, value in start.items()}
    expect(got, want, origin=start)


SPARSE = """
inputs: {i: {shape: [batch], type: i32}}
model:
  - narrow = embedding(i, 9, 2)
  - wide = embedding(i, 9, 20)
  - out = linear(concat([narrow, wide]), 9)
train: {loss: mean(out ** 2), optimizer: {adamw: {lr: 0.1, weight_decay: 0.5, sparse: %s}}}
"""


def rows_without_gradient(bundle: Bundle, sparse: bool) -> None:
    start = bundle.initial()
    gradients = {f"{name}.grad": np.zeros_like(value) for name, value in start.items()}
    for gradient in named(gradients, "*.weight.grad").values():
        gradient[2, 0] = gradient[7, -1] = -1
    want = {name: 0.95 * value.astype("f8") - 0.1 * gradients[f"{name}.grad"] for name, value in start.items()}
    for name in ("narrow.weight", "wide.weight") if sparse else ():
        idle = [0, 1, 3, 4, 5, 6, 8]
        want[name][idle] = start[name][idle]
    expect(bundle.run("update", inputs=gradients), want, origin=start)


@check(SPARSE % "true", "--entries=update")
def sparse_adam_leaves_idle_rows_of_tables_alone(bundle: Bundle) -> None:
    rows_without_gradient(bundle, sparse=True)


@check(SPARSE % "false", "--entries=update")
def dense_adam_decays_every_row(bundle: Bundle) -> None:
    rows_without_gradient(bundle, sparse=False)


# `update` after `grad`

STEPS = """
precision: %s
inputs: {x: [batch, 6], y: [batch, 3]}
model:
  - hidden = linear(x, 16, bias=false)
  - %s
  - out = linear(tanh(_), 3)
train: {loss: 'mse(out, y)', batch: 21, %s}
"""
ADAM = "optimizer: {adam: {lr: 0.01 / (step + 1), eps: 1e-3}}"
MOMENTUM = "optimizer: {sgd: {lr: 0.1, momentum: 0.9, weight_decay: 0.01}}"


def update_after_grad_is_train(bundle: Bundle) -> None:
    data, start = normal(x=(21, 6), y=(21, 3)), bundle.initial()
    want = bundle.play("train train train", inputs=data)
    want = {name: want[name] for name in start}
    assert not any(np.array_equal(want[name], start[name]) for name in start), "a parameter has not moved"
    # A last bit of difference in a weight can round its f16 copy the other way.
    tolerance = 2e-3 if bundle.manifest()["variants"][0]["precision"] == "f16" else 2e-5
    expect(bundle.play("grad update grad update grad update", inputs=data), want, tolerance, start)
    expect(bundle.run("train", "--steps=3", "--no-shuffle", inputs=data), want, tolerance, start)


for variation, settings in {
    "adam": ("f32", "_ + 1", ADAM),
    "clip_norm": ("f32", "dropout: 0.25", f"{MOMENTUM}, clip_norm: 0.05"),
    "batch_norm": ("f32", "batch_norm", MOMENTUM),
    "f16": ("f16", "batch_norm", f"{ADAM}, clip_norm: 0.05"),
}.items():
    check(STEPS % settings, "--entries=grad,update,train,fit", name=f"update_after_grad_is_train_with_{variation}")(
        update_after_grad_is_train
    )


# Running statistics


def blend(running: Tensors, step: str, x: Array, momentum: float = 0.1) -> Tensors:
    mean, variance = f"{step}.running_mean", f"{step}.running_var"
    return {
        mean: (1 - momentum) * running[mean] + momentum * x.mean(0, "f8"),
        variance: (1 - momentum) * running[variance] + momentum * x.var(0, "f8", ddof=1),
    }


NORM = """
inputs: {x: [batch, 4], y: [batch, 4]}
model: [norm = batch_norm(x)]
train: {loss: 'mse(norm, y)', optimizer: {sgd: {lr: 0.1}}}
"""


@check(NORM, "--entries=grad,update,forward,backward,infer")
def statistics_change_once_and_only_in_an_update(bundle: Bundle) -> None:
    data = normal(**{"x": (9, 4), "y": (9, 4), "norm.grad": (9, 4)})
    start = bundle.initial()
    expect(bundle.play("grad forward backward infer", inputs=data), {"norm": data["x"] / math.sqrt(1 + 1e-5)})
    for entries in ("grad grad update update", "forward backward update"):
        expect(bundle.play(entries, inputs=data), blend(start, "norm", data["x"]))
    gradients = {"norm.weight.grad": np.ones(4, "f4"), "norm.bias.grad": np.ones(4, "f4")}
    expect(bundle.run("update", inputs=gradients), named(start, "*.running_*"), 0)


@check(NORM, "--entries=grad,update,train")
def a_skipped_step_leaves_statistics_alone(bundle: Bundle) -> None:
    data, start = normal(x=(9, 4), y=(9, 4)), bundle.initial()
    bad_gradient = data | {"y": np.full((9, 4), np.inf, "f4")}
    bad_variance = data | {"x": data["x"] * np.float32(1e25)}
    for inputs in (bad_gradient, bad_variance):
        for entries in ("train", "grad update"):
            expect(bundle.play(entries, inputs=inputs), start, 0)


@check(NORM, "--entries=train")
def one_row_moves_the_mean_but_not_the_variance(bundle: Bundle) -> None:
    data = normal(x=(1, 4), y=(1, 4))
    want = {"norm.running_mean": 0.1 * data["x"][0], "norm.running_var": np.ones(4), "norm.weight": np.ones(4)}
    expect(bundle.play("train", inputs=data), want | {"norm.bias": 0.05 * data["y"][0]})


@check(
    """
inputs: {a: [batch, 3], b: [batch, 3], unread: [batch, 3]}
model:
  - first = batch_norm(a, momentum=0.25)
  - second = batch_norm(b, momentum=0.5, share=first)
  - ignored = batch_norm(unread, share=first)
  - fixed = batch_norm(first * second)
  - bare = batch_norm(a)
train:
  loss: mean(exp(fixed) + bare ** 3)
  optimizer: {sgd: {lr: 0.1}}
  freeze: ['fixed.running_*', bare.weight]
""",
    "--entries=grad,update,train",
)
def shared_statistics_are_updated_in_turn_and_frozen_ones_never(bundle: Bundle) -> None:
    data, start = normal(a=(9, 3), b=(9, 3)), bundle.initial()
    want = blend(blend(start, "first", data["a"], 0.25), "first", data["b"], 0.5) | blend(start, "bare", data["a"])
    for entries in ("train", "grad update"):
        got = bundle.play(entries, inputs=data)
        expect(got, want | named(start, "fixed.running_*"))
        assert (got["fixed.weight"] != 1).all()


@check(
    """
inputs: {x: [batch, 4]}
params: {gain: {shape: [], init: 1}}
model: [raw = batch_norm(x), learned = batch_norm(gain * x)]
outputs: [raw, learned]
""",
    "--entries=forward",
)
def a_large_mean_does_not_cancel(bundle: Bundle) -> None:
    x = normal(x=(50, 4))["x"] + np.float32(3e4)
    want = (x - x.mean(0, "f8")) / np.sqrt(x.var(0, "f8") + 1e-5)
    weights = bundle.initial() | {"learned.running_mean": np.full(4, 3e4 + 1, "f4")}
    expect(bundle.run("forward", inputs={"x": x}, weights=weights), {"raw": want, "learned": want})
