# What index.html trains: a picture as a function from a pixel's position to its colour.
constants: {octaves: 8, width: 48, depth: 3, rows: 1024, steps: 3000}
precision: f16
inputs:
  xy: [batch, 2]
  rgb: [batch, 3]
model:
  - frequency(xy * 2 - 1, octaves)
  - linear: {name: hidden, units: width, activation: relu, repeat: depth}
  - linear: {name: color, units: 3, activation: sigmoid}
train:
  loss: mse(color, rgb)
  optimizer: {adam: {lr: '0.0001 + 0.005 * (1 + cos(pi * step / steps))'}}
  batch: rows
  steps: steps
