"""Cases: small dense networks, the forms of their steps, and optimizers."""

import math
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.optim import SGD, Adam, AdamW, RMSprop

from fields import frequency
from twin import Twin, case, cross_entropy


@case(3)
def dense_multiply(m: Twin) -> None:
    """
    # The smallest model: no parameters, no batch.
    inputs:
      a: [3]
      b: [3]
    model:
      - a * b
    """
    m.output(output=m.given("a", [2, 2, 2]) * m.given("b", [1, 2, 3]))


@case(5, backward=True)
def dense_relu_sum(m: Twin) -> None:
    """
    # The gradient of a sum of relus, from `backward`.
    inputs:
      x: {shape: [5], grad: true}
    model:
      - relu
      - sum
    """
    m.output(output=F.relu(m.given("x", [-2, -1, 0, 2, 4], grad=True)).sum())


@case(4, 25, Adam, lr=0.02)
def dense_xor(m: Twin) -> Tensor:
    """
    # Three layers learn exclusive or.
    inputs:
      x: [batch, 2]
      y: [batch, 1]
    model:
      - linear: {name: l1, units: 16, activation: relu}
      - linear: {name: l2, units: 8, activation: relu}
      - linear: {name: l3, units: 1, activation: sigmoid}
    train:
      loss: mse(l3, y)
      optimizer: {adam: {lr: 0.02}}
      batch: 4
      steps: 500
    data:
      train:
        x: [[0, 0], [0, 1], [1, 0], [1, 1]]
        y: [[0], [1], [1], [0]]
    """
    h = F.relu(m.linear("l1", m.given("x", [[0, 0], [0, 1], [1, 0], [1, 1]]), 16))
    p = torch.sigmoid(m.linear("l3", F.relu(m.linear("l2", h, 8)), 1))
    m.output(l3=p)
    return F.mse_loss(p, m.given("y", [[0], [1], [1], [0]]))


@case(5, 100, SGD, lr=0.1)
def dense_logistic_regression(m: Twin) -> Tensor:
    """
    # 100 steps of plain gradient descent on five points.
    inputs:
      x: [batch, 2]
      y: [batch, 1]
    model:
      - linear: {name: p, units: 1, init: 0.001, activation: sigmoid}
    train:
      loss: bce(p, y)
      optimizer: {sgd: {lr: 0.1}}
      batch: 5
      steps: 100
    """
    x = m.given("x", [[0, 0], [1, 0], [1, 0], [1, 1], [1, 1]])
    w, b = m.weight("p.weight", lambda: torch.full((1, 2), 0.001)), m.weight("p.bias", lambda: torch.zeros(1))
    p = torch.sigmoid(F.linear(x, w, b))
    m.output(p=p)
    return F.binary_cross_entropy(p, m.given("y", [[0], [0], [0], [1], [1]]))


@case(513, backward=True)
def dense_single_layer(m: Twin) -> None:
    """
    # One layer from 8 to 16, with the gradient of its input.
    inputs:
      x: {shape: [batch, 8], grad: true}
    model:
      - linear: {name: layer, units: 16, activation: relu}
    """
    m.output(layer=F.relu(m.linear("layer", m.normal("x", 8, grad=True), 16)))


def image_fit(m: Twin) -> Tensor:
    h = frequency(m.lattice("xy", 2, cells=256) * 2 - 1, 8)
    for i in range(3):
        h = F.relu(m.linear(f"hidden.{i}", h, 32))
    color = F.relu(m.linear("color", h, 3))
    m.output(color=color)
    return F.mse_loss(color, m.uniform("rgb", 3))


@case(513, 3, Adam, lr=0.01, eps=1e-2)
def dense_image_fit_f16(m: Twin) -> Tensor:
    """
    # Pixel coordinates to colours. The large eps keeps Adam from magnifying f16 rounding.
    precision: f16
    inputs:
      xy: [batch, 2]
      rgb: [batch, 3]
    model:
      - frequency(xy * 2 - 1, 8)
      - linear: {name: hidden, units: 32, activation: relu, repeat: 3}
      - linear: {name: color, units: 3, activation: relu}
    train:
      loss: mse(color, rgb)
      metrics: {psnr: 'psnr(color, rgb)'}
      optimizer: {adam: {lr: 0.01, eps: 1e-2}}
      batch: 512
    """
    return image_fit(m)


@case(37, 3, Adam, lr=0.01, eps=1e-4)
def dense_image_fit(m: Twin) -> Tensor:
    """
    # Pixel coordinates to colours, in f32, on a batch far below the tuned one.
    inputs:
      xy: [batch, 2]
      rgb: [batch, 3]
    model:
      - frequency(xy * 2 - 1, 8)
      - linear: {name: hidden, units: 32, activation: relu, repeat: 3}
      - linear: {name: color, units: 3, activation: relu}
    train:
      loss: mse(color, rgb)
      optimizer: {adam: {lr: 0.01, eps: 1e-4}}
      batch: 512
    """
    return image_fit(m)


def field(m: Twin, width: int, depth: int) -> Tensor:
    h = m.normal("x", 32)
    for i in range(depth):
        h = F.relu(m.linear(f"hidden.{i}", h, width, bias=False, gain=1.4))
    out = m.linear("out", h, 16, bias=False)
    m.output(out=out)
    return F.mse_loss(out, m.normal("y", 16))


@case(513, 3, Adam, lr=3e-3, eps=1e-2)
def dense_field64_f16(m: Twin) -> Tensor:
    """
    # The field64 benchmark on a small batch. The large eps keeps Adam from magnifying f16 rounding.
    precision: f16
    constants: {width: 64, depth: 4}
    inputs:
      x: [batch, 32]
      y: [batch, 16]
    model:
      - linear: {name: hidden, units: width, bias: false, activation: relu, repeat: depth}
      - linear: {name: out, units: 16, bias: false}
    train:
      loss: mse(out, y)
      optimizer: {adam: {lr: 3e-3, eps: 1e-2}}
      batch: 2 ** 18
    """
    return field(m, 64, 4)


@case(300, 3, Adam, lr=3e-3, eps=1e-2)
def dense_field128_f16(m: Twin) -> Tensor:
    """
    # The field128 benchmark, less deep. The large eps keeps Adam from magnifying f16 rounding.
    precision: f16
    constants: {width: 128, depth: 3}
    inputs:
      x: [batch, 32]
      y: [batch, 16]
    model:
      - linear: {name: hidden, units: width, bias: false, activation: relu, repeat: depth}
      - linear: {name: out, units: 16, bias: false}
    train:
      loss: mse(out, y)
      optimizer: {adam: {lr: 3e-3, eps: 1e-2}}
      batch: 2 ** 18
    """
    return field(m, 128, 3)


@case(37, 8, SGD, lr=0.1)
def dense_odd_widths_f16(m: Twin) -> Tensor:
    """
    # Widths that fit no tile, an f16 input, and steps so large that a stale f16 copy of a weight shows.
    precision: f16
    inputs:
      x: {shape: [batch, 17], type: f16}
      y: [batch, 3]
    model:
      - linear: {name: a, units: 33, activation: tanh}
      - linear: {name: b, units: 100, activation: silu}
      - linear: {name: c, units: 3}
    train:
      loss: mse(c, y)
      optimizer: {sgd: {lr: 0.1}}
      batch: 37
    """
    x = m.drawn("x", lambda: torch.randn(m.batch, 17).half())
    c = m.linear("c", F.silu(m.linear("b", torch.tanh(m.linear("a", x, 33)), 100)), 3)
    m.output(c=c)
    return F.mse_loss(c, m.normal("y", 3))


@case(37, 4, SGD, lr=0.1)
def dense_mlp_bf16(m: Twin) -> Tensor:
    """
    # A smooth network in bf16, with the gradient of its input.
    precision: bf16
    inputs:
      x: {shape: [batch, 33], grad: true}
      y: [batch, 17]
    model:
      - linear: {name: hidden, units: 48, activation: gelu, repeat: 2}
      - linear: {name: out, units: 17}
    train:
      loss: mse(out, y)
      optimizer: {sgd: {lr: 0.1}}
      batch: 64
    """
    h = F.gelu(m.linear("hidden.0", m.normal("x", 33, grad=True), 48))
    out = m.linear("out", F.gelu(m.linear("hidden.1", h, 48)), 17)
    m.output(out=out)
    return F.mse_loss(out, m.normal("y", 17))


@case(129, 3, SGD, lr=0.05, momentum=0.9)
def dense_classifier_tf32(m: Twin) -> Tensor:
    """
    # The fashion_mlp benchmark in small: bytes in, classes out.
    precision: tf32
    inputs:
      image: {shape: [batch, 100], type: u8}
      label: {shape: [batch], type: i32}
    model:
      - image / 255
      - linear: {name: fc1, units: 33, activation: relu}
      - linear: {name: fc2, units: 17, activation: relu}
      - linear: {name: logits, units: 10}
    train:
      loss: cross_entropy(logits, label)
      metrics: {accuracy: 'accuracy(logits, label)'}
      optimizer: {sgd: {lr: 0.05, momentum: 0.9}}
      batch: 128
    """
    h = F.relu(m.linear("fc1", m.real(m.bytes("image", 100)) / 255, 33))
    logits = m.linear("logits", F.relu(m.linear("fc2", h, 17)), 10)
    m.output(logits=logits)
    return cross_entropy(logits, m.ints("label", hi=10))


@case(37, 5, Adam, schedule=lambda step: 1e-2 * 0.5 ** (step // 2))
def dense_step_forms(m: Twin) -> Tensor:
    """
    # Mapping, word and expression steps together, and a staircase learning rate.
    format: 1
    name: forms
    constants: {width: 17}
    inputs:
      image: {shape: [batch, 5, 7], type: u8}
      label: {shape: [batch], type: i32}
    model:
      - image / 255
      - flatten
      - linear: {units: width, activation: relu, repeat: 2, name: hidden}
      - logits = linear(_, 10)
    outputs: [logits]
    train:
      loss: cross_entropy(logits, label)
      metrics: {accuracy: 'accuracy(logits, label)'}
      optimizer: {adam: {lr: 1e-2 * 0.5 ** (step // 2)}}
      batch: 128
      epochs: 5
    """
    h = (m.real(m.bytes("image", 5, 7)) / 255).flatten(1)
    logits = m.linear("logits", F.relu(m.linear("hidden.1", F.relu(m.linear("hidden.0", h, 17)), 17)), 10)
    m.output(logits=logits)
    return cross_entropy(logits, m.ints("label", hi=10))


@case(1, 4, SGD, lr=0.02)
def dense_positional_names(m: Twin) -> Tensor:
    """
    # Unnamed steps name their parameters as torch.nn.Sequential does. One row.
    inputs:
      x: [batch, 3]
      y: [batch, 5]
    model:
      - linear: 17
      - tanh
      - linear(_, 33, bias=false)
      - leaky_relu: 0.2
      - linear: {units: 5}
    train:
      loss: mse(output, y)
      optimizer: {sgd: {lr: 0.02}}
      batch: 32
    """
    h = torch.tanh(m.linear("0", m.normal("x", 3), 17))
    output = m.linear("4", F.leaky_relu(m.linear("2", h, 33, bias=False), 0.2), 5)
    m.output(output=output)
    return F.mse_loss(output, m.normal("y", 5))


@case(5, backward=True)
def dense_branches(m: Twin) -> None:
    """
    # A skip connection, `input`, two outputs, and a value with several users.
    inputs:
      x: {shape: [batch, 17], grad: true}
      side: {shape: [batch, 3], grad: true}
    model:
      - skip = tanh(linear(x, 33))
      - linear: {name: inner, units: 33, activation: silu}
      - joined = _ + skip
      - linear: {name: gate, input: side, units: 33, activation: sigmoid}
      - left = linear(joined * gate, 3)
      - linear: {name: right, input: joined, units: 1}
    outputs: [left, right]
    """
    skip = torch.tanh(m.linear("skip", m.normal("x", 17, grad=True), 33))
    joined = F.silu(m.linear("inner", skip, 33)) + skip
    gate = torch.sigmoid(m.linear("gate", m.normal("side", 3, grad=True), 33))
    m.output(left=m.linear("left", joined * gate, 3), right=m.linear("right", joined, 1))


def optimizer_case(name: str, about: str, written: str, optimizer: Any, **settings: Any) -> None:
    """The same small network under another optimizer."""

    def twin(m: Twin) -> Tensor:
        out = m.linear("out", m.linear("hidden", m.normal("x", 5), 17).tanh(), 3)
        m.output(out=out)
        return F.mse_loss(out, m.normal("y", 3))

    twin.__name__ = f"dense_{name}"
    twin.__doc__ = f"""
    # {about}
    inputs:
      x: [batch, 5]
      y: [batch, 3]
    model:
      - hidden = tanh(linear(x, 17))
      - out = linear(hidden, 3)
    train:
      loss: mse(out, y)
      optimizer: {written}
      batch: 37
    """
    case(37, 10, optimizer, **settings)(twin)


optimizer_case(
    "sgd_momentum", "Momentum and weight decay, under a cosine schedule that scales the whole velocity.",
    "{sgd: {lr: 0.05 * (1 + cos(pi * step / 10)), momentum: 0.9, weight_decay: 0.1}}",
    SGD, momentum=0.9, weight_decay=0.1, schedule=lambda step: 0.05 * (1 + math.cos(math.pi * step / 10)),
)  # fmt: skip
optimizer_case(
    "sgd_nesterov", "Nesterov momentum.", "{sgd: {lr: 0.05, momentum: 0.8, nesterov: true}}",
    SGD, lr=0.05, momentum=0.8, nesterov=True,
)  # fmt: skip
optimizer_case(
    "adam_settings", "Adam's weight decay joins the gradient; eps stands outside the root.",
    "{adam: {lr: 0.01, betas: [0.8, 0.9], eps: 1e-2, weight_decay: 0.1}}",
    Adam, lr=0.01, betas=(0.8, 0.9), eps=1e-2, weight_decay=0.1,
)  # fmt: skip
optimizer_case(
    "adamw_defaults", "AdamW decays weights by 0.01 unless told otherwise.", "{adamw: {lr: 0.02}}", AdamW, lr=0.02
)
optimizer_case(
    "adamw_warmup", "AdamW's decay follows the learning rate, which warms up from step 0.",
    "{adamw: {lr: '0.02 * minimum(1, (step + 1) / 4)', betas: [0.9, 0.95], weight_decay: 0.3}}",
    AdamW, betas=(0.9, 0.95), weight_decay=0.3, schedule=lambda step: 0.02 * min(1, (step + 1) / 4),
)  # fmt: skip
optimizer_case(
    "rmsprop", "RMSprop.", "{rmsprop: {lr: 0.005, alpha: 0.9, eps: 1e-3}}", RMSprop, lr=0.005, alpha=0.9, eps=1e-3
)


@case(37, 10, Adam, lr=0.05)
def dense_free_parameters(m: Twin) -> Tensor:
    """
    # A curve fit with no layer at all, and a penalty on a parameter.
    inputs:
      t: [batch, 1]
      y: [batch, 3]
    params:
      height: {shape: [3], init: [1, 2, 3]}
      rate: {shape: [3], init: 'uniform(0.5, 1.5)'}
      mix: {shape: [3, 3], init: [[1, 0, 0], [0, 1, 0], [0, 0, 1]]}
    model:
      - curve = (height * exp(-rate * t)) @ mix
    train:
      loss: mse(curve, y) + 0.01 * sum(mix ** 2)
      optimizer: {adam: {lr: 0.05}}
      batch: 37
    """
    t, mix = m.uniform("t", 1, hi=2), m.param("mix", 3, 3)
    curve = (m.param("height", 3, mean=2) * torch.exp(-m.param("rate", 3, mean=1, std=0.2) * t)) @ mix
    m.output(curve=curve)
    return F.mse_loss(curve, m.normal("y", 3)) + 0.01 * (mix**2).sum()


@case(5, 3, SGD, lr=0.05)
def dense_yaml_features(m: Twin) -> Tensor:
    """
    # Anchors, aliases and merge keys; `y`, `n`, `no` and `on` are names, and `5e-2` is a number.
    constants: {n: 3}
    inputs:
      on: &rows [batch, n]
      y: *rows
    model:
      - linear: &layer {name: first, units: 5 * n + 2, activation: tanh}
      - linear: {<<: *layer, name: second}
      - linear: {name: no, units: n}
    outputs: [no]
    train:
      loss: mse(no, y)
      optimizer: {sgd: {lr: 5e-2}}
      batch: 5
    """
    no = m.linear("no", m.linear("second", m.linear("first", m.normal("on", 3), 17).tanh(), 17).tanh(), 3)
    m.output(no=no)
    return F.mse_loss(no, m.normal("y", 3))
