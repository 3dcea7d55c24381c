# A row of `y` is one byte, so that its size need not be whole words.
inputs:
  x: [batch, 3]
  y: {shape: [batch, 1], type: u8}
model:
  - linear: {name: hidden, units: 4, activation: relu}
  - linear: {name: guess, units: 1}
train:
  loss: mse(guess, y / 3)
  optimizer: {adam: {lr: 0.01}}
  batch: 16
