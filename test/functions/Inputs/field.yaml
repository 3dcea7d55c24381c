# Every encoding, a normal by grad(), and an entry that starts in the middle.
inputs: {p: [batch, 3], view: [batch, 3]}
params:
  texture: {shape: [5, 6, 2], init: 'normal(0, 1)'}
model:
  - grid = hash_grid(p, levels=3, features=2, log2_size=8, base=4, init=normal(0, 1))
  - texel = grid_sample(sigmoid(texture), p[:, :2], wrap=true)
  - code = concat([grid, texel, frequency(p, 2), one_blob(p[:, 2:], 4)])
  - linear: {name: hidden, units: 9, activation: softplus, repeat: 2}
  - distance = linear(_, 1)
  - normal = grad(distance, p)
  - concat([hidden, spherical_harmonics(view / sqrt(sum(view ** 2, axis=-1, keepdims=true)), 3)])
  - color = sigmoid(linear(_, 3))
outputs: [distance, normal, color]
entries:
  shade: {from: [hidden, view], to: [color]}
