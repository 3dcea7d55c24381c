# Something for each of the hosts' checks. y = 2x is within its reach.
constants: {lr: 0.05}
inputs: {x: [batch, 1], i: {shape: [batch], type: i32}, y: [batch, 1]}
model:
  - line = linear(x, 1)
  - table = embedding(i, 2, 1)
  - o = line + table
  - centred = x - mean(x)
  - root = sqrt(x)
outputs: [o]
entries: {centre: [centred], roots: [root]}
train:
  loss: mse(o, y)
  metrics: {worst: 'max(abs(o - y))'}
  optimizer: {sgd: {lr: 'lr * (1 - step / 100)'}}
  steps: 100
