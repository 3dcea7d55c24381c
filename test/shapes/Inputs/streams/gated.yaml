# 300 rows: epilogues that stream a residual, or two activations, over several tiles with a ragged last column.
precision: f16
inputs:
  x: [batch, 24]
  y: [batch, 8]
model:
  - a = linear(x, 328)
  - gate = silu(linear(a, 392))
  - gated = gate * linear(a, 392)
  - b = a + linear(gated, 328)
  - out = linear(tanh(b), 8)
train: {loss: 'mse(out, y)', optimizer: {sgd: {lr: 1}}, batch: 8192}
