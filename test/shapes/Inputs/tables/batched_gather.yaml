# 37 rows: each sample has a table of its own, and more indices than an element could look through.
precision: f32
inputs:
  x: {shape: [batch, 2, 5], grad: true}
  i: {shape: [batch, 2, 70], type: i32}
  j: {shape: [batch, 2, 70], type: i32}
  y: [batch, 2, 70]
model:
  - table = tanh(linear(x, 45))
  - out = gather(table, 5 * i + j - 3, 2)
train: {loss: 'mse(out, y)', optimizer: {sgd: {lr: 2}}, batch: 256}
