# 7 rows: lookups in tables whose batch axis is not the first, with few indices and with many.
precision: f32
inputs:
  x: {shape: [batch, 11, 3], grad: true}
  one: {shape: [1], type: i32}
  many: {shape: [70], type: i32}
  each: {shape: [batch, 70, 3], type: i32}
params:
  scale: {shape: [3], init: 'normal(1, 0.3)'}
model:
  - table = permute(x * scale, [1, 2, 0])
  - a = permute(take(table, one[0]), [1, 0])
  - b = permute(take(table, many), [2, 0, 1])
  - c = permute(gather(table, permute(each, [1, 2, 0]), 0), [2, 0, 1])
outputs: [a, b, c]
train:
  loss: mean(sin(a)) + mean(sin(b)) + mean(cos(c))
  optimizer: {sgd: {lr: 0.1}}
