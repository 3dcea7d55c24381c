#!/usr/bin/env python3
"""Time PyTorch and JAX on nnc's benchmark workloads.

    peers.py [--device cuda|cpu] [--peer ...] [--workload ...] [--json FILE]

Peers
    torch-eager    plain PyTorch with fused Adam
    torch-graph    the same, replayed from a CUDA graph (CUDA only)
    torch-compile  torch.compile on the loss and on Adam, replayed from a CUDA graph
    torch-tuned    the same with max-autotune (slow to compile, so only on request)
    jax            jax.jit around a lax.scan over the batches, with optax
    jax-tuned      the same with the training scan unrolled (likewise only on request)

A training step takes the next batch of a data set that lives on the device, then
does forward, loss, backward and Adam. Inference is forward alone, with the weights
already in the operand type. Weights and Adam's state are f32. On a CPU everything
is f32 and the batch of 2^18 shrinks to 2^14.

Every peer starts from the same weights and data and runs in a process of its own.
The `loss` column, taken after two epochs, must agree between the peers: the exit
status is 1 if it does not, or if a peer fails.

Times are those of many steps queued back to back, not the latency of a lone call.
`cold s` runs from process start to the first finished step, with empty compiler
caches. `MiB` is the device memory of training, less the data set and the driver's.

Needs numpy, and torch or jax and optax for the peers asked for.
"""

from __future__ import annotations

import argparse
import json
import math
import multiprocessing
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from itertools import pairwise
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, Literal, Protocol

import numpy as np

Array = Any  # a numpy, torch or jax array
Params = dict[str, Array]

PEERS = ("torch-eager", "torch-graph", "torch-compile", "torch-tuned", "jax", "jax-tuned")
LEARNING_RATE = 1e-3
SAMPLES = 11
SAMPLE_SECONDS = 0.03
LOSS_TOLERANCE = 0.05
H100_FLOPS_PER_SECOND = 800e12
H100_BYTES_PER_SECOND = 3.0e12

OCTAVES = 8
GRID_LEVELS, GRID_FEATURES, GRID_MAX_ROWS = 16, 2, 1 << 15
GRID_BASE, GRID_GROWTH, GRID_PRIME = 16, 1.5, 2654435761
IMAGE_SIDE, CHANNELS = 28, (1, 32, 64)
VOCABULARY, CONTEXT, HEADS, BLOCKS = 96, 128, 4, 4


# ---- Workloads ----


@dataclass(frozen=True)
class Workload:
    """A front end (`body`) followed by dense layers of the given widths."""

    body: Literal["none", "frequency", "grid", "cnn", "gpt"]
    widths: tuple[int, ...]
    loss: Literal["mse", "cross_entropy"]
    operands: Literal["f32", "tf32", "f16", "bf16"]
    batch: int
    batches: int  # in the data set, so also the steps of one epoch
    output: Literal["linear", "relu", "sigmoid"] = "linear"
    hidden: Literal["relu", "gelu", "sin"] = "relu"
    bias: bool = True
    weight_decay: float = 0.0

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
    "char_gpt": Workload("gpt", (128, VOCABULARY), "cross_entropy", "bf16", 32, 16, weight_decay=0.01),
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

    def norm(name: str) -> None:
        params[f"{name}.w"] = np.ones(w.widths[0], np.float32)
        params[f"{name}.b"] = np.zeros(w.widths[0], np.float32)

    if w.body == "grid":
        params["grid.table"] = uniform(1e-2, int(grid_levels()["rows"].sum()), GRID_FEATURES)
    elif w.body == "cnn":
        for i, (inputs, outputs) in enumerate(pairwise(CHANNELS)):
            layer(f"conv{i}", outputs, 3, 3, inputs)
    elif w.body == "gpt":
        width = w.widths[0]
        params["token.table"] = uniform(0.04, VOCABULARY, width)
        params["position.table"] = uniform(0.04, CONTEXT, width)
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
        tokens = rng.integers(VOCABULARY, size=(*lead, CONTEXT), dtype=np.int32)
        return tokens, (tokens + 1) % VOCABULARY
    shapes = {"none": (w.widths[0],), "cnn": (IMAGE_SIDE, IMAGE_SIDE, 1)}
    x = rng.random((*lead, *shapes.get(w.body, (2,))), dtype=np.float32)
    if w.loss == "cross_entropy":
        # A pattern per class under the noise. Half of the labels are wrong, so the loss settles.
        classes, wrong = rng.integers(outputs, size=(2, *lead), dtype=np.int32)
        patterns = rng.random((outputs, *x.shape[2:]), dtype=np.float32)
        return x + patterns[classes] - 1, np.where(rng.random(lead) < 0.5, classes, wrong)
    return x, x.take(np.arange(outputs) % x.shape[-1], axis=-1)


def flops(w: Workload) -> tuple[float, float]:
    """Matrix FLOPs of one training step and of one inference step."""
    products: list[float] = []  # multiply-adds per example, first layer first
    dense = [inputs * outputs for inputs, outputs in pairwise(w.widths)]
    if w.body == "cnn":
        products += [(IMAGE_SIDE >> i) ** 2 * 9 * a * b for i, (a, b) in enumerate(pairwise(CHANNELS))]
    if w.body == "gpt":
        width = w.widths[0]
        products += [CONTEXT * (12 * width * width + (CONTEXT + 1) * width)] * BLOCKS
        dense = [CONTEXT * n for n in dense]
    products += dense
    unused_input_gradient = 0 if w.body in ("grid", "gpt") else products[0]
    return 2 * w.batch * (3 * sum(products) - unused_input_gradient), 2 * w.batch * sum(products)


def h100_floor_us(w: Workload) -> tuple[float, float]:
    """The least time for training and inference, if activations never left the chip."""
    x, y = make_data(replace(w, batch=1, batches=1))
    weights = sum(p.size for p in make_params(w).values())
    operand_bytes = 2 if w.operands in ("f16", "bf16") else 4
    outputs = w.widths[-1] * (CONTEXT if w.body == "gpt" else 1)
    # Adam reads and writes three f32 values per weight.
    train_bytes = w.batch * (x.nbytes + y.nbytes) + 24 * weights
    infer_bytes = w.batch * (x.nbytes + outputs * operand_bytes) + operand_bytes * weights
    train, infer = (
        1e6 * max(work / H100_FLOPS_PER_SECOND, moved / H100_BYTES_PER_SECOND)
        for work, moved in zip(flops(w), (train_bytes, infer_bytes), strict=True)
    )
    return train, infer


# ---- The models, written once for both frameworks ----


class Ops(Protocol):
    """What the models need from a framework. Images are [batch, height, width, channel]."""

    xp: Any  # torch or jax.numpy
    constants: Params

    def narrow(self, x: Array) -> Array: ...  # to the operand type
    def to_int(self, x: Array) -> Array: ...
    def rows(self, table: Array, index: Array) -> Array: ...
    def activate(self, name: str, x: Array) -> Array: ...
    def linear(self, x: Array, w: Array, b: Array | None) -> Array: ...
    def conv_relu_pool(self, x: Array, w: Array, b: Array) -> Array: ...
    def layer_norm(self, x: Array, w: Array, b: Array) -> Array: ...
    def causal_attention(self, qkv: Array) -> Array: ...  # of [batch, time, 3, head, feature]


def encode_frequencies(ops: Ops, xy: Array) -> Array:
    angles = (xy[:, :, None] * ops.constants["frequencies"]).reshape(len(xy), -1)
    return ops.xp.concatenate([ops.xp.sin(angles), ops.xp.cos(angles)], axis=1)


def encode_grid(ops: Ops, table: Array, xy: Array) -> Array:
    c = ops.constants
    x, y = xy[:, :1] * c["scale"] + 0.5, xy[:, 1:] * c["scale"] + 0.5
    left, top = ops.to_int(x), ops.to_int(y)
    across, down = x - left, y - top
    features: Array = 0
    for i, x_weight in ((left, 1 - across), (left + 1, across)):
        for j, y_weight in ((top, 1 - down), (top + 1, down)):
            # Only the hash's low bits are used, so the prime can be reduced to fit an int32.
            hashed = (i ^ (j * (GRID_PRIME % GRID_MAX_ROWS))) & (GRID_MAX_ROWS - 1)
            row = ops.xp.where(c["hashed"], hashed, (i + j * c["side"]) % c["rows"])
            features += ops.rows(table, row + c["first_row"]) * (x_weight * y_weight)[:, :, None]
    return features.reshape(len(xy), -1)


def forward(ops: Ops, w: Workload, params: Params, x: Array) -> Array:
    def weights(name: str) -> tuple[Array, Array]:
        return ops.narrow(params[f"{name}.w"]), ops.narrow(params[f"{name}.b"]) if w.bias else None

    if w.body == "frequency":
        x = encode_frequencies(ops, x)
    elif w.body == "grid":
        x = encode_grid(ops, params["grid.table"], x)
    elif w.body == "gpt":
        x = ops.rows(params["token.table"], x) + params["position.table"]
    x = ops.narrow(x)

    if w.body == "cnn":
        for i in range(len(CHANNELS) - 1):
            x = ops.conv_relu_pool(x, *weights(f"conv{i}"))
        x = x.reshape(w.batch, -1)
    elif w.body == "gpt":
        for i in range(BLOCKS):
            h = ops.layer_norm(x, *weights(f"block{i}.norm0"))
            h = ops.linear(h, *weights(f"block{i}.qkv")).reshape(w.batch, CONTEXT, 3, HEADS, -1)
            x = x + ops.linear(ops.causal_attention(h).reshape(x.shape), *weights(f"block{i}.mix"))
            h = ops.layer_norm(x, *weights(f"block{i}.norm1"))
            h = ops.activate("gelu", ops.linear(h, *weights(f"block{i}.up")))
            x = x + ops.linear(h, *weights(f"block{i}.down"))
        x = ops.layer_norm(x, *weights("norm"))

    last = len(w.widths) - 2
    for i in range(last):
        x = ops.activate(w.hidden, ops.linear(x, *weights(f"dense{i}")))
    x = ops.linear(x, *weights(f"dense{last}"))
    return x if w.output == "linear" else ops.activate(w.output, x)


def inference_params(ops: Ops, params: Params) -> Params:
    return {name: p if name.endswith(".table") else ops.narrow(p) for name, p in params.items()}


class Peer(Protocol):
    """A framework set up for one workload. An epoch may return before the device is done."""

    version: str
    hardware: str

    def first_step(self) -> None: ...  # waits for the device
    def prepare(self) -> None: ...  # ends the first epoch, and compiles whatever is left
    def train_epoch(self) -> Array: ...  # returns the last step's loss
    def infer_epoch(self) -> Array: ...
    def wait(self, result: Array) -> None: ...
    def training_bytes(self) -> int | None: ...  # peak on the device, less the data set


# ---- PyTorch ----


class TorchOps:
    def __init__(self, w: Workload, device: str) -> None:
        import torch

        self.xp: Any = torch
        self.f: Any = torch.nn.functional
        self.dtype = {"f16": torch.float16, "bf16": torch.bfloat16}.get(w.operands, torch.float32)
        self.constants = {k: torch.tensor(v, device=device) for k, v in make_constants().items()}

    def narrow(self, x: Array) -> Array:
        return x.to(self.dtype)

    def to_int(self, x: Array) -> Array:
        return x.int()

    def rows(self, table: Array, index: Array) -> Array:
        # Its gradient uses atomic adds, where that of table[index] sorts.
        return table.index_select(0, index.flatten()).unflatten(0, index.shape)

    def activate(self, name: str, x: Array) -> Array:
        return self.f.gelu(x, approximate="tanh") if name == "gelu" else getattr(x, name)()

    def linear(self, x: Array, w: Array, b: Array | None) -> Array:
        return self.f.linear(x, w, b)

    def conv_relu_pool(self, x: Array, w: Array, b: Array) -> Array:
        # The permutations are free: they are PyTorch's channels-last format.
        x = self.f.conv2d(x.permute(0, 3, 1, 2), w.permute(0, 3, 1, 2), b, padding=1)
        return self.f.max_pool2d(x.relu(), 2).permute(0, 2, 3, 1)

    def layer_norm(self, x: Array, w: Array, b: Array) -> Array:
        return self.f.layer_norm(x, w.shape, w, b)

    def causal_attention(self, qkv: Array) -> Array:
        q, k, v = (t.transpose(1, 2) for t in qkv.unbind(2))
        return self.f.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2)


class TorchPeer:
    def __init__(self, peer: str, w: Workload, device: str, params: Params, x: Array, y: Array) -> None:
        import torch

        self.torch: Any = torch
        self.cuda = device == "cuda"
        self.version = f"torch {torch.__version__}"
        self.hardware = torch.cuda.get_device_name() if self.cuda else f"{torch.get_num_threads()} threads"
        self.use_graph = self.cuda and peer != "torch-eager"
        torch.set_float32_matmul_precision("high" if w.operands == "tf32" else "highest")
        torch.backends.cudnn.benchmark = True
        if self.use_graph:  # a graph cannot be captured on the default stream
            torch.cuda.set_stream(torch.cuda.Stream())

        self.ops = ops = TorchOps(w, device)
        self.params = {k: torch.tensor(v, device=device, requires_grad=True) for k, v in params.items()}
        y = y.astype(np.int64) if w.loss == "cross_entropy" else y
        self.batches = [
            (torch.tensor(a, device=device), torch.tensor(b, device=device)) for a, b in zip(x, y, strict=True)
        ]
        self.data_bytes = x.nbytes + y.nbytes
        self.loss_scale = torch.tensor(w.loss_scale, device=device)

        def predict(params: Params, x: Array) -> Array:
            return forward(ops, w, params, x)

        def loss(params: Params, x: Array, y: Array) -> Array:
            output = predict(params, x).float()
            if w.loss == "mse":
                return ops.f.mse_loss(output, y)
            return ops.f.cross_entropy(output.flatten(0, -2), y.flatten())

        mode = {"torch-compile": "default", "torch-tuned": "max-autotune-no-cudagraphs"}.get(peer)
        compile_adam = self.cuda and mode is not None
        self.adam = torch.optim.AdamW(
            self.params.values(),
            lr=LEARNING_RATE,
            eps=w.epsilon,
            weight_decay=w.weight_decay,
            capturable=self.use_graph,
            foreach=compile_adam,
            fused=not compile_adam,
        )
        self.update: Callable[[], Any] = torch.compile(self.adam.step) if compile_adam else self.adam.step
        self.predict, self.loss = predict, loss
        if mode is not None:
            self.predict = torch.compile(predict, mode=mode, fullgraph=True, dynamic=False)
            self.loss = torch.compile(loss, mode=mode, fullgraph=True, dynamic=False)

    def step(self, x: Array, y: Array) -> Array:
        self.adam.zero_grad()
        loss = self.loss(self.params, x, y)
        loss.backward(self.loss_scale)
        self.update()
        return loss.detach()

    def captured(self, epoch: Callable[[], Array]) -> Callable[[], Array]:
        """A whole epoch in one graph, so that no batch has to be copied into place."""
        if not self.use_graph:
            return epoch
        graph = self.torch.cuda.CUDAGraph()
        with self.torch.cuda.graph(graph, stream=self.torch.cuda.current_stream()):
            result = epoch()

        def replay() -> Array:
            graph.replay()
            return result

        return replay

    def first_step(self) -> None:
        self.wait(self.step(*self.batches[0]))

    def prepare(self) -> None:
        if self.cuda:  # leave out the autotuners' scratch memory
            self.torch.cuda.reset_peak_memory_stats()
        for x, y in self.batches[1:]:
            self.step(x, y)
        self.peak_bytes = self.torch.cuda.max_memory_allocated() if self.cuda else None
        frozen = inference_params(self.ops, {k: p.detach().clone() for k, p in self.params.items()})

        def train() -> Array:
            for x, y in self.batches:
                loss = self.step(x, y)
            return loss

        def infer() -> Array:
            with self.torch.inference_mode():
                for x, _ in self.batches:
                    output = self.predict(frozen, x)
            return output

        self.wait(infer())
        self.frozen = frozen  # a graph does not keep its inputs alive
        self.train, self.infer = self.captured(train), self.captured(infer)

    def train_epoch(self) -> Array:
        return self.train()

    def infer_epoch(self) -> Array:
        return self.infer()

    def wait(self, result: Array) -> None:
        if self.cuda:
            self.torch.cuda.synchronize()

    def training_bytes(self) -> int | None:
        return None if self.peak_bytes is None else self.peak_bytes - self.data_bytes


# ---- JAX ----


class JaxOps:
    def __init__(self, w: Workload, device: str) -> None:
        import jax

        self.jax: Any = jax
        self.xp: Any = jax.numpy
        self.dtype = {"f16": "float16", "bf16": "bfloat16"}.get(w.operands, "float32")
        self.attention = "cudnn" if device == "cuda" else "xla"
        self.constants = make_constants()

    def narrow(self, x: Array) -> Array:
        return x.astype(self.dtype)

    def to_int(self, x: Array) -> Array:
        return x.astype("int32")

    def rows(self, table: Array, index: Array) -> Array:
        return table.at[index].get(mode="promise_in_bounds", wrap_negative_indices=False)

    def activate(self, name: str, x: Array) -> Array:
        return getattr(self.xp if name == "sin" else self.jax.nn, name)(x)

    def linear(self, x: Array, w: Array, b: Array | None) -> Array:
        x = self.xp.einsum("...i,oi->...o", x, w)
        return x if b is None else x + b

    def conv_relu_pool(self, x: Array, w: Array, b: Array) -> Array:
        layouts = ("NHWC", "OHWI", "NHWC")
        x = self.jax.lax.conv_general_dilated(x, w, (1, 1), "SAME", dimension_numbers=layouts)
        batch, height, width, channels = x.shape
        return self.jax.nn.relu(x + b).reshape(batch, height // 2, 2, width // 2, 2, channels).max((2, 4))

    def layer_norm(self, x: Array, w: Array, b: Array) -> Array:
        return self.narrow(self.jax.nn.standardize(x.astype("float32"), epsilon=1e-5)) * w + b

    def causal_attention(self, qkv: Array) -> Array:
        q, k, v = self.xp.unstack(qkv, axis=2)
        return self.jax.nn.dot_product_attention(q, k, v, is_causal=True, implementation=self.attention)


class JaxPeer:
    def __init__(self, peer: str, w: Workload, device: str, params: Params, x: Array, y: Array) -> None:
        os.environ["JAX_PLATFORMS"] = device
        os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
        import jax
        import optax

        self.cuda = device == "cuda"
        self.version = f"jax {jax.__version__}"
        self.hardware = jax.devices()[0].device_kind
        if w.operands == "f32":  # the default is TF32
            jax.config.update("jax_default_matmul_precision", "highest")
        self.ops = ops = JaxOps(w, device)
        adam = optax.adamw(LEARNING_RATE, eps=w.epsilon, weight_decay=w.weight_decay)
        unroll = 1 if peer == "jax" else 2 if w.body == "gpt" else 8  # gpt's steps are long already

        def scaled_loss(params: Params, x: Array, y: Array) -> Array:
            output = forward(ops, w, params, x).astype("float32")
            if w.loss == "mse":
                return w.loss_scale * optax.squared_error(output, y).mean()
            return w.loss_scale * optax.softmax_cross_entropy_with_integer_labels(output, y).mean()

        def step(state: Any, batch: tuple[Array, Array]) -> tuple[Any, Array]:
            params, moments = state
            loss, gradients = jax.value_and_grad(scaled_loss)(params, *batch)
            updates, moments = adam.update(gradients, moments, params)
            return (optax.apply_updates(params, updates), moments), loss

        def train(state: Any, data: tuple[Array, Array]) -> tuple[Any, Array]:
            state, losses = jax.lax.scan(step, state, data, unroll=unroll)
            return state, losses[-1] / w.loss_scale

        def infer(params: Params, xs: Array) -> Array:
            def one(i: Array) -> Array:
                x = jax.lax.dynamic_index_in_dim(xs, i, keepdims=False, allow_negative_indices=False)
                return forward(ops, w, params, x)

            # Never unrolled: XLA would merge the steps into one larger batch, even across a barrier.
            return jax.lax.map(one, jax.numpy.arange(w.batches))

        params, self.data = jax.device_put((params, (x, y)))
        self.data_bytes = x.nbytes + y.nbytes
        self.state = (params, jax.jit(adam.init)(params))
        self.train = jax.jit(train, donate_argnums=0).lower(self.state, self.data).compile()
        self.infer = jax.jit(infer)

    def first_step(self) -> None:
        self.wait(self.train_epoch())  # the scan cannot stop sooner

    def prepare(self) -> None:
        self.frozen = inference_params(self.ops, {k: p.copy() for k, p in self.state[0].items()})
        self.wait(self.infer_epoch())

    def train_epoch(self) -> Array:
        self.state, loss = self.train(self.state, self.data)
        return loss

    def infer_epoch(self) -> Array:
        return self.infer(self.frozen, self.data[0])

    def wait(self, result: Array) -> None:
        result.block_until_ready()

    def training_bytes(self) -> int | None:
        plan = self.train.memory_analysis()
        if not self.cuda or plan is None:
            return None
        return int(plan.argument_size_in_bytes + plan.temp_size_in_bytes - self.data_bytes)


# ---- Measuring ----


@dataclass(frozen=True)
class Case:
    workload: str
    peer: str
    device: str
    custom: Workload | None = None  # if `workload` is none of WORKLOADS


@dataclass(frozen=True)
class Result:
    workload: str
    peer: str
    version: str
    hardware: str
    batch: int
    train_us: list[float]  # per step, one value for each sample
    infer_us: list[float]
    cold_seconds: float  # from process start to the first finished step, less making the data
    training_bytes: int | None
    loss: float


def time_steps(peer: Peer, epoch: Callable[[], Array], steps: int) -> list[float]:
    def seconds(epochs: int) -> float:
        start = time.perf_counter()
        for _ in range(epochs):
            result = epoch()
        peer.wait(result)
        return time.perf_counter() - start

    seconds(1)
    epochs = math.ceil(SAMPLE_SECONDS / seconds(1))
    seconds(epochs)
    return [1e6 * seconds(epochs) / (epochs * steps) for _ in range(SAMPLES)]


def measure(case: Case, started: float, caches: str | None, parent: Connection) -> None:
    """Runs in a new process: compile, wait for a turn on the device, then time."""
    if caches is not None:
        for variable in ("TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR", "CUDA_CACHE_PATH"):
            os.environ[variable] = tempfile.mkdtemp(dir=caches)
    w = case.custom or workload_for(case.workload, case.device)
    before_data = time.time()
    arrays = (make_params(w), *make_data(w))
    started += time.time() - before_data

    peer: Peer = (JaxPeer if case.peer.startswith("jax") else TorchPeer)(case.peer, w, case.device, *arrays)
    peer.first_step()
    cold_seconds = time.time() - started
    peer.prepare()
    loss = float(peer.train_epoch())

    parent.send("ready")
    parent.recv()
    result = Result(
        workload=case.workload,
        peer=case.peer,
        version=peer.version,
        hardware=peer.hardware,
        batch=w.batch,
        train_us=time_steps(peer, peer.train_epoch, w.batches),
        infer_us=time_steps(peer, peer.infer_epoch, w.batches),
        cold_seconds=cold_seconds,
        training_bytes=peer.training_bytes(),
        loss=loss,
    )
    parent.send(result)
    parent.recv()  # exiting now would disturb the next case's timing


def run_together(cases: list[Case], caches: str | None) -> list[Result]:
    """Compiles the cases side by side, then times one at a time. Leaves out those that fail."""
    context = multiprocessing.get_context("spawn")
    pipes, processes = {}, []
    for case in cases:
        pipes[case], theirs = context.Pipe()
        processes.append(context.Process(target=measure, args=(case, time.time(), caches, theirs)))
        processes[-1].start()
        theirs.close()

    def receive(case: Case) -> Any:
        try:
            return pipes[case].recv()
        except EOFError:
            print(f"{case.peer} failed on {case.workload}", file=sys.stderr)
            del pipes[case]
            return None

    results = []
    ready = [case for case in cases if receive(case)]
    for case in ready:
        pipes[case].send("time")
        if result := receive(case):
            results.append(result)
    for pipe in pipes.values():
        pipe.send("exit")
    for process in processes:
        process.join()
    return results


# ---- Reporting ----

ROW = "{:<12} {:<14} {:>16} {:>16} {:>7} {:>6} {:>9}"


def format_result(r: Result) -> str:
    def timing(samples: list[float]) -> str:
        low, median, high = statistics.quantiles(samples, n=4)
        return f"{median:.1f} ({(high - low) / median:5.1%})"

    memory = "-" if r.training_bytes is None else f"{r.training_bytes / 2**20:.0f}"
    times = timing(r.train_us), timing(r.infer_us)
    return ROW.format(r.workload, r.peer, *times, f"{r.cold_seconds:.1f}", memory, f"{r.loss:.4g}")


def disagreements(results: list[Result]) -> list[str]:
    """The workloads on which the peers did not reach the same loss."""
    first: dict[str, float] = {}
    return sorted(
        {
            r.workload
            for r in results
            if not math.isclose(r.loss, first.setdefault(r.workload, r.loss), rel_tol=LOSS_TOLERANCE)
        }
    )


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        usage="%(prog)s [options]", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--device", choices=("cuda", "cpu"), default="cuda")
    quick_peers = [p for p in PEERS if "tuned" not in p]
    add("--peer", nargs="+", choices=PEERS, default=quick_peers, help="default: all but the tuned")
    add("--workload", nargs="+", choices=WORKLOADS, default=list(WORKLOADS), help="default: all")
    add("--json", type=Path, metavar="FILE", help="also write every sample to FILE")
    add("--jobs", type=int, default=1, help="cases to compile at once: quicker, but cold times grow")
    add("--reuse-caches", action="store_true", help="keep compiler caches: quicker, but not cold")
    args = parser.parse_args()
    if args.jobs < 1:
        parser.error("--jobs must be at least 1")
    if args.device == "cpu":
        args.peer = [p for p in args.peer if p != "torch-graph"]
        if not args.peer:
            parser.error("torch-graph needs --device cuda")
    return args


def main() -> int:
    args = parse_arguments()
    cases = list(dict.fromkeys(Case(w, p, args.device) for w in args.workload for p in args.peer))
    floors = {w: h100_floor_us(WORKLOADS[w]) for w in args.workload if args.device == "cuda"}
    results: list[Result] = []
    print("Median microseconds per step (interquartile range as a share of it)")
    print(ROW.format("workload", "peer", "train", "infer", "cold s", "MiB", "loss"), flush=True)
    for i in range(0, len(cases), args.jobs):
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as caches:
            for result in run_together(cases[i : i + args.jobs], None if args.reuse_caches else caches):
                results.append(result)
                print(format_result(result), flush=True)
        if args.json:
            report = {
                "device": args.device,
                "jobs": args.jobs,
                "reuse_caches": args.reuse_caches,
                "h100_floor_us": floors,
                "results": [asdict(r) for r in results],
            }
            args.json.write_text(json.dumps(report, indent=1) + "\n")

    for workload, (train, infer) in floors.items():
        print(ROW.format(workload, "H100 floor", f"{train:.3g}", f"{infer:.3g}", "", "", "").rstrip())
    print("; ".join(sorted({f"{r.version} on {r.hardware}" for r in results})))
    mismatched = disagreements(results)
    if mismatched:
        print(f"the peers' losses disagree on {', '.join(mismatched)}", file=sys.stderr)
    return 1 if mismatched or len(results) < len(cases) else 0


if __name__ == "__main__":
    sys.exit(main())
