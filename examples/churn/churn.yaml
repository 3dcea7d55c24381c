inputs:
  numbers: [batch, 4]
  plan: {shape: [batch], type: i32}
  outcome: {shape: [batch], type: i32}
model:
  - scaled = standardize(numbers)
  - concat([scaled, one_hot(plan, 4)], -1)
  - linear: {units: 100, activation: relu}
  - logits = linear(_, 2)
train:
  loss: cross_entropy(logits, outcome)
  metrics: {accuracy: 'accuracy(logits, outcome)'}
  optimizer: {adam: {lr: 0.003}}
  batch: 50
  epochs: 500
  validation: 0.2
  keep_best: loss
  patience: 10
data:
  train:
    numbers: {file: train.csv, columns: [age, months, bill in cents, support calls], missing: mean}
    plan: {file: train.csv, columns: [plan], unknown: -1}
    outcome: {file: train.csv, columns: [outcome]}
