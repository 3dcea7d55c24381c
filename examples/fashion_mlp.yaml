# Sorts pictures of clothes into ten classes.
#   nnc train examples/fashion_mlp.yaml
# Fashion-MNIST (Zalando Research, MIT licence) comes from Debian's package dataset-fashion-mnist.
precision: tf32
inputs:
  image: {shape: [batch, 784], type: u8}
  label: {shape: [batch], type: i32}
model:
  - image / 255
  - linear: {name: fc1, units: 256, activation: relu}
  - linear: {name: fc2, units: 128, activation: relu}
  - linear: {name: logits, units: 10}
train:
  loss: cross_entropy(logits, label)
  metrics: {accuracy: 'accuracy(logits, label)'}
  # The lower rate of the last epoch takes the noise out of the result.
  optimizer: {adam: {lr: 'where(step < 1900, 1e-3, 2e-4)'}}
  batch: 128
  epochs: 5
data:
  train:
    image: /usr/share/datasets/fashion-mnist/train-images-idx3-ubyte.gz
    label: /usr/share/datasets/fashion-mnist/train-labels-idx1-ubyte.gz
  test:
    image: /usr/share/datasets/fashion-mnist/t10k-images-idx3-ubyte.gz
    label: /usr/share/datasets/fashion-mnist/t10k-labels-idx1-ubyte.gz
