# Learns a photograph as a function from a pixel's position to its colour.
#   nnc train examples/image_fit.yaml -o bundle --save weights.safetensors
#   nnc-run bundle infer --weights weights.safetensors --split train --save learned.png
# cat.png is "Chelsea" by Stefan van der Walt (CC0), from scikit-image, cropped and scaled to 256 × 256.
precision: f16
inputs:
  xy: [batch, 2]
  rgb: [batch, 3]
model:
  - frequency(xy * 2 - 1, 8)
  - linear: {name: hidden, units: 32, activation: relu, repeat: 3}
  - linear: {name: color, units: 3}
train:
  loss: mse(color, rgb)
  metrics: {psnr: 'psnr(color, rgb)'}
  # The lower rate of the last epochs takes the noise out of the result.
  optimizer: {adam: {lr: 'where(step < 3200, 0.01, 0.002)'}}
  batch: 512
  epochs: 30
data:
  train:
    xy: {file: cat.png, as: coordinates}
    rgb: {file: cat.png, as: pixels}
