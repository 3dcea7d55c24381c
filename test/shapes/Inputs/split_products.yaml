# 200 rows: tuned for so many that f32 runs on a matrix unit, and multiply-adds take long tiles.
precision: f32
inputs:
  x: {shape: [batch, 21], grad: true}
  y: [batch, 7]
model:
  - linear: {name: hidden, units: 44, activation: tanh, repeat: 2}
  - out = linear(_, 7)
train: {loss: 'mse(out, y)', optimizer: {sgd: {lr: 0.1}}, batch: 262144}
