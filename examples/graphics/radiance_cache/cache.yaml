# The light that reaches a surface, over pi, from its position and normal.
precision: f16
inputs: {surface: [batch, 6], estimate: [batch, 3]}
model:
  - grid = hash_grid(surface[:, :3], levels=6, log2_size=14, base=4, scale=1.6)
  - concat([grid, surface[:, 3:]])
  - linear: {name: hidden, units: 32, activation: relu, repeat: 2}
  - light = linear(_, 3)
train:
  # With a relative error, noisy estimates still average to the right light.
  loss: relative_l2(light, estimate)
  optimizer: {adam: {lr: 0.01, betas: [0.9, 0.99], eps: 1e-15, sparse: true}}
  # Paths end in the averaged network, which flickers far less.
  ema: 0.95
  batch: 4096
