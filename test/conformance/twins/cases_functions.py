"""Cases: element-wise functions, broadcasting, reductions and losses."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.optim import SGD

from fields import frequency
from twin import Twin, case, cross_entropy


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
