# A material of seven channels and all its mips, as two grids of 4-bit latents and a small decoder.
# material.py trains and draws it.
precision: f16
constants: {side: 256}
inputs:
  place: [batch, 3]   # u, v and the mip
  texel: [batch, 7]   # albedo, the normal's x and y, roughness and occlusion
params:
  fine: {shape: [side // 4, side // 4, 8], init: 'uniform(-0.01, 0.01)'}
  coarse: {shape: [side // 16, side // 16, 8], init: 'uniform(-0.01, 0.01)'}
model:
  - uv = place[:, :2]
  # The waves tell the decoder where it is between two latents.
  - concat([grid_sample(fine, uv), grid_sample(coarse, uv), frequency(uv * side / 2, 2), place[:, 2:] / 4])
  - linear: {name: hidden, units: 32, activation: silu, repeat: 2}
  - decoded = linear(_, 7)
# It trains with the rounding that it ships with.
storage: {'fine, coarse': i4}
train:
  loss: mse(decoded, texel)
  metrics: {psnr: 'psnr(decoded, texel)'}
  optimizer: {adam: {lr: 0.01 * (1 - step / steps)}}
  batch: 4096
  steps: 10000
