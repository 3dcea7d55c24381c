"""The benchmark workloads: their sizes, first weights, data and FLOPs."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Literal

import numpy as np

Array = Any  # a numpy, torch or jax array
Params = dict[str, Array]

LEARNING_RATE = 1e-3
H100_FLOPS_PER_SECOND = 800e12
H100_BYTES_PER_SECOND = 3.0e12

OCTAVES = 8
GRID_LEVELS, GRID_FEATURES, GRID_MAX_ROWS = 16, 2, 1 << 15
GRID_BASE, GRID_GROWTH, GRID_PRIME = 16, 1.5, 2654435761
IMAGE_SIDE, CHANNELS = 28, (1, 32, 64)
VOCABULARY, HEADS, BLOCKS = 96, 4, 4
PHOTO_SIDE, STEM_CHANNELS = 32, 32
RESIDUAL_BLOCKS = ((32, 32, 1), (32, 64, 2), (64, 128, 2))  # channels in, channels out, stride


@dataclass(frozen=True)
class Workload:
    """A front end (`body`) followed by dense layers of the given widths."""

    body: Literal["none", "frequency", "grid", "cnn", "resnet", "gpt"]
    widths: tuple[int, ...]
    loss: Literal["mse", "cross_entropy"]
    operands: Literal["f32", "tf32", "f16", "bf16"]
    batch: int
    batches: int  # in the data set, so also the steps of one epoch
    output: Literal["linear", "relu", "sigmoid"] = "linear"
    hidden: Literal["relu", "gelu", "sin"] = "relu"
    bias: bool = True
    weight_decay: float = 0.0
    context: int = 1  # tokens in an example
    data: Literal["float32", "float16"] = "float32"

    @property
    def loss_scale(self) -> float:
        """Keeps f16 gradients from underflowing; Adam cancels it (see `epsilon`)."""
        return 1024.0 if self.operands == "f16" else 1.0

    @property
    def epsilon(self) -> float:
        return 1e-8 * self.loss_scale


WORKLOADS = {
    "xor": Workload("none", (2, 16, 8, 1), "mse", "f32", 4, 256, output="sigmoid"),
    "image_fit": Workload("frequency", (32, 32, 32, 32, 3), "mse", "f16", 512, 128, output="relu"),
    "field64": Workload("none", (32, *[64] * 4, 16), "mse", "f16", 1 << 18, 8, bias=False),
    "field128": Workload("none", (32, *[128] * 4, 16), "mse", "f16", 1 << 18, 8, bias=False),
    "hashgrid": Workload("grid", (32, 64, 64, 3), "mse", "f16", 1 << 18, 8, bias=False),
    "fashion_mlp": Workload("none", (784, 256, 128, 10), "cross_entropy", "tf32", 128, 128),
    "fashion_cnn": Workload("cnn", (3136, 128, 10), "cross_entropy", "bf16", 128, 64),
    "char_gpt": Workload("gpt", (128, VOCABULARY), "cross_entropy", "bf16", 32, 16, weight_decay=0.01, context=128),
    "resnet": Workload("resnet", (128, 10), "cross_entropy", "f16", 128, 16),
    "wide_gpt": Workload("gpt", (256, VOCABULARY), "cross_entropy", "bf16", 32, 8, weight_decay=0.01, context=256),
    "product": Workload("none", (4096, 4096), "mse", "f16", 4096, 2, bias=False, data="float16"),
}


def workload_for(name: str, device: str) -> Workload:
    w = WORKLOADS[name]
    if device == "cuda":
        return w
    w = replace(w, operands="f32", batch=min(w.batch, 1 << 14))
    return replace(w, batches=max(2, min(w.batches, int(1e10 / flops(w)[0]))))


def grid_levels() -> dict[str, np.ndarray]:
    """Per-level constants of the hash grid, laid out as in Instant NGP."""
    scale = GRID_BASE * GRID_GROWTH ** np.arange(GRID_LEVELS) - 1
    side = np.ceil(scale).astype(np.int32) + 1
    rows = np.minimum((side * side + 7) // 8 * 8, GRID_MAX_ROWS)
    return {
        "scale": scale.astype(np.float32),
        "side": side,
        "rows": rows,
        "first_row": (np.cumsum(rows) - rows).astype(np.int32),
        "hashed": side * side > rows,
    }


def resnet_filters() -> Iterator[tuple[str, int, int, int, int]]:
    """Each convolution's name, the side of its result, and its outputs, kernel and inputs."""
    side = PHOTO_SIDE
    yield "stem", side, STEM_CHANNELS, 3, 3
    for i, (inputs, outputs, stride) in enumerate(RESIDUAL_BLOCKS):
        side //= stride
        yield f"block{i}.first", side, outputs, 3, inputs
        yield f"block{i}.second", side, outputs, 3, outputs
        if stride > 1:
            yield f"block{i}.shortcut", side, outputs, 1, inputs


def make_constants() -> Params:
    return {
        "frequencies": (np.pi * 2.0 ** np.arange(OCTAVES)).astype(np.float32),
        **grid_levels(),
    }


def make_params(w: Workload) -> Params:
    """Initial weights. Matrices are [out, in] and filters [out, height, width, in]."""
    rng = np.random.default_rng(0)
    params: Params = {}

    def uniform(bound: float, *shape: int) -> Array:
        return rng.uniform(-bound, bound, shape).astype(np.float32)

    def layer(name: str, outputs: int, *inputs: int) -> None:
        bound = math.prod(inputs) ** -0.5
        params[f"{name}.w"] = uniform(bound, outputs, *inputs)
        if w.bias:
            params[f"{name}.b"] = np.full(outputs, 0.1 * bound, np.float32)

    def norm(name: str, width: int = w.widths[0]) -> None:
        params[f"{name}.w"] = np.ones(width, np.float32)
        params[f"{name}.b"] = np.zeros(width, np.float32)

    if w.body == "grid":
        params["grid.table"] = uniform(1e-2, int(grid_levels()["rows"].sum()), GRID_FEATURES)
    elif w.body == "cnn":
        for i, (inputs, outputs) in enumerate(pairwise(CHANNELS)):
            layer(f"conv{i}", outputs, 3, 3, inputs)
    elif w.body == "resnet":
        for name, _, outputs, kernel, inputs in resnet_filters():
            params[f"{name}.filter"] = uniform((kernel * kernel * inputs) ** -0.5, outputs, kernel, kernel, inputs)
            norm(name, outputs)
    elif w.body == "gpt":
        width = w.widths[0]
        params["token.table"] = uniform(0.04, VOCABULARY, width)
        params["position.table"] = uniform(0.04, w.context, width)
        for i in range(BLOCKS):
            norm(f"block{i}.norm0")
            layer(f"block{i}.qkv", 3 * width, width)
            layer(f"block{i}.mix", width, width)
            norm(f"block{i}.norm1")
            layer(f"block{i}.up", 4 * width, width)
            layer(f"block{i}.down", width, 4 * width)
        norm("norm")
    for i, (inputs, outputs) in enumerate(pairwise(w.widths)):
        layer(f"dense{i}", outputs, inputs)
    return params


def make_data(w: Workload) -> tuple[np.ndarray, np.ndarray]:
    """Random inputs and targets as [batches, batch, ...]. The targets can be learnt."""
    rng = np.random.default_rng(1)
    lead, outputs = (w.batches, w.batch), w.widths[-1]
    if w.body == "gpt":
        tokens = rng.integers(VOCABULARY, size=(*lead, w.context), dtype=np.int32)
        return tokens, (tokens + 1) % VOCABULARY
    shapes = {"none": (w.widths[0],), "cnn": (IMAGE_SIDE, IMAGE_SIDE, 1), "resnet": (PHOTO_SIDE, PHOTO_SIDE, 3)}
    x = rng.random((*lead, *shapes.get(w.body, (2,))), dtype=np.float32)
    if w.loss == "cross_entropy":
        # A pattern per class under the noise. Half of the labels are wrong, so the loss settles.
        classes, wrong = rng.integers(outputs, size=(2, *lead), dtype=np.int32)
        patterns = rng.random((outputs, *x.shape[2:]), dtype=np.float32)
        return x + patterns[classes] - 1, np.where(rng.random(lead) < 0.5, classes, wrong)
    x = x.astype(w.data, copy=False)
    return x, x.take(np.arange(outputs) % x.shape[-1], axis=-1)


def flops(w: Workload) -> tuple[float, float]:
    """Matrix FLOPs of one training step and of one inference step."""
    products: list[float] = []  # multiply-adds per example, first layer first
    dense = [inputs * outputs for inputs, outputs in pairwise(w.widths)]
    if w.body == "cnn":
        products += [(IMAGE_SIDE >> i) ** 2 * 9 * a * b for i, (a, b) in enumerate(pairwise(CHANNELS))]
    if w.body == "resnet":
        products += [(side * kernel) ** 2 * outputs * inputs for _, side, outputs, kernel, inputs in resnet_filters()]
    if w.body == "gpt":
        width = w.widths[0]
        products += [w.context * (12 * width * width + (w.context + 1) * width)] * BLOCKS
        dense = [w.context * n for n in dense]
    products += dense
    unused_input_gradient = 0 if w.body in ("grid", "gpt") else products[0]
    return 2 * w.batch * (3 * sum(products) - unused_input_gradient), 2 * w.batch * sum(products)


def h100_floor_us(w: Workload) -> tuple[float, float]:
    """The least time for training and inference, if activations never left the chip."""
    x, y = make_data(replace(w, batch=1, batches=1))
    weights = sum(p.size for p in make_params(w).values())
    operand_bytes = 2 if w.operands in ("f16", "bf16") else 4
    outputs = w.widths[-1] * w.context
    # Adam reads and writes three f32 values per weight.
    train_bytes = w.batch * (x.nbytes + y.nbytes) + 24 * weights
    infer_bytes = w.batch * (x.nbytes + outputs * operand_bytes) + operand_bytes * weights
    train, infer = (
        1e6 * max(work / H100_FLOPS_PER_SECOND, moved / H100_BYTES_PER_SECOND)
        for work, moved in zip(flops(w), (train_bytes, infer_bytes), strict=True)
    )
    return train, infer
