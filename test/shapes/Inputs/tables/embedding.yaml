# 700 rows: a large table that is read all over, in ten rows only, and out of range.
precision: f32
inputs:
  a: {shape: [batch, 3], type: i32}
  b: {shape: [batch, 3], type: i32}
  c: {shape: [batch], type: i32}
  y: [batch, 3, 4]
model:
  - table = embedding(a * 571 + b * 13 - 20, 5000, 6)
  - common = embedding(c, 5000, 6, share=table)
  - out = linear(tanh(table + common[:, None]), 4)
train: {loss: 'mse(out, y)', optimizer: {sgd: {lr: 20}}, batch: 1024}
