# Learns the distance to the edge of a disc, from the samples that samples.comp makes.
inputs:
  point: [batch, 2]
  distance: [batch, 1]
model:
  - linear: {name: hidden, units: 16, activation: tanh}
  - linear: {name: guess, units: 1}
train:
  loss: mse(guess, distance)
  optimizer: {sgd: {lr: 0.2}}
  batch: 256
