# 2 rows: 300 tokens under a causal mask, on 16-bit matrix units, from slices of one projection.
precision: f16
inputs:
  x: {shape: [batch, 300, 8], grad: true}
  y: [batch, 300, 8]
model:
  - qkv = linear(2 * x, 96, bias=false)
  - mixed = attention(qkv[..., :32], qkv[..., 32:64], qkv[..., 64:], 2, causal=true)
  - out = linear(mixed, 8)
train: {loss: 'mse(out, y)', optimizer: {sgd: {lr: 0.5}}, batch: 32}
