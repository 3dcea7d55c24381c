# 150 rows: products in patches and in chunks with tails, and weight gradients in launches of their own.
precision: tf32
inputs:
  x: {shape: [batch, 300], grad: true}
  label: {shape: [batch], type: i32}
model:
  - a = tanh(linear(x, 290))
  - b = silu(linear(a, 130))
  - logits = linear(b, 10)
train: {loss: 'cross_entropy(logits, label)', optimizer: {sgd: {lr: 0.1}}, batch: 128}
