"""Small modules, through both of PyTorch's exporters.

RUN: %torch %s
"""

import unittest

import torch
from compare import FIXED, check
from torch import nn
from torch.nn import functional


class Picture(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(
            nn.Conv2d(3, 8, 3, 2, 1, bias=False), nn.BatchNorm2d(8), nn.ReLU(), nn.MaxPool2d(3, 2, 1)
        )
        self.depthwise = nn.Conv2d(8, 8, 3, padding=1, groups=8, padding_mode="reflect")
        self.norm = nn.GroupNorm(2, 8)
        self.up = nn.ConvTranspose2d(16, 4, 2, 2)
        self.head = nn.Linear(8, 5)
        self.stem[1].running_var.uniform_(0.5, 2)
        self.stem[1].running_mean.normal_()

    def forward(self, x):
        h = self.stem(x)
        mixed = functional.silu(self.norm(self.depthwise(h)))
        picture = functional.interpolate(self.up(torch.cat([h, mixed], 1)), scale_factor=2, mode="bilinear")
        return picture, self.head(functional.adaptive_avg_pool2d(mixed, 1).flatten(1))


class Text(nn.Module):
    def __init__(self):
        super().__init__()
        self.tokens, self.positions = nn.Embedding(50, 16), nn.Embedding(40, 16)
        self.norm, self.qkv, self.head = nn.LayerNorm(16), nn.Linear(16, 48), nn.Linear(16, 50, bias=False)
        self.head.weight = self.tokens.weight

    def forward(self, ids):
        rows, length = ids.shape
        h = self.tokens(ids) + self.positions(torch.arange(length))
        q, k, v = (each.view(rows, length, 2, 8).transpose(1, 2) for each in self.qkv(self.norm(h)).chunk(3, -1))
        mixed = functional.scaled_dot_product_attention(q, k, v, is_causal=True)
        return self.head(h + functional.gelu(mixed.transpose(1, 2).reshape(rows, length, 16)))


class Encoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = nn.TransformerEncoderLayer(16, 2, 32, batch_first=True)

    def forward(self, x, padding):
        return self.layer(x, src_key_padding_mask=padding)


class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm = nn.LSTM(5, 8, 2, batch_first=True, bidirectional=True)
        self.gru = nn.GRU(16, 6, 2, batch_first=True)

    def forward(self, x):
        steps, last = self.gru(self.lstm(x)[0])
        return steps, last[0]


def padded(rows, length):
    return {"x": torch.randn(rows, length, 16), "padding": torch.arange(length) > torch.arange(rows)[:, None]}


class Dynamo(unittest.TestCase):
    def setUp(self):
        torch.manual_seed(0)

    def check(self, *arguments):
        check(*arguments)

    def test_picture(self):
        example, other = {"x": torch.randn(2, 3, 16, 20)}, {"x": torch.randn(3, 3, 29, 13)}
        self.check(Picture(), example, [other], {"x": {2: "height", 3: "width"}})

    def test_text(self):
        example, *others = ({"ids": torch.randint(50, shape)} for shape in [(2, 7), (1, 1), (3, 33)])
        self.check(Text(), example, others, {"ids": {1: "length"}})

    def test_encoder(self):
        self.check(Encoder(), padded(2, 7), [padded(5, 7)])

    def test_recurrent(self):
        self.check(Recurrent(), {"x": torch.randn(2, 6, 5)}, [{"x": torch.randn(3, 6, 5)}])

    def test_fixed_batch(self):
        self.check(Text(), {"ids": torch.randint(50, (2, 7))}, [], FIXED)


class TorchScript(Dynamo):
    def check(self, *arguments):
        check(*arguments, dynamo=False, opset_version=17)

    def test_recurrent(self):
        self.check(Recurrent(), {"x": torch.randn(2, 6, 5)}, [{"x": torch.randn(3, 11, 5)}], {"x": {1: "length"}})

    def test_oldest_opset(self):
        check(Picture(), {"x": torch.randn(2, 3, 16, 20)}, dynamo=False, opset_version=11)


unittest.main()
