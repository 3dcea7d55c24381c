# 300 rows: the largest patches, from an input that is narrow already, and then long rows for a narrow layer.
precision: f16
inputs:
  x: {shape: [batch, 328], type: f16}
  y: [batch, 40]
model:
  - a = tanh(linear(x, 376))
  - b = tanh(linear(a, 640))
  - out = linear(b, 40)
train: {loss: 'mse(out, y)', optimizer: {sgd: {lr: 1}}, batch: 32768}
