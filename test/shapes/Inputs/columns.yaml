# 1001 rows: views of columns between products, a sum over the batch that is used again, and two kinds of loss.
precision: f32
inputs:
  x: {shape: [batch, 6], grad: true}
  y: [batch, 1]
  label: {shape: [batch], type: i32}
model:
  - a = linear(x, 22)
  - b = concat([a[:, :11] * sigmoid(a[:, 11:]), x, flip(a[:, ::3], 1), x * x])
  - c = b - mean(b, axis=0)
  - gate = sigmoid(linear(c, 1))
  - logits = linear(c * gate, 10)
train: {loss: 'cross_entropy(logits, label) + mse(gate, y)', optimizer: {sgd: {lr: 0.1, momentum: 0.5}}, batch: 1024}
