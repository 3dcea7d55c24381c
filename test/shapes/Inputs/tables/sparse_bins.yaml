# 1500 rows: Adam takes its step where a bin's sum ends, and skips the rows that got nothing. One row is an outlier.
precision: f32
inputs:
  a: {shape: [batch, 3], type: i32}
  y: [batch, 3, 4]
model:
  - rows = a * 33331 + a[:, :1] * 13 - 20
  - found = embedding(rows, 290001, 3)
  - out = linear(tanh(found) * where(rows == 33324, 1e4, 1)[..., None], 4)
train: {loss: 'mse(out, y)', optimizer: {adamw: {lr: 0.01, eps: 1e-4, sparse: true}}, batch: 2 ** 21}
