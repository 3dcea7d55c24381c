# 3 rows: weights' gradients whose cotangents take one axis of taps, or both; with dilation and uneven padding.
precision: f16
inputs:
  x: {shape: [batch, 32, 11, 13], grad: true}
  y: [batch, 3, 9, 13]
model:
  - a = tanh(conv2d(x, 32, 3, padding=1))
  - b = tanh(conv2d(a, 16, [3, 5], padding=[1, 4], dilation=2))
  - out = conv2d(b, 3, 3, padding=1)
train: {loss: 'mse(out, y)', optimizer: {sgd: {lr: 2}}, batch: 64}
