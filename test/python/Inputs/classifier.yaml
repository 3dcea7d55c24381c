# Every kind of input, random draws, and extra entries, in few kernels.
inputs:
  x: [batch, 3]
  level: {shape: [batch], type: u8}
  label: {shape: [batch], type: i32}
  rate: []
model:
  - hidden = tanh(linear(x + level[:, None] / 255, 5))
  - dropout(_, 0.25)
  - logits = linear(_, 2)
  - twice = cast(level * 2, u8)
  - noise = uniform_like(x)
outputs: [logits]
entries:
  front: [hidden, twice]
  back: {from: [hidden], to: [logits]}
  draw: [noise]
train:
  loss: cross_entropy(logits, label)
  metrics: {accuracy: 'accuracy(logits, label)'}
  optimizer: {adam: {lr: rate}}
  batch: 8
  epochs: 3
  seed: 5
