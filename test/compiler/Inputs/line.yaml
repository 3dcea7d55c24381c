name: ../a line
precision: f16
constants: {width: 2}
inputs: {x: [batch, 1], y: [batch, 1]}
model:
  - linear: width
  - fitted = linear(_, 1)
train: {loss: 'mse(fitted, y)', optimizer: {sgd: {lr: 0.1}}, batch: 2, steps: 3}
data:
  train: {x: [[0], [1]], y: [[1], [3]]}
