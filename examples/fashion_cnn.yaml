# Sorts pictures of clothes into ten classes, with two convolutions.
#   nnc train examples/fashion_cnn.yaml
# Fashion-MNIST (Zalando Research, MIT licence) comes from Debian's package dataset-fashion-mnist.
precision: f16
inputs:
  image: {shape: [batch, 1, 28, 28], type: u8}
  label: {shape: [batch], type: i32}
model:
  - image / 255
  - conv2d: {name: conv1, channels: 32, kernel: 3, padding: 1, activation: relu}
  - max_pool2d: 2
  - conv2d: {name: conv2, channels: 64, kernel: 3, padding: 1, activation: relu}
  - max_pool2d: 2
  - flatten
  - linear: {name: fc, units: 128, activation: relu}
  - linear: {name: logits, units: 10}
train:
  loss: cross_entropy(logits, label)
  metrics: {accuracy: 'accuracy(logits, label)'}
  # The lower rate of the last half epoch takes the noise out of the result.
  optimizer: {adam: {lr: 'where(step < 1200, 1e-3, 2e-4)'}}
  batch: 128
  epochs: 3
data:
  train:
    image: /usr/share/datasets/fashion-mnist/train-images-idx3-ubyte.gz
    label: /usr/share/datasets/fashion-mnist/train-labels-idx1-ubyte.gz
  test:
    image: /usr/share/datasets/fashion-mnist/t10k-images-idx3-ubyte.gz
    label: /usr/share/datasets/fashion-mnist/t10k-labels-idx1-ubyte.gz
