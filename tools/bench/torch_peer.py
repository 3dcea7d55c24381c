"""PyTorch as a peer. It is imported late, so that a cold start includes that."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from networks import forward, inference_params
from workloads import LEARNING_RATE, Array, Params, Workload, make_constants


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

    def conv(self, x: Array, w: Array, stride: int) -> Array:
        x = self.f.conv2d(x.permute(0, 3, 1, 2), w.permute(0, 3, 1, 2), stride=stride, padding=w.shape[1] // 2)
        return x.permute(0, 2, 3, 1)

    def batch_norm(self, x: Array, w: Array, b: Array) -> Array:
        return self.f.batch_norm(x.permute(0, 3, 1, 2), None, None, w, b, training=True).permute(0, 2, 3, 1)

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
            return forward(ops, w, params, x, training=False)

        def loss(params: Params, x: Array, y: Array) -> Array:
            output = forward(ops, w, params, x, training=True).float()
            if w.loss == "mse":
                return ops.f.mse_loss(output, y.float())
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
