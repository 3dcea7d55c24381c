# 3 rows: patches that are mixed, rolled and flipped, so that an index counts down from a constant.
precision: f32
inputs:
  image: {shape: [batch, 2, 6, 9], grad: true}
model:
  - reshape: [batch, 2, 2, 3, 3, 3]
  - permute: [0, 2, 4, 1, 3, 5]
  - reshape: [batch, 6, -1]
  - patches = linear(_, 7)
  - across = patches + transpose(gelu(linear(transpose(patches), 6)))
  - rolled = concat([across[:, 1:], across[:, :1]], axis=1)
  - out = stack([cumsum(rolled, 1), flip(across, 2)], axis=2)[:, ::2]
train:
  loss: mean(sin(out))
  optimizer: {sgd: {lr: 0.1}}
