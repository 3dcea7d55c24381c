# 3 rows: windows that are longer than a chunk, a stride, a dilation, and a layer on the flattened image.
precision: f16
inputs:
  x: {shape: [batch, 32, 9, 7], grad: true}
  label: {shape: [batch], type: i32}
model:
  - a = tanh(conv2d(x, 48, 3, padding=1))
  - b = silu(conv2d(a, 96, 3, stride=2, padding=2, dilation=2))
  - logits = linear(flatten(avg_pool2d(b, 2)), 10)
train: {loss: 'cross_entropy(logits, label)', optimizer: {sgd: {lr: 0.2}}, batch: 128}
