# 3001 rows: a table with too many slices, whose updates are sorted into bins as packed records.
precision: f16
inputs:
  p: [batch, 3]
  d: [batch, 1]
model:
  - hash_grid: {name: grid, levels: 3, features: 2, log2_size: 19, base: 30, scale: 3, init: 'normal(0, 1)'}
  - linear: {name: hidden, units: 16, activation: tanh}
  - out = linear(_, 1)
train: {loss: 'mse(out, d)', optimizer: {sgd: {lr: 1}}, batch: 2 ** 20}
