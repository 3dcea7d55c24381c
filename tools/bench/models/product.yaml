# Its inference is one product of 4096 x 4096 x 4096.
precision: f16
inputs:
  x: {shape: [batch, 4096], type: f16}
  y: {shape: [batch, 4096], type: f16}
model:
  - out = linear(x, 4096, bias=false)
train:
  loss: mse(out, y)
  optimizer: {adam: {lr: 1e-3}}
  batch: 4096
