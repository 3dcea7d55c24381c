# 2 rows: tuned for so many that 3 and 5 channels are padded, and windows over a join of an enlarged image.
precision: f16
inputs:
  x: {shape: [batch, 3, 6, 8], grad: true}
  y: [batch, 5, 6, 8]
model:
  - a = tanh(conv2d(x, 16, 3, padding=1))
  - b = tanh(conv2d(a, 8, 3, stride=2, padding=1))
  - out = conv2d(concat([upsample2d(b, 2), a], axis=1), 5, 3, padding=1)
train: {loss: 'mse(out, y)', optimizer: {sgd: {lr: 1}}, batch: 4096}
