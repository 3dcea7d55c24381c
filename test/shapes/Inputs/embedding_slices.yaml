# 6007 rows: slices of many columns, in two words, with several indices a sample and all in few rows.
precision: f32
inputs:
  tokens: {shape: [batch, 3], type: i32}
  y: [batch, 1]
model:
  - embedding: {name: table, input: tokens * 37 - 20, count: 300, width: 24}
  - total = sum(sum(table * table, -1), -1)
train:
  loss: mse(total, y[:, 0])
  optimizer: {sgd: {lr: 1e-3}}
  batch: 2 ** 16
