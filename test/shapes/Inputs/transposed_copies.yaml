# 5 rows: weights whose transposed copies a CPU writes in squares, with last patches that are not full.
precision: f32
inputs:
  x: [batch, 1072]
  y: [batch, 16]
model:
  - reshape(tanh(linear(x, 144)), [batch, 16, 3, 3])
  - tanh(conv2d(_, 32, 3))
  - tanh(linear(flatten(_), 24))
  - tanh(linear(_, 8))
  - out = linear(_, 16)
train: {loss: 'mse(out, y)', optimizer: {sgd: {lr: 0.2, momentum: 0.9}}, batch: 32}
