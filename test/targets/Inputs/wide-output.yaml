precision: bf16
inputs: {x: [batch, 300], y: [batch, 70]}
model:
  - hidden = relu(linear(x, 300))
  - out = linear(hidden, 70)
train: {loss: 'mse(out, y)', optimizer: adam, batch: 16384}
