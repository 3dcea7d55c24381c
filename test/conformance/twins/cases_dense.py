"""Cases: what a first version must do."""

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


@case(5, backward=True)
def dense_activations(m: Twin) -> None:
    """
    # Every activation, with default and other arguments.
    inputs:
      x: {shape: [batch, 33], grad: true}
    model:
      - a = relu(x)
      - b = sigmoid(x)
      - c = silu(x)
      - d = softplus(x)
      - e = leaky_relu(x)
      - f = leaky_relu(x, slope=0.3)
      - g = elu(x)
      - h = elu(x, alpha=0.5)
      - i = gelu(x)
      - j = gelu(x, approximate=true)
      - k = softmax(x)
      - l = log_softmax(x)
      - gap = 1 + 5 * (i - j)
    outputs: [a, b, c, d, e, f, g, h, i, j, k, l, gap]
    """
    x = m.normal("x", 33, std=2, grad=True)
    i, j = F.gelu(x), F.gelu(x, approximate="tanh")
    m.output(
        a=F.relu(x), b=x.sigmoid(), c=F.silu(x), d=F.softplus(x), e=F.leaky_relu(x), f=F.leaky_relu(x, 0.3),
        g=F.elu(x), h=F.elu(x, 0.5), i=i, j=j, k=x.softmax(-1), l=x.log_softmax(-1), gap=1 + 5 * (i - j),
    )  # fmt: skip


@case(5, backward=True)
def dense_math(m: Twin) -> None:
    """
    # The smooth element-wise functions.
    inputs:
      x: {shape: [batch, 17], grad: true}
      p: {shape: [batch, 17], grad: true}
    model:
      - a = sqrt(p)
      - b = rsqrt(p)
      - c = exp(x)
      - d = exp2(x)
      - e = expm1(x)
      - f = log(p)
      - g = log2(p)
      - h = log1p(p)
      - i = sin(3 * x)
      - j = cos(3 * x)
      - k = tan(x / 2)
      - l = tanh(x)
      - q = erf(x)
      - r = atan2(x, p - 2)
      - s = p ** x
    outputs: [a, b, c, d, e, f, g, h, i, j, k, l, q, r, s]
    """
    x, p = m.uniform("x", 17, lo=-2, hi=2, grad=True), m.uniform("p", 17, lo=0.3, hi=4, grad=True)
    m.output(
        a=p.sqrt(), b=p.rsqrt(), c=x.exp(), d=x.exp2(), e=x.expm1(), f=p.log(), g=p.log2(), h=p.log1p(),
        i=(3 * x).sin(), j=(3 * x).cos(), k=(x / 2).tan(), l=x.tanh(), q=x.erf(), r=torch.atan2(x, p - 2), s=p**x,
    )  # fmt: skip


@case(5, backward=True)
def dense_piecewise(m: Twin) -> None:
    """
    # Functions with kinks and jumps, away from them; comparisons as numbers; detach.
    inputs:
      x: {shape: [batch, 17], grad: true}
      y: {shape: [batch, 17], grad: true}
    model:
      - a = abs(x)
      - b = sign(x) * y
      - c = floor(x) + 2 * ceil(y) + 4 * round(x)
      - d = minimum(x, y)
      - e = maximum(x, 0.5)
      - f = clamp(x, -1, 0.75)
      - g = where(x > y, x * y, x - y)
      - h = (x >= 0) * y + (y < 1) * x
      - i = where(((x > 0) & (y <= 0)) | ~(x < 1.5), x, -y)
      - j = detach(x) * x
    outputs: [a, b, c, d, e, f, g, h, i, j]
    """
    x, y = m.normal("x", 17, std=2, grad=True), m.normal("y", 17, std=2, grad=True)
    m.output(
        a=x.abs(), b=x.sign() * y, c=x.floor() + 2 * y.ceil() + 4 * x.round(), d=torch.minimum(x, y),
        e=x.clamp(min=0.5), f=x.clamp(-1, 0.75), g=torch.where(x > y, x * y, x - y), h=(x >= 0) * y + (y < 1) * x,
        i=torch.where(((x > 0) & (y <= 0)) | (x >= 1.5), x, -y), j=x.detach() * x,
    )  # fmt: skip


@case(37, backward=True)
def dense_precedence(m: Twin) -> None:
    """
    # Python's precedence and associativity, constants, `pi` and `batch`.
    constants: {k: 3, small: 1e-1}
    inputs:
      x: {shape: [batch, k], grad: true}
      y: {shape: [batch, 2 * k - 3], grad: true}
    model:
      - a = -x ** 2 + y
      - b = x - y - 1 - -x
      - c = x / y / 2 * k
      - d = 2 ** -x * 2 ** 3 ** 0.5
      - e = x * pi + small * y + 7 // 2 + 7 % 4 + 1 / 2
      - f = x / batch
    outputs: [a, b, c, d, e, f]
    """
    x, y = m.normal("x", 3, grad=True), m.uniform("y", 3, lo=0.5, hi=2, grad=True)
    m.output(
        a=y - x * x, b=2 * x - y - 1, c=1.5 * x / y, d=torch.exp2(math.sqrt(3) - x), e=x * math.pi + y / 10 + 6.5,
        f=x / m.batch,
    )  # fmt: skip


@case(37, 5, SGD, lr=0.05)
def dense_broadcasting(m: Twin) -> Tensor:
    """
    # Gradients are summed over every axis that was broadcast. `offset` has no batch.
    inputs:
      x: {shape: [batch, 3, 17], grad: true}
      each: {shape: [batch, 1, 1], grad: true}
      offset: {shape: [17], grad: true}
    params:
      row: {shape: [17], init: 1}
      column: {shape: [3, 1], init: 'normal(0, 1)'}
      single: {shape: [1], init: 0.5}
    model:
      - out = (x * row + column) * each - single * offset + column * row
    train:
      loss: mean((out - 1) ** 2)
      optimizer: {sgd: {lr: 0.05}}
      batch: 37
    """
    x, each = m.normal("x", 3, 17, grad=True), m.normal("each", 1, 1, grad=True)
    offset = m.normal("offset", 17, grad=True, whole=True)
    row, column, single = m.param("row", 17), m.param("column", 3, 1), m.param("single", 1)
    out = (x * row + column) * each - single * offset + column * row
    m.output(out=out)
    return ((out - 1) ** 2).mean()


@case(513, backward=True)
def dense_full_reductions(m: Twin) -> None:
    """
    # Reductions over everything give shape [], and may be used again.
    inputs:
      x: {shape: [batch, 5], grad: true}
    model:
      - total = sum(x)
      - average = mean(x)
      - most = max(x)
      - least = min(x)
      - spread = var(x)
      - soft = logsumexp(x)
      - scaled = (x - average) / (most - least)
    outputs: [total, average, most, least, spread, soft, scaled]
    """
    x = m.uniform("x", 5, lo=-1, hi=3, grad=True)
    m.output(
        total=x.sum(), average=x.mean(), most=x.amax(), least=x.amin(), spread=x.var(), soft=x.logsumexp((0, 1)),
        scaled=(x - x.mean()) / (x.amax() - x.amin()),
    )  # fmt: skip


@case(5, backward=True)
def dense_frequency(m: Twin) -> None:
    """
    # The order of the encoding's columns, and its gradient.
    inputs:
      x: {shape: [batch, 3], grad: true}
    model:
      - frequency: 5
    """
    m.output(output=frequency(m.uniform("x", 3, lo=-1, grad=True), 5))


@case(37, 5, SGD, lr=0.1)
def dense_regression_losses(m: Twin) -> Tensor:
    """
    # mse, l1, huber and psnr, each also as an output; the target gets a gradient too.
    inputs:
      x: [batch, 17]
      y: {shape: [batch, 3], grad: true}
    model:
      - p = linear(x, 3)
      - mse = mse(p, y)
      - l1 = l1(p, y)
      - huber1 = huber(p, y)
      - huber2 = huber(p, y, delta=0.4)
      - psnr = psnr(p, y)
    outputs: [mse, l1, huber1, huber2, psnr]
    train:
      loss: 0.25 * mse + l1 + huber1 + 2 * huber2
      optimizer: {sgd: {lr: 0.1}}
      batch: 37
    """
    p, y = m.linear("p", m.normal("x", 17), 3), m.normal("y", 3, grad=True)
    mse, l1, huber1, huber2 = F.mse_loss(p, y), F.l1_loss(p, y), F.huber_loss(p, y), F.huber_loss(p, y, delta=0.4)
    m.output(mse=mse, l1=l1, huber1=huber1, huber2=huber2, psnr=-10 * mse.log10())
    return 0.25 * mse + l1 + huber1 + 2 * huber2


@case(37, 5, SGD, lr=0.01)
def dense_relative_l2(m: Twin) -> Tensor:
    """
    # No gradient flows through the loss's denominator.
    inputs:
      x: [batch, 5]
      y: [batch, 3]
    model:
      - p = softplus(linear(x, 3))
    train:
      loss: relative_l2(p, y)
      optimizer: {sgd: {lr: 0.01}}
      batch: 37
    """
    p = F.softplus(m.linear("p", m.normal("x", 5), 3))
    m.output(p=p)
    return ((p - m.uniform("y", 3)) ** 2 / (p.detach() ** 2 + 0.01)).mean()


@case(37, 5, SGD, lr=0.5)
def dense_binary_losses(m: Twin) -> Tensor:
    """
    # Both binary cross entropies, with soft targets.
    inputs:
      x: {shape: [batch, 17], grad: true}
      y: [batch, 3]
    model:
      - p = sigmoid(linear(x, 3))
      - z = linear(x, 3)
    outputs: [p, z]
    train:
      loss: bce(p, y) + 2 * bce_with_logits(z, y)
      optimizer: {sgd: {lr: 0.5}}
      batch: 37
    """
    x = m.normal("x", 17, grad=True)
    p, z = m.linear("p", x, 3, gain=0.7).sigmoid(), m.linear("z", x, 3)
    m.output(p=p, z=z)
    y = m.uniform("y", 3)
    return F.binary_cross_entropy(p, y) + 2 * F.binary_cross_entropy_with_logits(z, y)


@case(513, 5, SGD, lr=0.5)
def dense_cross_entropy(m: Twin) -> Tensor:
    """
    # Cross entropy with and without smoothing, and accuracy as a fraction.
    inputs:
      x: [batch, 3]
      label: {shape: [batch], type: i32}
    model:
      - logits = linear(x, 17)
      - plain = cross_entropy(logits, label)
      - right = accuracy(logits, label)
    outputs: [plain, right]
    train:
      loss: cross_entropy(logits, label, smoothing=0.2)
      optimizer: {sgd: {lr: 0.5}}
      batch: 513
    """
    logits, label = m.linear("logits", m.normal("x", 3), 17), m.ints("label", hi=17)
    m.away(logits.topk(2).values.diff(), 1e-3)
    m.output(plain=cross_entropy(logits, label), right=m.real(logits.argmax(-1) == label).mean())
    return cross_entropy(logits, label, 0.2)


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
