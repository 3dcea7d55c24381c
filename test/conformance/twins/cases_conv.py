"""Cases: convolutions, pooling and norms."""

import torch.nn.functional as F
from torch import Tensor
from torch.optim import SGD

from twin import Twin, case, cross_entropy


@case(5, backward=True)
def conv_stride_padding(m: Twin) -> None:
    """
    # Plain, strided and pointwise convolutions; a stride may leave the last column unread.
    inputs:
      x: {shape: [batch, 3, 9, 8], grad: true}
    model:
      - a = conv2d(x, 5, 3)
      - b = conv2d(x, 4, 3, stride=2, padding=1)
      - c = conv2d(x, 2, [2, 5], stride=[3, 2], padding=[0, 2], bias=false)
      - d = conv2d(x, 7, 1, stride=2)
    outputs: [a, b, c, d]
    """
    x = m.normal("x", 3, 9, 8, grad=True)
    m.output(
        a=m.conv("a", x, 5, 3, 3), b=m.conv("b", x, 4, 3, 3, stride=2, padding=1),
        c=m.conv("c", x, 2, 2, 5, stride=(3, 2), padding=(0, 2), bias=False), d=m.conv("d", x, 7, 1, 1, stride=2),
    )  # fmt: skip


@case(3, backward=True)
def conv_dilation_groups(m: Twin) -> None:
    """
    # Dilated, grouped and depthwise convolutions.
    inputs:
      x: {shape: [batch, 6, 9, 7], grad: true}
    model:
      - a = conv2d(x, 3, 3, dilation=2, padding=2)
      - b = conv2d(x, 9, 3, groups=3)
      - c = conv2d(x, 12, 3, groups=6, stride=2, padding=1)
      - d = conv2d(x, 4, [3, 2], stride=2, padding=1, dilation=[1, 3], groups=2)
    outputs: [a, b, c, d]
    """
    x = m.normal("x", 6, 9, 7, grad=True)
    m.output(
        a=m.conv("a", x, 3, 3, 3, dilation=2, padding=2), b=m.conv("b", x, 9, 3, 3, groups=3),
        c=m.conv("c", x, 12, 3, 3, groups=6, stride=2, padding=1),
        d=m.conv("d", x, 4, 3, 2, stride=2, padding=1, dilation=(1, 3), groups=2),
    )  # fmt: skip


@case(5, 4, SGD, lr=0.1)
def conv_1d(m: Twin) -> Tensor:
    """
    # Convolutions on [batch, channels, length].
    inputs:
      x: {shape: [batch, 3, 33], grad: true}
      y: [batch, 2, 17]
    model:
      - conv1d: {name: first, channels: 6, kernel: 5, stride: 2, padding: 2, activation: tanh}
      - conv1d: {name: second, channels: 2, kernel: 3, padding: 3, dilation: 3, groups: 2}
    train:
      loss: mse(second, y)
      optimizer: {sgd: {lr: 0.1}}
      batch: 5
    """
    h = m.conv("first", m.normal("x", 3, 33, grad=True), 6, 5, stride=2, padding=2).tanh()
    second = m.conv("second", h, 2, 3, padding=3, dilation=3, groups=2)
    m.output(second=second)
    return F.mse_loss(second, m.normal("y", 2, 17))


@case(3, backward=True)
def conv_transposed(m: Twin) -> None:
    """
    # The weight is [in, out, height, width].
    inputs:
      x: {shape: [batch, 3, 4, 5], grad: true}
    model:
      - a = conv_transpose2d(x, 2, 3)
      - b = conv_transpose2d(x, 5, 4, stride=2, padding=1)
      - c = conv_transpose2d(x, 3, 3, stride=2, padding=1, output_padding=1, bias=false)
      - d = conv_transpose2d(x, 2, [2, 3], stride=[3, 1], padding=[0, 1])
    outputs: [a, b, c, d]
    """
    x = m.normal("x", 3, 4, 5, grad=True)
    m.output(
        a=m.deconv("a", x, 2, 3, 3), b=m.deconv("b", x, 5, 4, 4, stride=2, padding=1),
        c=m.deconv("c", x, 3, 3, 3, stride=2, padding=1, output_padding=1, bias=False),
        d=m.deconv("d", x, 2, 2, 3, stride=(3, 1), padding=(0, 1)),
    )  # fmt: skip


@case(3, backward=True)
def conv_pooling(m: Twin) -> None:
    """
    # Odd sizes round down. Padding never wins a maximum, and counts as zeros in an average.
    inputs:
      x: {shape: [batch, 3, 9, 7], grad: true}
    model:
      - a = max_pool2d(x, 2)
      - b = max_pool2d(x - 3, 3, stride=2, padding=1)
      - c = max_pool2d(x, [3, 2], stride=1)
      - d = avg_pool2d(x, 2)
      - e = avg_pool2d(x, 3, stride=2, padding=1)
      - f = avg_pool2d(x, [2, 3])
    outputs: [a, b, c, d, e, f]
    """
    x = m.normal("x", 3, 9, 7, grad=True)
    m.output(
        a=F.max_pool2d(x, 2), b=F.max_pool2d(x - 3, 3, 2, 1), c=F.max_pool2d(x, (3, 2), 1),
        d=F.avg_pool2d(x, 2), e=F.avg_pool2d(x, 3, 2, 1), f=F.avg_pool2d(x, (2, 3)),
    )  # fmt: skip


@case(1, backward=True)
def conv_upsampling(m: Twin) -> None:
    """
    # Bilinear upsampling does not align the corners; pixel_shuffle trades channels for size.
    inputs:
      x: {shape: [batch, 8, 5, 3], grad: true}
    model:
      - a = upsample2d(x, 2, mode=nearest)
      - b = upsample2d(x, 3, mode=nearest)
      - c = upsample2d(x, 2, mode=bilinear)
      - upsample2d: {name: d, input: x, scale: 3, mode: bilinear}
      - e = pixel_shuffle(x, 2)
    outputs: [a, b, c, d, e]
    """
    x = m.normal("x", 8, 5, 3, grad=True)
    a, b, c, d = (F.interpolate(x, scale_factor=s, mode=mode) for mode in ("nearest", "bilinear") for s in (2, 3))
    m.output(a=a, b=b, c=c, d=d, e=F.pixel_shuffle(x, 2))


@case(5, backward=True)
def conv_norms(m: Twin) -> None:
    """
    # Norms within a row. rms_norm has no bias.
    inputs:
      x: {shape: [batch, 6, 3, 17], grad: true}
    model:
      - a = layer_norm(x + 2)
      - b = rms_norm(x, eps=0.1)
      - c = group_norm(x, 3)
      - d = group_norm(x, 6, eps=0.1)
      - e = layer_norm(x * 0.003)
    outputs: [a, b, c, d, e]
    """
    x = m.normal("x", 6, 3, 17, grad=True)
    m.output(
        a=m.layer_norm("a", x + 2), b=m.rms_norm("b", x, 0.1), c=m.group_norm("c", x, 3),
        d=m.group_norm("d", x, 6, 0.1), e=m.layer_norm("e", x * 0.003),
    )  # fmt: skip


@case(5, 4, SGD, lr=0.1)
def conv_batch_norm(m: Twin) -> Tensor:
    """
    # `infer` uses the running statistics, `grad` the batch's; running_var takes the unbiased variance.
    inputs:
      x: {shape: [batch, 3, 4, 5], grad: true}
      y: [batch, 7]
    model:
      - image = tanh(batch_norm(x))
      - fc = linear(flatten(image), 7, bias=false)
      - batch_norm: {name: rows, eps: 0.01, momentum: 0.3}
    train:
      loss: mse(rows, y)
      optimizer: {sgd: {lr: 0.1}}
      batch: 8
    """
    image = m.batch_norm("image", m.uniform("x", 3, 4, 5, lo=-1, hi=3, grad=True)).tanh()
    rows = m.batch_norm("rows", m.linear("fc", image.flatten(1), 7, bias=False), eps=0.01, momentum=0.3)
    m.output(rows=rows)
    return F.mse_loss(rows, m.normal("y", 7))


@case(5, 3, SGD, lr=0.05, momentum=0.9)
def conv_residual(m: Twin) -> Tensor:
    """
    # A residual network with batch norm and global average pooling.
    constants: {width: 6}
    inputs:
      image: [batch, 3, 9, 9]
      label: {shape: [batch], type: i32}
    blocks:
      basic:
        args: [x]
        steps:
          - conv2d: {name: conv1, channels: width, kernel: 3, padding: 1, bias: false}
          - batch_norm: {name: bn1, activation: relu}
          - conv2d: {name: conv2, channels: width, kernel: 3, padding: 1, bias: false}
          - batch_norm: {name: bn2}
          - relu(_ + x)
    model:
      - conv2d: {name: stem, channels: width, kernel: 3, stride: 2, padding: 1, activation: relu}
      - basic: {name: layers, repeat: 2}
      - mean(_, axis=[2, 3])
      - logits = linear(_, 5)
    train:
      loss: cross_entropy(logits, label)
      optimizer: {sgd: {lr: 0.05, momentum: 0.9}}
      batch: 16
    """
    x = F.relu(m.conv("stem", m.normal("image", 3, 9, 9), 6, 3, 3, stride=2, padding=1))
    for at in ("layers.0", "layers.1"):
        h = F.relu(m.batch_norm(f"{at}.bn1", m.conv(f"{at}.conv1", x, 6, 3, 3, padding=1, bias=False)))
        x = F.relu(m.batch_norm(f"{at}.bn2", m.conv(f"{at}.conv2", h, 6, 3, 3, padding=1, bias=False)) + x)
    logits = m.linear("logits", x.mean((2, 3)), 5)
    m.output(logits=logits)
    return cross_entropy(logits, m.ints("label", hi=5))


@case(37, 2, SGD, lr=0.02)
def conv_classifier_f16(m: Twin) -> Tensor:
    """
    # The fashion_cnn benchmark in small.
    precision: f16
    inputs:
      image: {shape: [batch, 1, 8, 8], type: u8}
      label: {shape: [batch], type: i32}
    model:
      - image / 255
      - conv2d: {name: conv1, channels: 8, kernel: 3, padding: 1, activation: relu}
      - max_pool2d: 2
      - conv2d: {name: conv2, channels: 16, kernel: 3, padding: 1, activation: relu}
      - max_pool2d: 2
      - flatten
      - linear: {name: fc, units: 33, activation: relu}
      - linear: {name: logits, units: 10}
    train:
      loss: cross_entropy(logits, label)
      optimizer: {sgd: {lr: 0.02}}
      batch: 128
    """
    h = m.real(m.bytes("image", 1, 8, 8)) / 255
    h = F.max_pool2d(F.relu(m.conv("conv1", h, 8, 3, 3, padding=1)), 2)
    h = F.max_pool2d(F.relu(m.conv("conv2", h, 16, 3, 3, padding=1)), 2)
    logits = m.linear("logits", F.relu(m.linear("fc", h.flatten(1), 33)), 10)
    m.output(logits=logits)
    return cross_entropy(logits, m.ints("label", hi=10))


@case(5, 3, SGD, lr=0.1, frozen=("fixed.weight", "fixed.bias"), backward=True)
def conv_frozen_batch_norm(m: Twin) -> Tensor:
    """
    # A frozen batch norm keeps to its running statistics. `forward` and `backward` are in training mode.
    inputs:
      x: {shape: [batch, 2, 5, 5], grad: true}
    model:
      - conv = conv2d(x, 3, 3)
      - fixed = tanh(batch_norm(conv))
      - live = batch_norm(fixed)
    train:
      loss: mean(softplus(live) ** 2)
      optimizer: {sgd: {lr: 0.1}}
      freeze: ['fixed.*']
      batch: 5
    """
    live = m.batch_norm(
        "live", m.batch_norm("fixed", m.conv("conv", m.normal("x", 2, 5, 5, grad=True), 3, 3, 3)).tanh()
    )
    m.output(live=live)
    return F.softplus(live).square().mean()
