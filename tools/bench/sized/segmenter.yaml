# Five convolutions with a stride and skips, on pictures of any even size.
precision: f16
sizes: {height: 96, width: 160}
inputs: {x: [batch, 4, height, width], y: [batch, 2, height, width]}
model:
  - a = relu(conv2d(x, 16, 5, padding=2))
  - b = relu(conv2d(a, 32, 3, stride=2, padding=1))
  - c = relu(conv2d(b, 32, 3, padding=1)) + b
  - d = relu(conv2d(upsample2d(c, 2), 16, 3, padding=1))
  - out = conv2d(d + a, 2, 1)
train: {loss: 'mse(out, y)', optimizer: adam, batch: 8}
