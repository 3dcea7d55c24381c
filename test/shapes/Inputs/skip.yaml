# 2999 rows: many ragged tiles through odd widths, biases, a skip and an activation of the user's own.
precision: f16
inputs:
  x: [batch, 24]
  y: [batch, 5]
model:
  - first = linear(x, 48)
  - a = first * sigmoid(1.5 * first)
  - b = tanh(linear(a, 24)) + x
  - c = gelu(linear(b, 40))
  - out = linear(c, 5)
train: {loss: 'mse(out, y)', optimizer: {sgd: {lr: 0.1}}, batch: 2 ** 18}
