"""JAX as a peer. It is imported late, after its environment is set."""

from __future__ import annotations

import os
from typing import Any

from networks import forward, inference_params
from workloads import LEARNING_RATE, Array, Params, Workload, make_constants

LAYOUTS = ("NHWC", "OHWI", "NHWC")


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
        x = self.conv(x, w, 1)
        batch, height, width, channels = x.shape
        return self.jax.nn.relu(x + b).reshape(batch, height // 2, 2, width // 2, 2, channels).max((2, 4))

    def conv(self, x: Array, w: Array, stride: int) -> Array:
        padding = [(w.shape[1] // 2,) * 2] * 2
        return self.jax.lax.conv_general_dilated(x, w, (stride, stride), padding, dimension_numbers=LAYOUTS)

    def batch_norm(self, x: Array, w: Array, b: Array) -> Array:
        return self.narrow(self.jax.nn.standardize(x.astype("float32"), axis=(0, 1, 2), epsilon=1e-5) * w + b)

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
            output = forward(ops, w, params, x, training=True).astype("float32")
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
                return forward(ops, w, params, x, training=False)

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
