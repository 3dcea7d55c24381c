# 1 row: 520 queries against 300 keys on 16-bit matrix units, with a head that ends within a block.
precision: f16
inputs:
  x: {shape: [batch, 520, 6], grad: true}
  memory: {shape: [batch, 300, 5], grad: true}
  y: [batch, 520, 24]
model:
  - q = linear(3 * x, 24)
  - k = linear(memory, 24, bias=false)
  - v = linear(memory, 24)
  - out = attention(q, k, v, 1)
train: {loss: 'mse(out, y)', optimizer: {sgd: {lr: 1}}, batch: 2}
