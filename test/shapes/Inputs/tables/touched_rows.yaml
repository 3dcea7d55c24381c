# 700 rows: only looked-up rows are updated. Some are out of range, most come up several times, and a relu leaves zeros in them.
precision: f32
inputs:
  a: {shape: [batch], type: i32}
  b: {shape: [batch, 3], type: i32}
  y: [batch, 2]
params:
  wide: {shape: [40001, 20], init: 'normal(0, 1)'}
  narrow: {shape: [300001, 3], init: 'normal(0, 1)'}
model:
  - rows = a[:, None] * 4700 + b * 13 - 20
  - both = take(wide, a * 13) * sum(relu(take(wide, rows)), axis=1)
  - out = linear(concat([both, sum(take(narrow, rows * 7), axis=1)]), 2)
train: {loss: 'mse(out, y)', optimizer: {adam: {lr: 0.1, eps: 1e-3, sparse: true}}, clip_norm: 0.5, batch: 64}
