#!/usr/bin/env python3
"""Checks what the conformance cases leave out, through `nnc` and `nnc-run`. See README.md."""

from __future__ import annotations

import argparse
import fnmatch
import json
import math
import shlex
import shutil
import sys
import tempfile
import traceback
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable

import numpy as np

from run import (
    Array,
    Failure,
    Tensors,
    execute,
    execute_runner,
    is_selected,
    make_parser,
    mismatch,
    read_safetensors,
    write_safetensors,
)


@dataclass
class Bundle:
    folder: Path
    options: argparse.Namespace
    runs: int = 0

    def manifest(self) -> Any:
        return json.loads((self.folder / "manifest.json").read_text())

    def run(self, entry: str, *flags: str, inputs: Tensors | None = None, weights: Tensors | None = None) -> Tensors:
        """What `nnc-run ENTRY` saves, with the flags added."""
        self.runs += 1
        stem = f"{self.folder}.{self.runs}"
        command = [str(self.options.bin / "nnc-run"), str(self.folder), entry, *flags, "--save", f"{stem}.out"]
        for flag, tensors in (("input", inputs), ("weights", weights)):
            if tensors:
                write_safetensors(Path(f"{stem}.{flag}"), tensors)
                command += [f"--{flag}", f"{stem}.{flag}"]
        execute_runner(command, Path(stem), self.options)
        return read_safetensors(Path(f"{stem}.out"))[0]

    def play(self, entries: str, *flags: str, inputs: Tensors | None = None, weights: Tensors | None = None) -> Tensors:
        """Runs entries one after another on one model, as a host would: as one entry that has all their dispatches."""
        manifest = self.manifest()
        for variant in manifest["variants"]:
            parts = [variant["entries"][name] for name in entries.split()]
            variant["entries"]["played"] = {
                "reads": sorted({tensor for part in parts for tensor in part["reads"]}),
                "writes": sorted({tensor for part in parts for tensor in part["writes"]}),
                "dispatches": [dispatch for part in parts for dispatch in part["dispatches"]],
            }
        (self.folder / "manifest.json").write_text(json.dumps(manifest))
        return self.run("played", *flags, inputs=inputs, weights=weights)

    def initial(self, *flags: str) -> Tensors:
        return self.run("init", *flags)


@dataclass(frozen=True)
class Check:
    name: str
    model: str
    flags: tuple[str, ...]
    body: Callable[[Bundle], None]


CHECKS: list[Check] = []


def check(model: str, *flags: str, name: str = "") -> Callable[[Callable[[Bundle], None]], Callable[[Bundle], None]]:
    """Registers a function of the bundle that nnc makes of this model, with these flags."""

    def register(body: Callable[[Bundle], None]) -> Callable[[Bundle], None]:
        CHECKS.append(Check(name or body.__name__, model, flags, body))
        return body

    return register


def expect(got: Tensors, want: dict[str, Any], tolerance: float = 1e-5, origin: Tensors | None = None) -> None:
    """As for the conformance cases. A tolerance of 0 asks for equality."""
    assert want, "nothing is expected"
    for name, value in want.items():
        problem = mismatch(got.get(name), np.asarray(value), tolerance, origin[name] if origin else None)
        assert not problem, f"{name} {problem}"


def normal(**shapes: tuple[int, ...]) -> Tensors:
    random = np.random.default_rng(0)
    return {name: random.normal(size=shape).astype("f4") for name, shape in shapes.items()}


def named(tensors: Tensors, pattern: str) -> Tensors:
    return {name: tensor for name, tensor in tensors.items() if fnmatch.fnmatchcase(name, pattern)}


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


# Distributions


def assert_distributed(name: str, draws: Array, cdf: Callable[[Array], Array]) -> None:
    """Kolmogorov's test, which a true sample fails once in 10^5 times."""
    quantiles = np.sort(cdf(draws.astype("f8").ravel()))
    distance = np.abs(quantiles - (np.arange(draws.size) + 0.5) / draws.size).max()
    assert distance * math.sqrt(draws.size) < 2.5, f"{name} is {distance:.3g} from its distribution"


def assert_uniform(name: str, draws: Array, low: float, high: float) -> None:
    fractions = (draws.astype("f8") - low) / (high - low)
    gap = 12 / draws.size
    assert -1e-6 < fractions.min() < gap and 1 - gap < fractions.max() < 1 + 1e-6, f"{name} has other bounds"
    assert_distributed(name, fractions, lambda x: x)


def assert_normal(name: str, draws: Array, mean: float, deviation: float) -> None:
    standard = (draws.astype("f8") - mean) / deviation
    assert abs(standard.std() - 1) * math.sqrt(2 * draws.size) < 4.5, f"{name} has another deviation"
    assert_distributed(name, standard, np.vectorize(lambda x: 0.5 + 0.5 * math.erf(x / math.sqrt(2))))


def assert_uncorrelated(samples: dict[str, Array]) -> None:
    size = min(sample.size for sample in samples.values())
    correlations = np.corrcoef([sample.ravel()[:size] for sample in samples.values()]) - np.eye(len(samples))
    first, second = (list(samples)[int(i)] for i in np.unravel_index(np.abs(correlations).argmax(), correlations.shape))
    assert np.abs(correlations).max() * math.sqrt(size) < 5, f"{first} and {second} are correlated"


@check(
    """
inputs: {x: [batch, 20], line: [batch, 6, 9], image: [batch, 8, 5, 5], i: {shape: [batch], type: i32}}
params:
  ranged: {shape: [50, 100], init: 'uniform(-1, 3)'}
  spread: {shape: [50, 100], init: 'normal(2, 0.5)'}
  listed: {shape: [2, 2], init: [[1, 2], [3, 4]]}
  level: {shape: [3], init: -0.25}
model:
  - fc = linear(x, 500)
  - twin = linear(x, 500)
  - own = linear(x, 500, init=normal(0, 0.02))
  - along = conv1d(line, 500, 3)
  - conv = conv2d(image, 500, [3, 2], groups=2)
  - up = conv_transpose2d(image, 500, 2)
  - table = embedding(i, 100, 50)
  - grid = hash_grid(x[:, :2], levels=4, log2_size=10)
  - layer = layer_norm(x)
  - rms = rms_norm(x)
  - group = group_norm(image, 2)
  - norm = batch_norm(image)
""",
    "--entries=init",
)
def initial_distributions_are_pytorchs(bundle: Bundle) -> None:
    got = dict(bundle.initial())
    drawn = ["fc.weight", "twin.weight", "table.weight", "spread"]
    reseeded = bundle.initial("--seed=1")
    assert_uncorrelated({name: got[name] for name in drawn} | {f"reseeded {name}": reseeded[name] for name in drawn})
    expect(bundle.initial("--seed=0"), got, 0)

    assert_normal("own.weight", got.pop("own.weight"), 0, 0.02)
    assert_normal("table.weight", got.pop("table.weight"), 0, 1)
    assert_normal("spread", got.pop("spread"), 2, 0.5)
    assert_uniform("ranged", got.pop("ranged"), -1, 3)
    assert_uniform("grid.weight", got.pop("grid.weight"), -1e-4, 1e-4)
    # A transposed convolution's fan-in counts its outputs.
    fans = {"fc": 20, "twin": 20, "own": 20, "along": 6 * 3, "conv": 4 * 3 * 2, "up": 500 * 2 * 2}
    for step, fan in fans.items():
        for name in named(got, f"{step}.*"):
            assert_uniform(name, got.pop(name), -(fan**-0.5), fan**-0.5)

    want = {"listed": np.array([[1.0, 2], [3, 4]]), "level": np.full(3, -0.25), "layer.bias": np.zeros(20)}
    want |= {name: np.ones(20) for name in ("layer.weight", "rms.weight")}
    want |= {name: np.ones(8) for name in ("group.weight", "norm.weight", "norm.running_var")}
    want |= {name: np.zeros(8) for name in ("group.bias", "norm.bias", "norm.running_mean")}
    assert got.keys() == want.keys(), sorted(got)
    expect(got, want, 0)


# Random functions


def hash_bits(key: Array | int, counter: Array | int) -> Array:
    def wrap(x: Array | int) -> Array:
        return np.atleast_1d(np.asarray(x, "u8")) & np.uint64(0xFFFFFFFF)

    def mix(x: Array) -> Array:
        for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35), (16, 1)):
            x = wrap((wrap(x) ^ (wrap(x) >> np.uint64(shift))) * np.uint64(factor))
        return x

    inner = mix(wrap(key) + np.uint64(0x9E3779B9))
    return mix(mix(wrap(counter) + inner) ^ mix(inner + np.uint64(0x9E3779B9)))


def uniform_draws(shape: tuple[int, ...], key: int, run: int = 0, seed: int = 0) -> Array:
    """What the call with this key draws. The bits are a promise: a seed must give them in every release."""
    bits = hash_bits(hash_bits(hash_bits(seed ^ 0x64726177, run), key), np.arange(math.prod(shape)))
    return np.reshape((bits >> np.uint64(8)) / 2**24, shape)


RANDOM = """
inputs: {x: {shape: [batch, 3, 7], grad: true}}
blocks:
  noise: {args: [like], steps: [uniform_like(like)]}
model:
  - dropped = dropout(x, 0.3)
  - u = noise(x)
  - v = noise(x)
  - n = normal_like(x)
  - moved = permute(uniform_like(permute(x, [1, 0, 2])), [1, 0, 2])
  - one = uniform_like(0)
  - none = dropout(x, 1)
outputs: [dropped, u, v, n, moved, one, none]
"""


@check(RANDOM, "--entries=forward,infer")
def draws_are_the_same_on_every_target(bundle: Bundle) -> None:
    for entries, rows, seed in (("forward", 5, 0), ("infer", 300, 0), ("infer forward forward", 33, 4000000000)):
        x = normal(x=(rows, 3, 7))["x"]
        got = bundle.play(entries, f"--seed={seed}", inputs={"x": x})
        draws = [uniform_draws(x.shape, key, entries.count(" "), seed) for key in range(7)]
        expect(got, {"u": draws[1], "v": draws[2], "moved": draws[5], "one": draws[6][0, 0, 0]}, 0)
        expect(got, {"n": np.sqrt(-2 * np.log(1 - draws[3])) * np.cos(2 * np.pi * draws[4])})
        dropped = {"dropped": np.where(draws[0] >= 0.3, x / 0.7, 0), "none": np.zeros(x.shape)}
        expect(got, {"dropped": x, "none": x} if entries == "infer" else dropped)


@check(RANDOM, "--entries=forward")
def draws_are_independent_and_well_distributed(bundle: Bundle) -> None:
    data = {"x": np.ones((2000, 3, 7), "f4")}
    runs = {
        "first": bundle.run("forward", inputs=data),
        "second": bundle.play("forward forward", inputs=data),
        "reseeded": bundle.run("forward", "--seed=1", inputs=data),
    }
    samples = {}
    for run, got in runs.items():
        assert_uniform(f"{run} u", got["u"], 0, 1)
        assert_normal(f"{run} n", got["n"], 0, 1)
        assert abs(np.mean(got["dropped"] == 0) - 0.3) < 4.5 * math.sqrt(0.3 * 0.7 / data["x"].size)
        samples |= {f"{run} {name}": got[name] for name in ("dropped", "u", "v", "n")}
        samples |= {f"{run} u, {lag} later": np.roll(got["u"], lag) for lag in (1, 7, 21)}
    assert_uncorrelated(samples)


@check(
    """
inputs: {x: {shape: [batch, 9], grad: true}}
model: ['y = dropout(x, 0.5) * uniform_like(x)']
""",
    "--entries=forward,backward,infer",
)
def backward_has_the_last_forwards_draws(bundle: Bundle) -> None:
    data = normal(**{"x": (11, 9), "y.grad": (11, 9)})
    for entries, run in (("backward", 0), ("infer forward forward infer backward backward", 2)):
        slope = 2 * (uniform_draws((11, 9), 0, run) >= 0.5) * uniform_draws((11, 9), 1, run)
        expect(bundle.play(entries, inputs=data), {"x.grad": slope * data["y.grad"]})


@check(
    """
inputs: {x: [batch, 9]}
params: {w: {shape: [9], init: 0}}
model: ['y = dropout(w * x, 0.5)']
train: {loss: sum(y), optimizer: {sgd: {lr: 1}}, batch: 4}
""",
    "--entries=fit",
)
def each_step_draws_anew(bundle: Bundle) -> None:
    got = bundle.run("train", "--steps=5", "--seed=3", inputs={"x": np.ones((8, 9), "f4")})
    expect(got, {"w": sum(-2.0 * (uniform_draws((4, 9), 0, run, 3) >= 0.5).sum(0) for run in range(5))}, 0)


def perform(item: Check, work: Path, options: argparse.Namespace) -> str | None:
    """Says what failed, if anything did. `work` is kept only then."""
    work.mkdir()
    store = options.bundles or options.compile_to
    folder = work / "bundle"
    kept = store / options.target / item.name if store else folder
    try:
        if not options.bundles:
            model = work / "model.yaml"
            model.write_text(item.model)
            shutil.rmtree(kept, ignore_errors=True)
            kept.parent.mkdir(parents=True, exist_ok=True)
            command = [str(options.bin / "nnc"), str(model), f"--target={options.target}", "-o", str(kept)]
            execute([*command, *item.flags], options.timeout)
        if options.bundles:
            shutil.copytree(kept, folder)  # `play` adds to the manifest.
        if not options.compile_to:
            item.body(Bundle(folder, options))
    except (Failure, OSError) as failure:
        return f"FAIL {item.name}: {failure}"
    except AssertionError as failure:
        line = traceback.extract_tb(failure.__traceback__)[1].lineno
        return f"FAIL {item.name}, line {line}: {failure}; its files are in {work}"
    shutil.rmtree(work)
    return None


def main() -> int:
    options = make_parser(__doc__).parse_args()
    checks = [item for item in CHECKS if is_selected(item.name, options)]
    work = Path(tempfile.mkdtemp(prefix="nnc-properties-"))
    failed = 0
    with ThreadPoolExecutor(max(1, options.jobs)) as pool:
        for line in filter(None, pool.map(lambda item: perform(item, work / item.name, options), checks)):
            failed += 1
            print(line, flush=True)
    if not failed:
        work.rmdir()
    print(f"{len(checks) - failed} passed, {failed} failed")
    return 1 if failed or not checks else 0


if __name__ == "__main__":
    sys.exit(main())
