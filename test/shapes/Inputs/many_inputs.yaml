# 200 rows: more inputs than a kernel can bind, joined into one layer.
precision: f32
inputs:
  a: [batch, 1]
  b: [batch, 2]
  c: [batch, 1]
  d: [batch, 3]
  e: [batch, 1]
  f: [batch, 1]
  g: [batch, 2]
  h: [batch, 1]
  i: [batch, 1]
  j: [batch, 1]
  y: [batch, 2]
model:
  - hidden = tanh(linear(concat([a, b, c, d, e, f, g, h, i, j]), 8))
  - out = linear(hidden, 2)
train: {loss: 'mse(out, y)', optimizer: {sgd: {lr: 0.1}}, batch: 256}
