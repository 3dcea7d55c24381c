# A mean over independent rows, with an input that only `update` reads, and a gradient that is clipped.
inputs:
  x: [batch, 3]
  label: {shape: [batch], type: i32}
  rate: []
model:
  - linear: {units: 8, activation: tanh}
  - logits = linear(_, 3)
train:
  loss: cross_entropy(logits, label)
  optimizer: {sgd: {lr: rate / (1 + step / 10), momentum: 0.9}}
  clip_norm: 0.5
  batch: 9
  epochs: 4
data:
  train: {x: train.safetensors, label: train.safetensors, rate: 0.1}
