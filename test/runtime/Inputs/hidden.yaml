# Comparisons stand between `x` and the outputs, so an overflow leaves no NaN in those.
precision: f16
inputs: {x: [batch, 16], y: [batch, 1]}
model:
  - z = linear(x, 16, bias=false, init=0.01)
  - positive = where(max(z, axis=1) > 0, 1, 0)
  - centred = linear(x - sum(x, axis=0) / batch, 16, bias=false, init=0.01)
  - above = where(max(centred, axis=1) > 0, 1, 0)
  - line = linear(y, 1, bias=false, init=1)
outputs: [positive]
entries: {centre: [above]}
train: {loss: 'mse(line, y)', metrics: {share: 'mean(z > 0)'}, optimizer: sgd}
