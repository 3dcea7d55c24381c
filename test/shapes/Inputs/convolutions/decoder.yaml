# 3 rows: groups, a transposed convolution, and channels that end within a block.
precision: f16
inputs:
  x: {shape: [batch, 64, 4, 5], grad: true}
  y: [batch, 33, 8, 10]
model:
  - a = tanh(conv2d(x, 72, 3, padding=1, groups=2))
  - b = tanh(conv_transpose2d(a, 40, 4, stride=2, padding=1))
  - out = conv2d(b, 33, 1)
train: {loss: 'mse(out, y)', optimizer: {sgd: {lr: 2}}, batch: 4}
