# 300 rows: tuned for so many that the backward pass is cut, and its second part recomputes activations.
precision: f16
inputs:
  x: [batch, 20]
  y: [batch, 5]
model:
  - linear: {name: first, units: 128, activation: gelu}
  - linear: {name: hidden, units: 128, activation: tanh, repeat: 3}
  - linear: {name: out, units: 5}
train: {loss: 'mse(out, y)', optimizer: {sgd: {lr: 0.1}}, batch: 262144}
