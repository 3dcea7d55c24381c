# 67 rows: rows that are tokens, reductions along rows between products, and a mean over each sample.
precision: bf16
inputs:
  x: [batch, 7, 20]
  label: {shape: [batch], type: i32}
model:
  - a = layer_norm(x)
  - b = softmax(linear(a, 33))
  - c = tanh(linear(8 * b, 20)) + x
  - logits = linear(mean(c, axis=1), 10)
train: {loss: 'cross_entropy(logits, label)', optimizer: {sgd: {lr: 0.5}}, batch: 4096}
