# 700 rows: tuned for so many that a loop over tiles loads ahead, and multiply-adds take wide runs.
precision: f16
inputs:
  x: {shape: [batch, 21], grad: true}
  y: [batch, 7]
model:
  - linear: {name: hidden, units: 64, activation: tanh, repeat: 2}
  - out = linear(_, 7)
train: {loss: 'mse(out, y)', optimizer: {sgd: {lr: 0.1}}, batch: 262144}
