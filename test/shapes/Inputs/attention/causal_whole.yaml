# 3 rows: 256 tokens under a causal mask, in whole chunks that are copied ahead.
precision: bf16
inputs:
  x: {shape: [batch, 256, 8], grad: true}
  y: [batch, 256, 8]
model:
  - qkv = linear(2 * x, 96, bias=false)
  - mixed = attention(qkv[..., :32], qkv[..., 32:64], qkv[..., 64:], 1, causal=true)
  - out = linear(mixed, 8)
train: {loss: 'mse(out, y)', optimizer: {sgd: {lr: 0.5}}, batch: 64}
