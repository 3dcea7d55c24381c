# 6007 rows: a slice of many columns in two words, indices out of range, and more updates than one scale takes.
precision: f32
inputs:
  tokens: {shape: [batch, 12], type: i32}
  y: [batch, 1]
model:
  - embedding: {name: table, input: 'minimum(tokens * 37 - 20, 310)', count: 300, width: 6}
  - total = sum(sum(table * table, -1), -1)
train:
  loss: mse(total, y[:, 0])
  optimizer: {sgd: {lr: 1e-3}}
  batch: 2 ** 16
