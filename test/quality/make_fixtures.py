#!/usr/bin/env python3
"""Writes what PyTorch gives for two examples into Inputs/, where check.py compares nnc with it.

Needs torch and safetensors, and nnc and nnc-run on the PATH. The images in fashion_cnn.logits.safetensors
are from Fashion-MNIST (Zalando Research, MIT licence).
"""

from __future__ import annotations

import argparse
import gzip
import itertools
import json
import subprocess
import tempfile
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn import functional as F

FIXTURES = Path(__file__).resolve().parent / "Inputs"
EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
FASHION = Path("/usr/share/datasets/fashion-mnist")
TEXT = Path("/usr/share/common-licenses/GPL-3")


class FashionCnn(nn.Module):  # type: ignore[misc, unused-ignore]
    def __init__(self) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(1, 32, 3, padding=1)
        self.conv2 = nn.Conv2d(32, 64, 3, padding=1)
        self.fc = nn.Linear(64 * 7 * 7, 128)
        self.logits = nn.Linear(128, 10)

    def forward(self, image: Tensor) -> Tensor:
        x = F.max_pool2d(F.relu(self.conv1(image / 255)), 2)
        x = F.max_pool2d(F.relu(self.conv2(x)), 2)
        return self.logits(F.relu(self.fc(x.flatten(1))))


class Transformer(nn.Module):  # type: ignore[misc, unused-ignore]
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.norm1 = nn.LayerNorm(width)
        self.qkv = nn.Linear(width, 3 * width)
        self.proj = nn.Linear(width, width)
        self.norm2 = nn.LayerNorm(width)
        self.up = nn.Linear(width, 4 * width)
        self.down = nn.Linear(4 * width, width)

    def forward(self, x: Tensor) -> Tensor:
        q, k, v = self.qkv(self.norm1(x)).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        x = x + self.proj(F.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2).flatten(2))
        return x + self.down(F.gelu(self.up(self.norm2(x)), approximate="tanh"))


class CharGpt(nn.Module):  # type: ignore[misc, unused-ignore]
    def __init__(self, vocabulary: int, context: int, width: int, heads: int, depth: int) -> None:
        super().__init__()
        self.position = nn.Parameter(torch.zeros(context, width))
        self.token = nn.Embedding(vocabulary, width)
        self.layers = nn.Sequential(*(Transformer(width, heads) for _ in range(depth)))
        self.norm = nn.LayerNorm(width)
        self.logits = nn.Linear(width, vocabulary)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.logits(self.norm(self.layers(self.token(tokens) + self.position)))


def as_tensor(data: bytes) -> Tensor:
    return torch.frombuffer(bytearray(data), dtype=torch.uint8)


def read_fashion(split: str) -> tuple[Tensor, Tensor]:
    images = gzip.decompress((FASHION / f"{split}-images-idx3-ubyte.gz").read_bytes())
    labels = gzip.decompress((FASHION / f"{split}-labels-idx1-ubyte.gz").read_bytes())
    return as_tensor(images[16:]).view(-1, 1, 28, 28), as_tensor(labels[8:]).long()


def write_losses(example: str, losses: dict[int, float]) -> None:
    rounded = {steps: round(loss, 6) for steps, loss in losses.items()}
    (FIXTURES / f"{example}.losses.json").write_text(json.dumps(rounded) + "\n")


def fashion_cnn_weights() -> None:
    """The weights after one epoch, and their logits for the first test images."""
    torch.manual_seed(0)
    model = FashionCnn()
    optimizer = torch.optim.Adam(model.parameters())
    images, labels = read_fashion("train")
    for rows in torch.randperm(len(images)).split(128):
        optimizer.zero_grad()
        F.cross_entropy(model(images[rows]), labels[rows]).backward()
        optimizer.step()

    # f16 halves the file. The logits are those of the rounded weights.
    save_file(model.half().state_dict(), FIXTURES / "fashion_cnn.weights.safetensors")
    image = read_fashion("t10k")[0][:100]
    with torch.no_grad():
        save_file({"image": image, "logits": model.float()(image)}, FIXTURES / "fashion_cnn.logits.safetensors")


def initial_weights(example: str) -> dict[str, Tensor]:
    """nnc draws the same ones on every target, so they need not be stored."""
    with tempfile.TemporaryDirectory() as work:
        subprocess.run(["nnc", EXAMPLES / f"{example}.yaml", "--target=cpu", "--entries=init", "-o", work], check=True)
        subprocess.run(["nnc-run", work, "init", "--save", f"{work}/weights"], check=True)
        return dict(load_file(f"{work}/weights"))


def fashion_cnn_losses() -> None:
    """The test loss after the first batches of the training set, in their order."""
    steps = 30
    model = FashionCnn()
    model.load_state_dict(initial_weights("fashion_cnn"))
    optimizer = torch.optim.Adam(model.parameters())
    images, labels = read_fashion("train")
    for rows in torch.arange(steps * 128).split(128):
        optimizer.zero_grad()
        F.cross_entropy(model(images[rows]), labels[rows]).backward()
        optimizer.step()

    images, labels = read_fashion("t10k")
    with torch.no_grad():
        logits = torch.cat([model(part) for part in images.split(100)])
    write_losses("fashion_cnn", {steps: F.cross_entropy(logits, labels).item()})


def char_gpt_losses() -> None:
    """The loss over the whole text after runs of some lengths, with the batches in the text's order."""
    context = 64
    text = as_tensor(TEXT.read_bytes()).long()
    # Each row ends with the first character of the next.
    rows = text.unfold(0, context + 1, context)

    def loss_after(steps: int) -> float:
        model = CharGpt(vocabulary=128, context=context, width=64, heads=4, depth=2)
        model.load_state_dict(initial_weights("char_gpt"))

        def loss(batch: Tensor) -> Tensor:
            return F.cross_entropy(model(batch[:, :-1]).flatten(0, 1), batch[:, 1:].flatten())

        optimizer = torch.optim.AdamW(model.parameters(), lr=0.01)
        schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: min((step + 1) / 20, 1 - step / steps))
        for batch in itertools.islice(itertools.cycle(rows.split(16)), steps):
            optimizer.zero_grad()
            loss(batch).backward()
            optimizer.step()
            schedule.step()
        with torch.no_grad():
            return float(loss(rows))

    write_losses("char_gpt", {steps: loss_after(steps) for steps in (5, 25, 100, 600)})


if __name__ == "__main__":
    makers = {maker.__name__: maker for maker in [fashion_cnn_weights, fashion_cnn_losses, char_gpt_losses]}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fixture", choices=makers)
    makers[parser.parse_args().fixture]()
