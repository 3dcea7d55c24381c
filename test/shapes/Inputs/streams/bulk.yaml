# 140 rows: a product so large at the tuned batch that it takes a whole multiprocessor.
precision: f16
inputs:
  x: {shape: [batch, 1032], type: f16}
  y: [batch, 512]
model:
  - out = tanh(linear(x, 512))
train: {loss: 'mse(out, y)', optimizer: {sgd: {lr: 1}}, batch: 16384}
