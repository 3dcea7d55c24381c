# 2 rows: masks that a user writes out, on either side of the diagonal, over 200 queries and 270 keys.
precision: f32
inputs:
  x: {shape: [batch, 200, 6], grad: true}
  memory: {shape: [batch, 270, 5], grad: true}
  y: [batch, 200, 8]
model:
  - q = linear(3 * x, 8)
  - k = linear(memory, 8, bias=false)
  - v = linear(memory, 8)
  - query = reshape(arange(200), [200, 1])
  - later = softmax(q @ transpose(k) + where(arange(270) < query, -inf, 0)) @ v
  - earlier = where(query > arange(270), tanh(q @ transpose(v)), 0) @ k
  - out = later + 0.02 * earlier
train: {loss: 'mse(out, y)', optimizer: {sgd: {lr: 0.1}}, batch: 32}
