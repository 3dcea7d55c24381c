# 70 rows: logits so many that they are stored narrow, and overwritten by their gradient.
precision: f16
inputs:
  x: [batch, 16]
  y: {shape: [batch], type: i32}
model:
  - tanh(linear(x, 32))
  - out = linear(_, 4200)
train: {loss: 'cross_entropy(out, y)', optimizer: {sgd: {lr: 1}}, batch: 2048}
