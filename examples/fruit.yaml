# Names a fruit from three columns of a table. The data is made up: random sizes around typical ones.
#   nnc train examples/fruit.yaml
inputs:
  sizes: [batch, 3]
  fruit: {shape: [batch], type: i32}
model:
  - (sizes - [110, 6, 7]) / [50, 1.5, 1.5]
  - linear: {units: 16, activation: relu}
  - logits = linear(_, 3)
train:
  loss: cross_entropy(logits, fruit)
  metrics: {accuracy: 'accuracy(logits, fruit)'}
  optimizer: {adam: {lr: 0.01}}
  batch: 30
  epochs: 20
data:
  train:
    sizes: {file: fruit_train.csv, columns: [grams, width, length]}
    fruit: {file: fruit_train.csv, columns: [fruit]}
  test:
    sizes: {file: fruit_test.csv, columns: [grams, width, length]}
    fruit: {file: fruit_test.csv, columns: [fruit]}
