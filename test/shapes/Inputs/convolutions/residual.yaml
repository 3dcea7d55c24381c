# 2 rows: two batch norms under one pooling, whose statistics overflow a thread's registers.
precision: f16
inputs:
  x: {shape: [batch, 16, 8, 8], grad: true}
  label: {shape: [batch], type: i32}
model:
  - main = conv2d(x, 128, 1, bias=false)
  - shortcut = conv2d(x, 128, 1, bias=false)
  - a = batch_norm(main)
  - b = batch_norm(shortcut)
  - logits = linear(mean(silu(a + b), axis=[2, 3]), 10)
train: {loss: 'cross_entropy(logits, label)', optimizer: {sgd: {lr: 0.2}}, batch: 128}
