# The model of tools/bench/streaming. It is small, so that reading the data takes most of the time.
precision: f16
inputs:
  image: [batch, 3, 64, 64]
  label: {shape: [batch], type: i32}
model:
  - random_flip(random_crop(image, 64, padding=4))
  - stem = relu(conv2d(_, 32, 4, stride=4))
  - logits = linear(mean(_, [2, 3]), 10)
train: {loss: 'cross_entropy(logits, label)', optimizer: adam, batch: 256, epochs: 1, validation: 0.1}
