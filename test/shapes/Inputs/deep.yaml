# 300 rows: more layers than shared memory holds, so the region is cut.
precision: f16
inputs:
  x: [batch, 96]
  y: [batch, 96]
blocks:
  residual:
    args: [v]
    steps:
      - v + silu(linear(v, 96))
model:
  - residual: {name: out, repeat: 7}
train: {loss: 'mse(out, y)', optimizer: {sgd: {lr: 0.1}}, batch: 65536}
