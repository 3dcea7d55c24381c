"""Cases: embeddings and attention."""

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.optim import SGD, Adam, AdamW

from twin import Twin, attention, case, cross_entropy


@case(5, 5, Adam, lr=0.02)
def sequence_embedding(m: Twin) -> Tensor:
    """
    # Some rows are read twice and most never; those stay as they are.
    inputs:
      tokens: {shape: [batch, 7], type: i32}
      label: {shape: [batch], type: i32}
    model:
      - embedding: {name: table, count: 100, width: 17}
      - mean: 1
      - logits = linear(_, 3)
    train:
      loss: cross_entropy(logits, label)
      optimizer: {adam: {lr: 0.02}}
      batch: 5
    """
    logits = m.linear("logits", m.embedding("table", m.ints("tokens", 7, hi=100), 100, 17).mean(1), 3)
    m.output(logits=logits)
    return cross_entropy(logits, m.ints("label", hi=3))


@case(3, backward=True)
def sequence_attention(m: Twin) -> None:
    """
    # Heads are contiguous slices of the width; scores are scaled by the root of a head's width.
    inputs:
      q: {shape: [batch, 17, 15], grad: true}
      k: {shape: [batch, 17, 15], grad: true}
      v: {shape: [batch, 17, 15], grad: true}
    model:
      - one = attention(q, k, v, 1)
      - three = attention(q, k, v, heads=3)
    outputs: [one, three]
    """
    q, k, v = (m.normal(name, 17, 15, grad=True) for name in "qkv")
    m.output(one=attention(q, k, v, 1), three=attention(q, k, v, 3))


@case(1, backward=True)
def sequence_causal_attention(m: Twin) -> None:
    """
    # A causal mask over a length that fills no tile.
    inputs:
      q: {shape: [batch, 133, 16], grad: true}
      k: {shape: [batch, 133, 16], grad: true}
      v: {shape: [batch, 133, 16], grad: true}
    model:
      - attention(q, k, v, 2, causal=true)
    """
    q, k, v = (m.normal(name, 133, 16, grad=True) for name in "qkv")
    m.output(output=attention(q, k, v, 2, causal=True))


@case(5, 4, SGD, lr=0.2)
def sequence_cross_attention(m: Twin) -> Tensor:
    """
    # Queries and keys of different lengths.
    inputs:
      x: [batch, 3, 5]
      memory: {shape: [batch, 11, 7], grad: true}
      y: [batch, 3, 12]
    model:
      - q = linear(x, 12)
      - k = linear(memory, 12, bias=false)
      - v = linear(memory, 12)
      - out = attention(q, k, v, 2)
    train:
      loss: mse(out, y)
      optimizer: {sgd: {lr: 0.2}}
      batch: 5
    """
    q, memory = m.linear("q", m.normal("x", 3, 5), 12), m.normal("memory", 11, 7, grad=True)
    out = attention(q, m.linear("k", memory, 12, bias=False), m.linear("v", memory, 12), 2)
    m.output(out=out)
    return F.mse_loss(out, m.normal("y", 3, 12))


@case(5, 4, SGD, lr=0.3)
def sequence_tied_weights(m: Twin) -> Tensor:
    """
    # The embedding table is also the output layer.
    inputs:
      tokens: {shape: [batch, 7], type: i32}
      next: {shape: [batch, 7], type: i32}
    model:
      - tok = embedding(tokens, 33, 17)
      - h = rms_norm(tok)
      - logits = h @ transpose(tok.weight)
    train:
      loss: cross_entropy(logits, next)
      optimizer: {sgd: {lr: 0.3}}
      batch: 5
    """
    logits = m.rms_norm("h", m.embedding("tok", m.ints("tokens", 7, hi=33), 33, 17)) @ m.weights["tok.weight"].T
    m.output(logits=logits)
    return cross_entropy(logits, m.ints("next", 7, hi=33))


def char_gpt(name: str, precision: str, context: int, width: int, heads: int, eps: float) -> None:
    def twin(m: Twin) -> Tensor:
        x = m.embedding("token", m.ints("tokens", context, hi=33), 33, width) + m.param("position", context, width)
        for at in ("layers.0", "layers.1"):
            q, k, v = m.linear(f"{at}.qkv", m.layer_norm(f"{at}.norm1", x), 3 * width, gain=0.8).chunk(3, -1)
            x = x + m.linear(f"{at}.proj", attention(q, k, v, heads, causal=True), width, gain=0.6)
            up = F.gelu(m.linear(f"{at}.up", m.layer_norm(f"{at}.norm2", x), 4 * width))
            x = x + m.linear(f"{at}.down", up, width, gain=0.6)
        logits = m.linear("logits", m.layer_norm("norm", x), 33)
        m.output(logits=logits)
        return cross_entropy(logits, m.ints("next", context, hi=33))

    twin.__name__ = name
    twin.__doc__ = f"""
    # The char_gpt benchmark in small. The large eps keeps Adam from magnifying rounding in the keys' bias.
    precision: {precision}
    constants: {{vocabulary: 33, context: {context}, width: {width}, heads: {heads}, depth: 2}}
    inputs:
      tokens: {{shape: [batch, context], type: i32}}
      next: {{shape: [batch, context], type: i32}}
    params:
      position: {{shape: [context, width], init: 'normal(0, 0.02)'}}
    blocks:
      transformer:
        args: [x]
        steps:
          - norm1 = layer_norm(x)
          - qkv = linear(norm1, 3 * width)
          - attention(qkv[..., :width], qkv[..., width:2 * width], qkv[..., 2 * width:], heads, causal=true)
          - proj = linear(_, width)
          - mixed = x + proj
          - norm2 = layer_norm(mixed)
          - up = gelu(linear(norm2, 4 * width))
          - down = linear(up, width)
          - mixed + down
    model:
      - token = embedding(tokens, vocabulary, width)
      - token + position
      - transformer: {{name: layers, repeat: depth}}
      - norm = layer_norm(_)
      - logits = linear(norm, vocabulary)
    train:
      loss: cross_entropy(logits, next)
      optimizer: {{adamw: {{lr: 0.01, eps: {eps}}}}}
      batch: 32
    """
    case(5, 3, AdamW, lr=0.01, eps=eps)(twin)


char_gpt("sequence_char_gpt", "f32", context=9, width=12, heads=3, eps=0.001)
char_gpt("sequence_char_gpt_bf16", "bf16", context=16, width=32, heads=2, eps=0.1)


@case(5, 4, Adam, lr=0.02, weight_decay=0.1, sparse=("table.weight",))
def sequence_padding_sparse(m: Twin) -> Tensor:
    """
    # Negative tokens read zeros; the mean leaves out negative labels; unread rows do not even decay.
    inputs:
      tokens: {shape: [batch, 7], type: i32}
      tags: {shape: [batch, 7], type: i32}
    model:
      - table = embedding(tokens, 33, 5)
      - logits = linear(table, 4)
    train:
      loss: cross_entropy(logits, tags)
      optimizer: {adam: {lr: 0.02, weight_decay: 0.1, sparse: true}}
      batch: 5
    """
    tokens = m.given("tokens", torch.randint(-7, 33, (5, 7)), torch.int32)
    logits = m.linear("logits", m.embedding("table", tokens.clamp(min=0), 33, 5) * (tokens >= 0)[..., None], 4)
    m.output(logits=logits)
    # Only padding is ignored: the language leaves open whether a row read for an ignored label "got a gradient".
    tags = m.given("tags", torch.where(tokens >= 0, torch.randint(4, tokens.shape), tokens % 2 * 99 - 100), torch.int32)
    return cross_entropy(logits, tags.masked_fill(tags < 0, -100))
