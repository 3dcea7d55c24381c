"""Cases: axes, shapes, integers, entries and blocks."""

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.optim import SGD, Adam, AdamW
from twin import Twin, case


@case(5, backward=True)
def tensor_axis_reductions(m: Twin) -> None:
    """
    # Reductions over one axis, several, and the batch.
    inputs:
      x: {shape: [batch, 3, 7, 17], grad: true}
    model:
      - a = sum(x, 1)
      - b = mean(x, axis=[1, 3])
      - c = max(x, axis=-1, keepdims=true)
      - d = min(x, axis=[2, 3])
      - e = var(x, axis=2)
      - f = var(x, axis=[1, -1], keepdims=true, correction=0)
      - g = logsumexp(x, axis=-2)
      - h = mean(x, axis=0)
      - i = var(x, axis=[0, 2])
      - j = argmax(x, 2)
    outputs: [a, b, c, d, e, f, g, h, i, j]
    """
    x = m.normal("x", 3, 7, 17, grad=True)
    m.output(
        a=x.sum(1), b=x.mean((1, 3)), c=x.amax(-1, True), d=x.amin((2, 3)), e=x.var(2),
        f=x.var((1, 3), correction=0, keepdim=True), g=x.logsumexp(2), h=x.mean(0), i=x.var((0, 2)), j=x.argmax(2),
    )  # fmt: skip


@case(3, backward=True)
def tensor_long_rows(m: Twin) -> None:
    """
    # Rows longer than any workgroup, and a softmax over a middle axis.
    inputs:
      x: {shape: [batch, 2053], grad: true}
      cube: {shape: [batch, 33, 3], grad: true}
    model:
      - a = softmax(x)
      - b = sum(x * x, axis=1)
      - c = argmax(x, -1)
      - d = softmax(cube, axis=1)
      - e = log_softmax(cube, axis=-2)
    outputs: [a, b, c, d, e]
    """
    x, cube = m.normal("x", 2053, grad=True), m.normal("cube", 33, 3, grad=True)
    m.output(a=x.softmax(-1), b=(x * x).sum(1), c=x.argmax(-1), d=cube.softmax(1), e=cube.log_softmax(1))


@case(5, backward=True)
def tensor_shapes(m: Twin) -> None:
    """
    # Views, and views of views that no strides can express.
    inputs:
      x: {shape: [batch, 3, 4, 5], grad: true}
    model:
      - reshape: [batch, 6, -1]
      - a = transpose(_)
      - b = flatten(permute(x, [0, 3, 1, 2]))
      - c = flatten(x, start=2)
      - d = reshape(transpose(x, 1, 3), [batch, 2, 30])
      - e = flip(flip(x, 1), -1)
      - f = expand(reshape(x, [batch, 1, 60]), [batch, 3, 60])
    outputs: [a, b, c, d, e, f]
    """
    x = m.normal("x", 3, 4, 5, grad=True)
    m.output(
        a=x.reshape(5, 6, 10).mT, b=x.permute(0, 3, 1, 2).flatten(1), c=x.flatten(2),
        d=x.transpose(1, 3).reshape(5, 2, 30), e=x.flip(1, 3), f=x.reshape(5, 1, 60).expand(5, 3, 60),
    )  # fmt: skip


@case(5, backward=True)
def tensor_indexing(m: Twin) -> None:
    """
    # Integers, slices, `...` and `None`; overlapping reads add their gradients.
    inputs:
      x: {shape: [batch, 7, 17], grad: true}
    model:
      - a = x[:, 2]
      - b = x[..., -1]
      - c = x[:, 1:6:2, ::3]
      - d = x[:, -3:, :-4]
      - e = x[:, 0, :, None] * x[:, None, 1, 2:5]
      - f = x[..., 1:] - x[..., :-1]
      - g = x[:, 4:100][:, 1, 5]
    outputs: [a, b, c, d, e, f, g]
    """
    x = m.normal("x", 7, 17, grad=True)
    e = torch.einsum("bi,bj->bij", x[:, 0], x[:, 1, 2:5])
    m.output(a=x[:, 2], b=x[..., 16], c=x[:, 1:6:2, ::3], d=x[:, 4:, :13], e=e, f=x.diff(), g=x[:, 5, 5])


@case(5, backward=True)
def tensor_concat_pad(m: Twin) -> None:
    """
    # Joining, padding, and making tensors. `pad` lists the trailing axes in their order.
    inputs:
      x: {shape: [batch, 3, 5], grad: true}
      y: {shape: [batch, 3, 2], grad: true}
    model:
      - a = concat([x, y, x])
      - b = concat([x, ones([batch, 1, 5]), zeros([batch, 2, 5])], axis=1)
      - c = stack([y, 2 * y, full([batch, 3, 2], 1.5)])
      - d = stack([x, x * x], axis=1)
      - e = pad(x, [[1, 2]])
      - f = pad(y, [[0, 1], [3, 2]], value=-1.5)
      - g = x * arange(5)
    outputs: [a, b, c, d, e, f, g]
    """
    x, y = m.normal("x", 3, 5, grad=True), m.normal("y", 3, 2, grad=True)
    m.output(
        a=torch.cat([x, y, x], 2), b=torch.cat([x, x.new_ones(5, 1, 5), x.new_zeros(5, 2, 5)], 1),
        c=torch.stack([y, 2 * y, torch.full_like(y, 1.5)], 3), d=torch.stack([x, x * x], 1), e=F.pad(x, (1, 2)),
        f=F.pad(y, (3, 2, 0, 1), value=-1.5), g=x * torch.arange(5),
    )  # fmt: skip


@case(37, 4, SGD, lr=0.5)
def tensor_take(m: Twin) -> Tensor:
    """
    # Repeated indices add their gradients; those from 17 up read zeros and write nothing.
    inputs:
      index: {shape: [batch, 3], type: i32}
      kind: {shape: [batch], type: i32}
    params:
      table: {shape: [17, 5], init: 'normal(0, 1)'}
    model:
      - rows = take(table, index)
      - picked = sum(rows, axis=1) * (one_hot(kind, 5) + 0.5)
    outputs: [rows, picked]
    train:
      loss: mean((picked - 1) ** 2)
      optimizer: {sgd: {lr: 0.5}}
      batch: 37
    """
    rows = F.pad(m.param("table", 17, 5), (0, 0, 0, 4))[m.ints("index", 3, hi=21)]
    picked = rows.sum(1) * (F.one_hot(m.ints("kind", hi=5), 5) + 0.5)
    m.output(rows=rows, picked=picked)
    return ((picked - 1) ** 2).mean()


@case(37)
def tensor_integers(m: Twin) -> None:
    """
    # i32 arithmetic is exact, also above 2**24.
    inputs:
      i: {shape: [batch, 5], type: i32}
      j: {shape: [batch, 5], type: i32}
    model:
      - a = i * 1000003 + j
      - b = a // j
      - c = a % j
      - d = sum(i, axis=1)
      - e = max(a, axis=1)
      - f = where((i % 3 == 0) & (j != 2), i, -j) + arange(5)
      - g = maximum(i, j) + (i < 500) * j
      - h = i / j
      - k = i * 0.5
    outputs: [a, b, c, d, e, f, g, h, k]
    """
    i, j = m.ints("i", 5, hi=2000), m.ints("j", 5, lo=1, hi=20)
    a = i * 1000003 + j
    m.output(
        a=a, b=a // j, c=a % j, d=i.sum(1), e=a.amax(1), f=torch.where((i % 3 == 0) & (j != 2), i, -j) + torch.arange(5),
        g=torch.maximum(i, j) + (i < 500) * j, h=m.real(i) / j, k=m.real(i) / 2,
    )  # fmt: skip


@case(37)
def tensor_bytes(m: Twin) -> None:
    """
    # u8 widens to i32, and rows of bytes need not fill a word.
    inputs:
      p: {shape: [batch, 3], type: u8}
      q: {shape: [batch, 3], type: u8}
    model:
      - a = p + q
      - b = p - q
      - c = p * q
      - d = cast((p + q) // 2, u8)
      - e = cast(2 * p - q, u8)
      - f = p / 255 - 0.5
    outputs: [a, b, c, d, e, f]
    """
    p, q = m.bytes("p", 3), m.bytes("q", 3)
    e = (2 * p - q).clamp(0, 255).byte()
    m.output(a=p + q, b=p - q, c=p * q, d=((p + q) // 2).byte(), e=e, f=m.real(p) / 255 - 0.5)


@case(1)
def tensor_casts(m: Twin) -> None:
    """
    # Casts to an integer go toward zero and saturate.
    inputs:
      x: [batch, 15]
      h: {shape: [batch, 3], type: f16}
    model:
      - a = cast(x, i32)
      - b = cast(x, u8)
      - c = cast(b, f32)
      - d = cast(x > 0, i32)
      - e = cast(h, f32) * 3
    outputs: [a, b, c, d, e]
    """
    x = m.given("x", [[-1e20, -3e9, -300.5, -1.75, -0.75, 0, 0.75, 1.5, 2.5, 254.9, 255.5, 256, 16777218, 3e9, 1e20]])
    h = m.given("h", [[-0.333251953125, 1.0009765625, 2.5]], torch.float16)
    b = x.clamp(0, 255).byte()
    m.output(a=x.double().clamp(-(2**31), 2**31 - 1).long(), b=b, c=m.real(b), d=(x > 0).long(), e=h * 3)


@case(5, backward=True)
def tensor_matmul(m: Twin) -> None:
    """
    # Batched and broadcast products, transposed operands, and a layer on more than two axes.
    inputs:
      p: {shape: [batch, 3, 7, 17], grad: true}
      q: {shape: [batch, 1, 17, 5], grad: true}
    params:
      matrix: {shape: [3, 7], init: 'normal(0, 1)'}
      vector: {shape: [17], init: 'normal(0, 1)'}
    model:
      - a = p @ q
      - b = p @ transpose(p)
      - c = matrix @ a
      - d = p @ vector
      - e = linear(p, 3)
    outputs: [a, b, c, d, e]
    """
    p, q = m.normal("p", 3, 7, 17, grad=True), m.normal("q", 1, 17, 5, grad=True)
    c = m.param("matrix", 3, 7) @ (p @ q)
    m.output(a=p @ q, b=p @ p.mT, c=c, d=p @ m.param("vector", 17), e=m.linear("e", p, 3))


@case(5)
def tensor_weights_picture(m: Twin) -> None:
    """
    # Entries beside `infer`: one draws a weight matrix as a grey RGBA8 tile and reads no input.
    constants: {tile: 64}
    inputs:
      x: [batch, 2]
    model:
      - l1 = relu(linear(x, 16))
      - l2 = relu(linear(l1, 8))
      - l3 = sigmoid(linear(l2, 1))
      - low = min(l2.weight)
      - level = (l2.weight - low) / (max(l2.weight) - low + 1e-8)
      - grey = cast(pad(level, [[0, tile - 8], [0, tile - 16]]) * 255 + 0.5, u8)
      - rgba = stack([grey, grey, grey, cast(full([tile, tile], 255), u8)])
    outputs: [l3]
    entries:
      picture: [rgba]
      features: [l1, l2]
    """
    l1 = F.relu(m.linear("l1", m.normal("x", 2), 16))
    l2 = F.relu(m.linear("l2", l1, 8))
    m.output(l3=m.linear("l3", l2, 1).sigmoid())
    w = m.weights["l2.weight"].detach()
    level = (w - w.min()) / (w.max() - w.min() + 1e-8) * 255 + 0.5
    m.away(level - level.round(), 1e-3)
    rgba = torch.zeros(64, 64, 4, dtype=torch.uint8)
    rgba[:8, :16, :3] = level.byte()[..., None]
    rgba[..., 3] = 255
    m.entry("picture", [], rgba=rgba)
    m.entry("features", ["x"], l1=l1, l2=l2)


@case(37, 4, SGD, lr=0.02)
def tensor_blocks(m: Twin) -> Tensor:
    """
    # Blocks: nested, repeated, with two arguments, and as an activation.
    constants: {width: 17}
    inputs:
      x: [batch, 3]
      y: [batch, width]
    blocks:
      mish:
        args: [v]
        steps:
          - v * tanh(softplus(v))
      residual:
        args: [v]
        steps:
          - linear: {name: fc1, units: 5, activation: mish}
          - linear: width
          - _ + v
      blend:
        args: [a, b]
        steps:
          - inner = residual(a)
          - gate = sigmoid(linear(b, width))
          - gate * inner
    model:
      - stem = linear(x, width)
      - residual: {name: trunk, repeat: 2}
      - out = blend(_, x)
    train:
      loss: mse(out, y)
      optimizer: {sgd: {lr: 0.02}}
      batch: 37
    """

    def residual(name: str, v: Tensor) -> Tensor:
        return m.linear(f"{name}.1", F.mish(m.linear(f"{name}.fc1", v, 5)), 17) + v

    x = m.normal("x", 3)
    h = residual("trunk.1", residual("trunk.0", m.linear("stem", x, 17)))
    out = m.linear("out.gate", x, 17).sigmoid() * residual("out.inner", h)
    m.output(out=out)
    return F.mse_loss(out, m.normal("y", 17))


@case(5, 4, SGD, lr=0.05)
def tensor_share(m: Twin) -> Tensor:
    """
    # A shared layer and a shared block: one set of parameters, the sum of the gradients.
    inputs:
      p: [batch, 3]
      q: [batch, 3]
    blocks:
      encoder:
        args: [v]
        steps:
          - fc1 = tanh(linear(v, 17))
          - fc2 = linear(fc1, 5)
    model:
      - left = encoder(p)
      - encoder: {name: right, input: q, share: left}
      - once = tanh(linear(left * right, 5))
      - twice = linear(once, 5, share=once)
    train:
      loss: mean((twice - 1) ** 2)
      optimizer: {sgd: {lr: 0.05}}
      batch: 5
    """
    left, right = (m.linear("left.fc2", m.linear("left.fc1", m.normal(n, 3), 17).tanh(), 5) for n in "pq")
    twice = m.linear("once", m.linear("once", left * right, 5).tanh(), 5)
    m.output(twice=twice)
    return ((twice - 1) ** 2).mean()


FROZEN = ("body.0.weight", "body.0.bias", "body.1.weight", "body.1.bias", "head.bias")


@case(37, 5, AdamW, lr=0.01, weight_decay=0.1, frozen=FROZEN)
def tensor_freeze(m: Twin) -> Tensor:
    """
    # Frozen parameters neither move nor decay, and gradients pass through them.
    inputs:
      x: [batch, 3]
      y: [batch, 3]
    model:
      - stem = linear(x, 17)
      - linear: {name: body, units: 17, activation: tanh, repeat: 2}
      - head = linear(_, 3)
    train:
      loss: mse(head, y)
      optimizer: {adamw: {lr: 0.01, weight_decay: 0.1}}
      freeze: ['body.*', head.bias]
      batch: 37
    """
    h = m.linear("body.0", m.linear("stem", m.normal("x", 3), 17), 17).tanh()
    head = m.linear("head", m.linear("body.1", h, 17).tanh(), 3)
    m.output(head=head)
    return F.mse_loss(head, m.normal("y", 3))


@case(37, 20, SGD, lr=0.15, clip=0.8, grad=False)
def tensor_clip_norm(m: Twin) -> Tensor:
    """
    # One norm over all gradients. Early steps are clipped, late ones are not.
    inputs:
      x: [batch, 5]
      y: [batch, 3]
    model:
      - hidden = tanh(linear(x, 17))
      - out = linear(hidden, 3)
    train:
      loss: mse(out, y)
      optimizer: {sgd: {lr: 0.15}}
      clip_norm: 0.8
      batch: 37
    """
    out = m.linear("out", m.linear("hidden", m.normal("x", 5), 17).tanh(), 3)
    m.output(out=out)
    return F.mse_loss(out, m.normal("y", 3))


@case(5, backward=True)
def tensor_scan_gather(m: Twin) -> None:
    """
    # Running sums, gathers with repeated indices, and `shape`.
    inputs:
      x: {shape: [batch, 3, 37], grad: true}
      i: {shape: [batch, 3, 17], type: i32}
      j: {shape: [batch, 2, 37], type: i32}
    model:
      - a = cumsum(x, -1)
      - b = cumsum(x, axis=1, exclusive=true)
      - c = gather(x, i, 2)
      - d = gather(x, j, axis=1)
      - e = reshape(x, [batch, shape(x)[2], shape(x)[1]]) / shape(i)[-1]
      - f = cumsum(i, 2)
    outputs: [a, b, c, d, e, f]
    """
    x, i, j = m.normal("x", 3, 37, grad=True), m.ints("i", 3, 17, hi=37), m.ints("j", 2, 37, hi=3)
    b = F.pad(x.cumsum(1), (0, 0, 1, -1))
    m.output(a=x.cumsum(-1), b=b, c=x.gather(2, i), d=x.gather(1, j), e=x.reshape(5, 37, 3) / 17, f=i.cumsum(2))


@case(37, backward=True)
def tensor_batch_axis(m: Twin) -> None:
    """
    # The batch axis contracted, and merged with the next axis and split off again.
    inputs:
      x: {shape: [batch, 5], grad: true}
      points: {shape: [batch, 3, 4], grad: true}
    model:
      - centred = x - mean(x, axis=0, keepdims=true)
      - covariance = transpose(centred) @ centred / (batch - 1)
      - reshape(points, [-1, 4])
      - each = tanh(linear(_, 7))
      - joined = reshape(each, [batch, 21])
    outputs: [covariance, joined]
    """
    x, points = m.normal("x", 5, grad=True), m.normal("points", 3, 4, grad=True)
    m.output(covariance=x.T.cov(), joined=m.linear("each", points, 7).tanh().flatten(1))


@case(5, 5, Adam, lr=0.01, rates={"decoder.0.weight": 0.1, "decoder.0.bias": 0.1, "encoder.0.bias": 3})
def tensor_entry_from(m: Twin) -> Tensor:
    """
    # An entry that starts in the middle, names with dots, and rates of their own.
    inputs:
      x: [batch, 17]
    model:
      - linear: {name: encoder.0, units: 3}
      - code = tanh(_)
      - linear: {name: decoder.0, units: 17}
      - copy = sigmoid(_)
    entries:
      encode: [code]
      decode: {from: [code], to: [copy]}
    train:
      loss: mse(copy, x)
      optimizer: {adam: {lr: 0.01}}
      lr_scale: {'decoder.*': 0.1, encoder.0.bias: 3}
      batch: 5
    """
    x = m.uniform("x", 17)
    code = m.linear("encoder.0", x, 3).tanh()
    copy = m.linear("decoder.0", code, 17).sigmoid()
    m.output(copy=copy)
    m.entry("encode", ["x"], code=code)
    m.entry("decode", ["code"], copy=m.linear("decoder.0", m.feed("code", 3), 17).sigmoid())
    return F.mse_loss(copy, x)


@case(5, 6, SGD, schedule=lambda step: 0.125 / (1 + step), grad=False)
def tensor_step_and_mode(m: Twin) -> Tensor:
    """
    # `step` and `training` in expressions, and a learning rate from an input.
    inputs:
      x: [batch, 3]
      y: [batch, 2]
      rate: []
    model:
      - fc = linear(x, 2)
      - out = fc * where(training, 1.5, 1.0)
    train:
      loss: mse(out, y) + 0.1 * step * sum(fc.weight ** 2)
      optimizer: {sgd: {lr: rate / (1 + step)}}
      batch: 5
    """
    out = m.linear("fc", m.normal("x", 3), 2) * (1.5 if m.training else 1)
    m.output(out=out)
    m.given("rate", 0.125)
    return F.mse_loss(out, m.normal("y", 2)) + 0.1 * m.step * m.weights["fc.weight"].square().sum()
