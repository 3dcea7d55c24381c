# 25 rows. Past the last kept row, an index is divided by a size, which must not become 0.
precision: f32
sizes: {n: 64}
inputs:
  x: {shape: [batch, n, 9], grad: true}
  keep: [batch, n]
model:
  - mask = keep < 0.5
  - rows = tanh(linear(compact(x, mask), 4))
  - out = segment_sum(sin(segment_cumsum(rows, mask)), mask)
train: {loss: 'mean(cos(out))', optimizer: {sgd: {lr: 0.1}}, batch: 65536}
