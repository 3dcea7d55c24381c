# 300 rows: plain SGD leaves the other texels alone. The narrow copy that a layer reads follows those that change.
precision: f16
inputs:
  uv: [batch, 2]
  id: {shape: [batch], type: i32}
  y: [batch, 4]
params:
  texture: {shape: [400, 500, 4], init: 'normal(0, 1)'}
  items: {shape: [50000, 16], init: 'normal(0, 1)'}
model:
  - query = tanh(linear(grid_sample(texture, uv, wrap=true), 16))
  - out = linear(query * take(items, id * 4999), 4)
  - scores = query @ transpose(items)
outputs: [out]
entries: {rank: [scores]}
train: {loss: 'mse(out, y)', optimizer: {sgd: {lr: 20}}, batch: 64}
