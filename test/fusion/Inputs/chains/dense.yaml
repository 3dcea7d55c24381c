# 37 rows: nested joins and slices that a region holds.
precision: f32
inputs:
  x: [batch, 5]
blocks:
  dense: {args: [x], steps: ['concat([x, tanh(linear(x, 3))])']}
  roll: {args: [x], steps: ['concat([x[:, 7:], x[:, :7]])']}
model:
  - dense: {repeat: 6}
  - roll: {repeat: 4}
  - out = _
train: {loss: 'mean(out ** 2)', optimizer: {sgd: {lr: 0.1}}, batch: 64}
