# How far does a thrown ball fly, with air resistance?
inputs:
  throw: [batch, 2]     # speed in m/s, and angle in degrees
  distance: [batch, 1]  # where it lands, in metres
model:
  - (throw - [20, 45]) / [10, 30]  # to the range from -1 to 1
  - linear: {name: hidden, units: 32, activation: tanh, repeat: 2}
  - linear: {name: last, units: 1}
  - guess = 25 + 10 * last
train:
  loss: mse(guess, distance)
  metrics: {error: 'l1(guess, distance)'}
  optimizer: {adam: {lr: '0.01 * (1 - step / steps)'}}
  batch: 64
  steps: 2000
data:
  train:
    throw: {file: throws.csv, columns: [speed, angle]}
    distance: {file: throws.csv, columns: [distance]}
