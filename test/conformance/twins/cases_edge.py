"""Cases: extreme values, kinks and awkward names."""

import math

import torch
import torch.nn.functional as F
from fields import frequency
from torch import Tensor
from torch.optim import SGD, Adam, AdamW
from twin import Twin, case, cross_entropy

HUGE = [[-1e4, -100, -30, -1, 0.5, 30, 100, 1e4]]


@case(1, backward=True)
def edge_saturation(m: Twin) -> None:
    """
    # Activations and their gradients stay finite at 100 and 10000 of either sign.
    inputs:
      x: {shape: [batch, 8], grad: true}
    model:
      - size = detach(1 + abs(x))
      - a = tanh(x)
      - b = sigmoid(x)
      - c = erf(x)
      - d = softplus(x) / size
      - e = silu(x) / size
      - f = gelu(x) / size
      - g = gelu(x, approximate=true) / size
      - h = elu(x) / size
    outputs: [a, b, c, d, e, f, g, h]
    """
    x = m.given("x", HUGE, grad=True)
    size = 1 + x.detach().abs()
    m.output(
        a=x.tanh(), b=x.sigmoid(), c=x.erf(), d=F.softplus(x) / size, e=F.silu(x) / size, f=F.gelu(x) / size,
        g=F.gelu(x, approximate="tanh") / size, h=F.elu(x) / size,
    )  # fmt: skip


@case(5, backward=True)
def edge_softmax_large(m: Twin) -> None:
    """
    # Softmax and its relatives subtract the row's maximum.
    inputs:
      x: {shape: [batch, 3], grad: true}
      far: [batch, 3]
    model:
      - a = softmax(x)
      - b = log_softmax(x)
      - c = logsumexp(x, axis=-1)
      - d = softmax(far)
    outputs: [a, b, c, d]
    """
    x = m.given("x", [[100, 99, 98], [-100, -101, -99], [100, -100, 0], [1e4, -1e4, 0], [0, 1, 2]], grad=True)
    far = m.given("far", [[1e4, 9999, 9998], [-1e4, -10001, -9999], [1e4, 1e4, -1e4], [-1e4] * 3, [0, 1e4, 0]])
    m.output(a=x.softmax(-1), b=x.log_softmax(-1), c=x.logsumexp(-1), d=far.softmax(-1))


@case(2, 2, SGD, lr=0.5)
def edge_losses_large(m: Twin) -> Tensor:
    """
    # Losses on logits stay finite, be the prediction very right or very wrong.
    inputs:
      x: {shape: [batch, 8], grad: true}
      y: [batch, 8]
      label: {shape: [batch], type: i32}
    params:
      shift: {shape: [8], init: 0}
    model:
      - binary = bce_with_logits(x + shift, y)
      - classes = cross_entropy(x + shift, label)
    outputs: [binary, classes]
    train:
      loss: binary + classes
      optimizer: {sgd: {lr: 0.5}}
      batch: 2
    """
    z = m.given("x", HUGE * 2, grad=True) + m.param("shift", 8)
    binary = F.binary_cross_entropy_with_logits(z, m.given("y", [[0, 1] * 4, [1, 0] * 4]))
    classes = cross_entropy(z, m.given("label", [7, 0], torch.int32))
    m.output(binary=binary, classes=classes)
    return binary + classes


@case(1, backward=True)
def edge_powers(m: Twin) -> None:
    """
    # A negative or zero base with a whole exponent, written down or known only at run time.
    inputs:
      x: {shape: [batch, 6], grad: true}
      z: {shape: [batch, 6], grad: true}
      e: [batch, 6]
    model:
      - a = x ** 2
      - b = x ** 3
      - c = x ** 7
      - d = x ** 0
      - f = z ** -2
      - g = z ** e
    outputs: [a, b, c, d, f, g]
    """
    x = m.given("x", [[-1.5, -1, -0.5, 0, 0.75, 1.25]], grad=True)
    z, e = m.given("z", [[-2, -1.5, -1, -0.75, -0.5, 2]], grad=True), m.given("e", [[3, 2, 5, -1, 0, -2]])
    m.output(a=x**2, b=x**3, c=x**7, d=x**0, f=z**-2, g=z**e)


@case(3, backward=True)
def edge_ties(m: Twin) -> None:
    """
    # Equal values share the gradient; argmax takes the first.
    inputs:
      x: {shape: [batch, 5], grad: true}
      y: {shape: [batch, 5], grad: true}
    model:
      - a = max(x, axis=1)
      - b = min(x, axis=1)
      - c = max(x)
      - d = argmax(x, 1)
      - e = maximum(x, y)
      - f = minimum(x, y)
    outputs: [a, b, c, d, e, f]
    """
    x = m.given("x", [[1, 3, 3, 1, 3], [-2, -2, -2, -2, -2], [0, -1, 2, 3, -1]], grad=True)
    y = m.given("y", [[1, 4, 3, 0, 2], [-2, 0, -3, -2, 5], [0, 0, 0, 3, -1]], grad=True)
    m.output(a=x.amax(1), b=x.amin(1), c=x.amax(), d=x.argmax(1), e=torch.maximum(x, y), f=torch.minimum(x, y))


@case(1, backward=True)
def edge_kinks(m: Twin) -> None:
    """
    # PyTorch's gradients at exactly 0, and halves that round to even.
    inputs:
      x: {shape: [batch, 9], grad: true}
    model:
      - a = relu(x)
      - b = abs(x)
      - c = leaky_relu(x, 0.25)
      - d = sign(x)
      - e = round(x)
      - f = bce_with_logits(x, full([batch, 9], 0.25))
      - g = softplus(x)
    outputs: [a, b, c, d, e, f, g]
    """
    x = m.given("x", [[-2.5, -1.5, -0.5, -0.0, 0, 0.5, 1.5, 2.5, 3.5]], grad=True)
    f = F.binary_cross_entropy_with_logits(x, torch.full_like(x, 0.25))
    m.output(a=F.relu(x), b=x.abs(), c=F.leaky_relu(x, 0.25), d=x.sign(), e=x.round(), f=f, g=F.softplus(x))


@case(37, backward=True)
def edge_large_angles(m: Twin) -> None:
    """
    # Angles up to 128 pi, which some devices' sin and cos do not reduce by themselves.
    inputs:
      angle: {shape: [batch, 3], grad: true}
      x: [batch, 1]
    model:
      - a = sin(angle)
      - b = cos(angle)
      - c = frequency(x, 8)
    outputs: [a, b, c]
    """
    angle = m.given("angle", torch.linspace(-128 * math.pi, 128 * math.pi, 111).reshape(37, 3), grad=True)
    m.output(a=angle.sin(), b=angle.cos(), c=frequency(m.given("x", torch.linspace(-1, 1, 37)[:, None]), 8))


@case(1)
def edge_floor_division(m: Twin) -> None:
    """
    # `//` rounds down and `%` takes the divisor's sign, as in Python.
    inputs:
      i: {shape: [batch, 8], type: i32}
      j: {shape: [batch, 8], type: i32}
      x: [batch, 8]
    model:
      - a = i // j
      - b = i % j
      - c = i // 4
      - d = i % 4
      - e = i // -3
      - f = x // 0.75
      - g = x % 0.75
      - h = x % j
    outputs: [a, b, c, d, e, f, g, h]
    """
    i = m.given("i", [[7, -7, 7, -7, -8, 0, -1, -2000000001]], torch.int32)
    j = m.given("j", [[2, 2, -2, -2, 4, -5, 3, 7]], torch.int32)
    x = m.given("x", [[5.125, -5.125, 2.5, -2.5, -0.25, 0.25, -7.875, 10]])
    m.output(a=i // j, b=i % j, c=i // 4, d=i % 4, e=i // -3, f=x // 0.75, g=x % 0.75, h=x % j)


@case(5, backward=True)
def edge_infinite_mask(m: Twin) -> None:
    """
    # Masked places hold -inf, get no weight and no gradient, and make no NaN.
    inputs:
      x: {shape: [batch, 7], grad: true}
      start: {shape: [batch, 1], type: i32}
    model:
      - masked = where(arange(7) >= start, x, -inf)
      - a = softmax(masked)
      - b = logsumexp(masked, axis=-1)
      - c = max(masked, axis=-1)
      - d = exp(masked)
    outputs: [a, b, c, d]
    entries:
      raw: [masked]
    """
    x, start = m.normal("x", 7, grad=True), m.given("start", [[0], [6], [3], [1], [5]], torch.int32)
    masked = x.masked_fill(torch.arange(7) < start, -math.inf)
    m.output(a=masked.softmax(-1), b=masked.logsumexp(-1), c=masked.amax(-1), d=masked.exp())
    m.entry("raw", ["x", "start"], masked=masked)


@case(5, 3, SGD, lr=0.05)
def edge_reserved_names(m: Twin) -> Tensor:
    """
    # Names that WGSL, Metal, OpenCL, CUDA or C reserve, and two that differ only by `.` and `_`.
    name: kernel
    inputs:
      filter: {shape: [batch, 3], grad: true}
      target: [batch, 5]
    params:
      ref: {shape: [5], init: 1}
      half_weight: {shape: [5], init: 0}
    model:
      - kernel = tanh(linear(filter, 7))
      - half = linear(kernel, 5)
      - float = half * ref + half_weight
      - device = sigmoid(float)
      - main = device + float
      - threadIdx = main * 2
      - struct = threadIdx - device
    outputs: [struct, main]
    entries:
      void: [float]
    train:
      loss: mse(struct, target)
      optimizer: {sgd: {lr: 0.05}}
      batch: 5
    """
    half = m.linear("half", m.linear("kernel", m.normal("filter", 3, grad=True), 7).tanh(), 5)
    value = half * m.param("ref", 5) + m.param("half_weight", 5)
    struct = 2 * value + value.sigmoid()
    m.output(struct=struct, main=value + value.sigmoid())
    m.entry("void", ["filter"], float=value)
    return F.mse_loss(struct, m.normal("target", 5))


@case(5, backward=True)
def edge_many_inputs(m: Twin) -> None:
    """
    # One expression reads more buffers than WebGPU binds to a kernel by default.
    inputs:
      a: &each {shape: [batch, 3], grad: true}
      b: *each
      c: *each
      d: *each
      e: *each
      f: *each
      g: *each
      h: *each
      i: *each
      j: *each
      k: *each
      l: *each
    model:
      - (a * b + c * d) * (e - f * g) + h * i * j - k * l
    """
    a, b, c, d, e, f, g, h, i, j, k, last = (m.normal(name, 3, grad=True) for name in "abcdefghijkl")
    m.output(output=(a * b + c * d) * (e - f * g) + h * i * j - k * last)


@case(5, 3, Adam, lr=0.01)
def edge_unused_parameter(m: Twin) -> Tensor:
    """
    # What the loss ignores has a gradient of zeros, stays as it is, and is still saved.
    inputs:
      x: [batch, 3]
      y: [batch, 2]
    params:
      spare: {shape: [7], init: 1}
    model:
      - side = linear(x, 4)
      - out = linear(x, 2)
    outputs: [out, side]
    train:
      loss: mse(out, y)
      optimizer: {adam: {lr: 0.01}}
      batch: 5
    """
    x = m.normal("x", 3)
    m.param("spare", 7)
    out = m.linear("out", x, 2)
    m.output(out=out, side=m.linear("side", x, 4))
    return F.mse_loss(out, m.normal("y", 2))


@case(1)
def edge_undefined_in_c(m: Twin) -> None:
    """
    # Division by 0, casts of NaN and infinity, and indices far out of range all have a value.
    inputs:
      i: {shape: [batch, 5], type: i32}
      j: {shape: [batch, 5], type: i32}
      x: [batch, 4]
    params:
      table: {shape: [4, 3], init: 1}
    model:
      - a = i // j
      - b = cast(x, i32)
      - c = cast(x, u8)
      - d = take(table, i)
      - e = one_hot(i, 4) * 0.5
    outputs: [a, b, c, d, e]
    """
    m.given("i", [[3, -2000000000, 4, 2000000000, 0]], torch.int32)
    m.given("j", [[0, 0, 2, 0, 0]], torch.int32)
    m.given("x", [[math.nan, math.inf, -math.inf, 7.5]])
    rows = torch.tensor([[3, 4, 4, 4, 0]])
    m.output(
        a=torch.tensor([[0, 0, 2, 0, 0]]), b=torch.tensor([[0, 2**31 - 1, -(2**31), 7]]),
        c=torch.tensor([[0, 255, 0, 7]], dtype=torch.uint8), d=F.pad(m.param("table", 4, 3), (0, 0, 0, 1))[rows],
        e=F.one_hot(rows, 5)[..., :4] * 0.5,
    )  # fmt: skip


@case(5, 2, AdamW, lr=0.1, grad=False)
def edge_infinite_gradient(m: Twin) -> Tensor:
    """
    # One target is infinite, so every step is skipped, also for parameters whose own gradient is finite.
    inputs:
      x: [batch, 3]
      y: [batch, 1]
    model:
      - other = linear(x, 2)
      - out = linear(x, 1)
    train:
      loss: mse(out, y) + mean(other ** 2)
      optimizer: {adamw: {lr: 0.1}}
      batch: 5
    """
    x = m.normal("x", 3)
    other, out = m.linear("other", x, 2), m.linear("out", x, 1)
    m.output(out=out)
    return F.mse_loss(out, m.given("y", [[0], [1], [2], [math.inf], [4]])) + other.square().mean()


@case(5, backward=True)
def edge_hidden_builtin(m: Twin) -> None:
    """
    # A block hides the built-in function of its name. Dropout of nothing is no dropout.
    inputs:
      x: {shape: [batch, 3], grad: true}
    blocks:
      gelu:
        args: [v]
        steps:
          - v * sigmoid(1.702 * v)
    model:
      - linear: {name: fc, units: 17, activation: gelu}
      - gelu
      - dropout: 0
    """
    h = m.linear("fc", m.normal("x", 3, grad=True), 17)
    for _ in range(2):
        h = h * torch.sigmoid(1.702 * h)
    m.output(output=h)
