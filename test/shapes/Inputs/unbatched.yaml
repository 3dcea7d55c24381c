# 1 row: no batch at all, a matrix that is computed, and parameters in each other's gradients.
precision: f32
inputs:
  x: [200, 9]
  y: [200, 9]
params:
  u: {shape: [9, 3], init: 'normal(0, 0.3)'}
  v: {shape: [3, 9], init: 'normal(0, 0.3)'}
  w: {shape: [9, 3], init: 'normal(0, 0.3)'}
model:
  - out = tanh(x @ (u @ v))
train: {loss: 'mse(out, y) + sum(u * w) + sum(v * transpose(w))', optimizer: {sgd: {lr: 0.1}}}
