# 21 rows: deep layers with few tiles, whose depth is cut into parts in both passes.
precision: f16
inputs:
  x: [batch, 40]
  y: [batch, 10]
model:
  - a = tanh(linear(x, 100))
  - b = tanh(linear(a, 6144))
  - c = tanh(linear(b, 100))
  - d = linear(b, 10)
  - out = linear(c, 10) + d
train: {loss: 'mse(out, y)', optimizer: {sgd: {lr: 0.1}}, batch: 32}
