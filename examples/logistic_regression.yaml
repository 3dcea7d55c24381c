# Fits the chance of a 1 to eight points that no line separates.
#   nnc train examples/logistic_regression.yaml
inputs:
  x: [batch, 2]
  y: [batch, 1]
model:
  - score = linear(x, 1)
  - chance = sigmoid(score)
train:
  loss: bce_with_logits(score, y)
  optimizer: {sgd: {lr: 0.5}}
  batch: 8
  steps: 500
data:
  train:
    x: [[-2, -1], [-1, 1], [-1, -2], [1, 0], [-1, 0], [0, 2], [2, -1], [2, 1]]
    y: [[0], [0], [0], [0], [1], [1], [1], [1]]
