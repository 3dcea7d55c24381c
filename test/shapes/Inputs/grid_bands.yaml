# 5003 rows: a table that is read band by band, from a narrow copy, in a launch of its own.
precision: f16
inputs:
  xy: [batch, 2]
  rgb: [batch, 3]
model:
  - hash_grid: {name: grid, levels: 7, features: 2, log2_size: 15, base: 90, scale: 1.5, init: 'normal(0, 1)'}
  - linear: {name: color, units: 3}
train:
  loss: mse(color, rgb)
  optimizer: {sgd: {lr: 1}}
  batch: 2 ** 18
