# 700 rows: the same on 16-bit matrix units, with the weight gradients split over rows.
precision: f16
inputs:
  x: [batch, 131]
  y: [batch, 270]
model:
  - a = tanh(linear(x, 150))
  - out = linear(a, 270)
train: {loss: 'mse(out, y)', optimizer: {sgd: {lr: 1}}, batch: 4096}
