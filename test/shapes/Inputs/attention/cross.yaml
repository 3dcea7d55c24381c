# 2 rows: 300 queries against 520 keys, with heads of an odd width.
precision: f32
inputs:
  x: {shape: [batch, 300, 6], grad: true}
  memory: {shape: [batch, 520, 5], grad: true}
  y: [batch, 300, 14]
model:
  - q = linear(3 * x, 14)
  - k = linear(memory, 14, bias=false)
  - v = linear(memory, 14)
  - out = attention(q, k, v, 2)
train: {loss: 'mse(out, y)', optimizer: {sgd: {lr: 1}}, batch: 32}
