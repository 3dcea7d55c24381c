# 2 rows: stems whose pixels go in pairs, with and without a leading tap of zeros; and one of odd width, whose pixels cannot.
precision: f16
inputs:
  x: [batch, 3, 12, 14]
  y: [batch, 16, 6, 7]
model:
  - a = conv2d(x, 16, 7, stride=2, padding=3)
  - b = conv2d(x[:, :2], 16, 5, stride=2, padding=2)
  - c = conv2d(x[..., 1:], 16, 3, stride=2, padding=1)
  - out = tanh(a) + tanh(b) * c
train: {loss: 'mse(out, y)', optimizer: {sgd: {lr: 2}}, batch: 4096}
