# 45 rows: one matrix in shared memory, which one product reads in chunks and another whole.
precision: f16
inputs:
  x: {shape: [batch, 133], grad: true}
  y: [batch, 133]
model:
  - h = linear(x, 133)
  - out = tanh(h) @ h.weight
train:
  loss: mse(out, y)
  optimizer: {sgd: {lr: 0.05}}
  batch: 4096
