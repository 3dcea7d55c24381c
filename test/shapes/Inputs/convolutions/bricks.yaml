# 2 rows: weights so large that the optimizer takes them in bricks.
precision: f16
inputs:
  x: {shape: [batch, 128, 3, 3], grad: true}
  y: [batch, 136]
model:
  - a = tanh(conv2d(x, 120, 3, padding=1))
  - out = linear(flatten(a), 136)
train: {loss: 'mse(out, y)', optimizer: {sgd: {lr: 1}}, batch: 4}
