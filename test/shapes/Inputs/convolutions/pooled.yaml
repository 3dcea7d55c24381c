# 2 rows: a pool whose windows have the shape of the next convolution's, so that both repeat one maximum.
precision: f16
inputs:
  x: [batch, 4, 6, 6]
  y: [batch, 8, 3, 3]
model:
  - a = tanh(conv2d(x, 8, 1))
  - out = conv2d(max_pool2d(a, 3, stride=2, padding=1), 8, 3, padding=1)
train: {loss: 'mse(out, y)', optimizer: {sgd: {lr: 1}}, batch: 4}
