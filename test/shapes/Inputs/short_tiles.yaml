# 3 rows: a CPU takes so few in short tiles, through the panels of a wide matrix and through a deep one.
precision: f32
inputs:
  x: [batch, 300]
  y: [batch, 260]
model:
  - a = tanh(linear(x, 1100))
  - out = linear(a, 260)
train: {loss: 'mse(out, y)', optimizer: {sgd: {lr: 1}}, batch: 4096}
