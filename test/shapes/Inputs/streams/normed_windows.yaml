# 5 rows: windows that are copied with zeros at the border, after a batch norm whose totals are stored.
precision: f16
inputs:
  x: [batch, 3, 9, 7]
  y: [batch, 24, 5, 4]
model:
  - first = conv2d(x, 48, 3, padding=1, bias=false)
  - norm = tanh(batch_norm(first))
  - out = conv2d(norm, 24, 3, stride=2, padding=1)
train: {loss: 'mse(out, y)', optimizer: {sgd: {lr: 0.1}}, batch: 1024}
