"""The workloads' networks, written once for both frameworks."""

from __future__ import annotations

from typing import Any, Protocol

from workloads import BLOCKS, CHANNELS, GRID_MAX_ROWS, GRID_PRIME, HEADS, RESIDUAL_BLOCKS, Array, Params, Workload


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
    def conv(self, x: Array, w: Array, stride: int) -> Array: ...  # padded by half the kernel
    def batch_norm(self, x: Array, w: Array, b: Array) -> Array: ...  # by the batch's own statistics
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


def residual_features(ops: Ops, params: Params, x: Array, training: bool) -> Array:
    # The peers are spared the running statistics: in inference a norm only scales and shifts.
    def normed(name: str, x: Array, stride: int = 1) -> Array:
        x = ops.conv(x, ops.narrow(params[f"{name}.filter"]), stride)
        scale, shift = params[f"{name}.w"], params[f"{name}.b"]
        return ops.batch_norm(x, scale, shift) if training else x * scale + shift

    x = ops.activate("relu", normed("stem", x))
    for i, (_, _, stride) in enumerate(RESIDUAL_BLOCKS):
        h = normed(f"block{i}.second", ops.activate("relu", normed(f"block{i}.first", x, stride)))
        x = ops.activate("relu", h + (normed(f"block{i}.shortcut", x, stride) if stride > 1 else x))
    return x.mean((1, 2))


def forward(ops: Ops, w: Workload, params: Params, x: Array, training: bool) -> Array:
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
    elif w.body == "resnet":
        x = residual_features(ops, params, x, training)
    elif w.body == "gpt":
        for i in range(BLOCKS):
            h = ops.layer_norm(x, *weights(f"block{i}.norm0"))
            h = ops.linear(h, *weights(f"block{i}.qkv")).reshape(w.batch, w.context, 3, HEADS, -1)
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
