# Learns the photograph of image_fit.yaml in much finer detail, from features on hashed grids.
#   nnc train examples/hash_grid.yaml -o bundle --save weights.safetensors
#   nnc-run bundle infer --weights weights.safetensors --split train --save learned.png
# cat.png is "Chelsea" by Stefan van der Walt (CC0), from scikit-image, cropped and scaled to 256 × 256.
precision: f16
inputs:
  xy: [batch, 2]
  rgb: [batch, 3]
model:
  # The finest level has about a cell for each pixel, but only a row for every sixteen.
  - hash_grid: {name: grid, levels: 8, features: 2, log2_size: 12, base: 16, scale: 1.5}
  - linear: {name: hidden, units: 64, activation: relu, repeat: 2}
  - linear: {name: color, units: 3}
train:
  loss: mse(color, rgb)
  metrics: {psnr: 'psnr(color, rgb)'}
  optimizer: {adam: {lr: 'where(step < 800, 0.01, 0.002)', betas: [0.9, 0.99], eps: 1e-15}}
  batch: 4096
  steps: 1000
data:
  train:
    xy: {file: cat.png, as: coordinates}
    rgb: {file: cat.png, as: pixels}
