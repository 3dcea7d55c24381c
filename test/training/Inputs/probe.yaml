# After one step, `noise` is the mean of the random draws, and the running statistics are those of the batch.
inputs:
  x: [batch, 3]
params:
  noise: {shape: [3], init: 0}
model:
  - batch_norm: {name: norm, momentum: 1}
train:
  loss: mean(norm ** 2) - 3 * mean(noise * uniform_like(x))
  optimizer: {sgd: {lr: 1}}
  shuffle: false
  steps: 1
data:
  train: {x: train.safetensors}
