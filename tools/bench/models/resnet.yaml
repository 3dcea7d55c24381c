precision: f16
inputs:
  image: {shape: [batch, 3, 32, 32], type: u8}
  label: {shape: [batch], type: i32}
blocks:
  normed:
    args: [x, channels, kernel, stride]
    steps:
      - conv = conv2d(x, channels, kernel, stride=stride, padding=kernel // 2, bias=false)
      - norm = batch_norm(conv)
  branch:
    args: [x, channels, stride]
    steps:
      - first = relu(normed(x, channels, 3, stride))
      - second = normed(first, channels, 3, 1)
  downsample:
    args: [x, channels]
    steps:
      - main = branch(x, channels, 2)
      - shortcut = normed(x, channels, 1, 2)
      - relu(main + shortcut)
model:
  - stem = relu(normed(image / 255, 32, 3, 1))
  - block0 = relu(branch(stem, 32, 1) + stem)
  - block1 = downsample(block0, 64)
  - block2 = downsample(block1, 128)
  - logits = linear(mean(block2, axis=[2, 3]), 10)
train:
  loss: cross_entropy(logits, label)
  optimizer: {adam: {lr: 1e-3}}
  batch: 128
