# 9001 rows: a table that is cut into slices, level by level, with a stored gradient in strips.
precision: f16
inputs:
  xy: [batch, 2]
  rgb: [batch, 3]
model:
  - hash_grid: {name: grid, levels: 10, features: 2, log2_size: 12, base: 4, scale: 1.7, init: 'normal(0, 1)'}
  - linear: {name: hidden, units: 16, activation: tanh}
  - linear: {name: color, units: 3}
train:
  loss: mse(color, rgb)
  optimizer: {sgd: {lr: 1}}
  batch: 2 ** 18
