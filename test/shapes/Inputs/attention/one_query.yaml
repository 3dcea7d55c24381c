# 5 rows: a single query, which the whole batch sums to, and many keys.
precision: tf32
inputs:
  x: [batch, 9]
params:
  keys: {shape: [262, 9], init: 'normal(0, 1)'}
  values: {shape: [262, 9], init: 'normal(0, 1)'}
model:
  - query = mean(x, axis=0, keepdims=true)
  - mixed = attention(query, keys, values, 1) + attention(query, keys, values, 1, causal=true)
  - out = x * mixed
train: {loss: 'mean(cos(out + 1))', optimizer: {sgd: {lr: 0.5}}, batch: 1}
