# 2 rows: operands of warpgroup MMAs in each width of swizzle, along the depth and across it.
precision: f16
inputs:
  x: {shape: [batch, 32, 9, 10], grad: true}
  y: [batch, 64, 9, 10]
model:
  - a = tanh(conv2d(x, 48, 3, padding=1))
  - b = tanh(conv2d(a, 64, 3, padding=1))
  - c = tanh(conv2d(b, 32, 3, padding=1))
  - out = conv2d(c, 64, 3, padding=1)
train: {loss: 'mse(out, y)', optimizer: {sgd: {lr: 2}}, batch: 2048}
