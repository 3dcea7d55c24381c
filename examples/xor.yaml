# Three layers learn exclusive or.
#   nnc train examples/xor.yaml
inputs:
  x: [batch, 2]
  y: [batch, 1]
model:
  # With the default, smaller weights, one seed in thirty leaves too few relus alive.
  - linear: {name: l1, units: 16, activation: relu, init: 'normal(0, 0.5)'}
  - linear: {name: l2, units: 8, activation: relu, init: 'normal(0, 0.5)'}
  - linear: {name: l3, units: 1, activation: sigmoid}
train:
  loss: mse(l3, y)
  optimizer: {adam: {lr: 0.02}}
  batch: 4
  steps: 500
data:
  train:
    x: [[0, 0], [0, 1], [1, 0], [1, 1]]
    y: [[0], [1], [1], [0]]
