# 37 rows: indices that grow too long, and sums that are stored, with the batch first and last.
precision: f32
inputs:
  x: [batch, 6, 10]
params:
  gain: {shape: [6, 10], init: 0.7}
blocks:
  turn: {args: [x], steps: ['reshape(transpose(x), [batch, 6, 10])']}
  mix: {args: [x], steps: ['0.6 * x + 0.4 * turn(x)']}
  mix_last: {args: [x], steps: ['0.6 * x + 0.4 * reshape(transpose(x, 0, 1), [6, 10, batch])']}
model:
  - x * gain
  - turn: {repeat: 7}
  - mix: {repeat: 18}
  - permute(_, [1, 2, 0])
  - mix_last: {repeat: 18}
  - out = permute(_, [2, 0, 1])
train: {loss: 'mean(out ** 2)', optimizer: {sgd: {lr: 0.1}}, batch: 64}
