# XOR, with one more entry that paints each weight matrix. live_weights.py shows those while the network trains.
inputs:
  x: [batch, 2]
  y: [batch, 1]
blocks:
  # A matrix as RGBA8: white at 0, red above and blue below.
  paint:
    args: [weight]
    steps:
      - level = tanh(weight)[..., None]
      - color = 255 - relu(level) * [40, 215, 205, 0] - relu(-level) * [215, 155, 45, 0]
      # WebGPU copies to a texture from rows of 256 bytes, which are 64 pixels.
      - pad(cast(round(color), u8), [[0, 64 - shape(weight)[1]], [0, 0]])
model:
  - linear: {name: l1, units: 16, activation: relu}
  - linear: {name: l2, units: 8, activation: relu}
  - linear: {name: l3, units: 1, activation: sigmoid}
  - l1_pixels = paint(l1.weight)
  - l2_pixels = paint(l2.weight)
  - l3_pixels = paint(l3.weight)
outputs: [l3]
entries:
  pictures: [l1_pixels, l2_pixels, l3_pixels]
train:
  loss: mse(l3, y)
  optimizer: {adam: {lr: 0.02}}
  batch: 4
  steps: 500
data:
  train:
    x: [[0, 0], [0, 1], [1, 0], [1, 1]]
    y: [[0], [1], [1], [0]]
