# 1700 rows: bins of longer records, some of them zero or out of range, for two tables of one shape.
precision: f32
inputs:
  a: {shape: [batch, 3], type: i32}
  b: {shape: [batch, 3], type: i32}
  y: [batch, 3, 4]
model:
  - rows = a * 33331 + b * 13 - 20
  - first = embedding(rows, 290001, 5)
  - second = embedding(rows, 290001, 5)
  - out = linear(tanh(first) * (b > 2)[..., None] + sin(second), 4)
train: {loss: 'mse(out, y)', optimizer: {sgd: {lr: 20}}, batch: 2 ** 21}
