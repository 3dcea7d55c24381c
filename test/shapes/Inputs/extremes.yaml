# 37 rows: maxima of values that round differently if they are computed twice. Their gradients must still find them.
precision: f32
inputs:
  uv: {shape: [batch, 4, 2], grad: true}
  image: {shape: [batch, 3, 6, 6], grad: true}
  q: {shape: [batch, 9, 5], grad: true}
params:
  texture: {shape: [9, 7, 2], init: 'normal(0, 1)'}
model:
  - sampled = min(grid_sample(texture, uv, wrap=true), axis=2)
  - pooled = max_pool2d(image * sin(image) + image * cos(image), 3, 2)
  - moved = max(permute(image, [1, 0, 2, 3]) * 0.3 + tanh(image[:, 0]) * 0.7, axis=[0, 3])
  - keys = linear(q, 5)
  - scores = max(q @ transpose(keys), axis=-1)
outputs: [sampled, pooled, moved, scores]
train:
  loss: mean(log_softmax(sampled)) + mean(sin(pooled)) + mean(sin(moved)) + mean(sin(scores))
  optimizer: {sgd: {lr: 0.1}}
