"""Initial weights and the random functions."""

from __future__ import annotations

import math
from typing import Callable

import numpy as np

from run import Array, Tensors

from .harness import Bundle, check, expect, named, normal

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
        return np.array(np.asarray(x, "u8") & np.uint64(0xFFFFFFFF), ndmin=1)

    def mix(x: Array) -> Array:
        for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35), (16, 1)):
            x = wrap((wrap(x) ^ (wrap(x) >> np.uint64(shift))) * np.uint64(factor))
        return x

    inner = mix(wrap(key) + np.uint64(0x9E3779B9))
    return mix(mix(wrap(counter) + inner) ^ mix(inner + np.uint64(0x9E3779B9)))


def uniform_draws(shape: tuple[int, ...], key: int, run: int = 0, seed: int = 0) -> Array:
    """What the call with this number draws."""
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
    samples: Tensors = {}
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


@check("{inputs: {x: [batch, 9]}, model: [uniform_like]}", "--entries=infer")
def an_input_that_is_not_read_still_sets_the_batch(bundle: Bundle) -> None:
    want = {"output": uniform_draws((6, 9), 0)}
    expect(bundle.run("infer", inputs=normal(x=(6, 9))), want, 0)
    expect(bundle.run("infer", "--batch=6"), want, 0)
