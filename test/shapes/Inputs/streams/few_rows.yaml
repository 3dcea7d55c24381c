# 37 rows: operands of 32 bits, and tiles of few rows.
precision: tf32
inputs:
  x: [batch, 1100]
  y: [batch, 12]
model:
  - a = tanh(linear(x, 296))
  - out = linear(a, 12)
train: {loss: 'mse(out, y)', optimizer: {sgd: {lr: 1}}, batch: 64}
