# Has each kind of state that a run carries: moments, running statistics, draws, a schedule and a loss scale.
precision: f16
constants: {width: 8, gain: 1}
inputs:
  x: [batch, 3]
  label: {shape: [batch], type: i32}
model:
  - linear: {name: hidden, units: width}
  - batch_norm: {name: norm, activation: relu}
  - dropout: 0.25
  - logits = linear(_, 3)
train:
  loss: cross_entropy(logits, label) + 0.001 * mean(logits * exp(gain * uniform_like(logits)))
  metrics: {accuracy: 'accuracy(logits, label)'}
  optimizer: {adam: {lr: 0.02 * 0.5 ** (step // 30)}}
  batch: 8
  epochs: 12
  seed: 5
data:
  train: {x: train.safetensors, label: train.safetensors}
  test: {x: test.safetensors, label: test.safetensors}
