# A renderer's small U-Net, on crops.
precision: f16
sizes: {height: 128, width: 128}
inputs: {x: [batch, 9, height, width], y: [batch, 3, height, width]}
model:
  - a = relu(conv2d(x, 32, 3, padding=1))
  - b = relu(conv2d(max_pool2d(a, 2), 48, 3, padding=1))
  - c = relu(conv2d(max_pool2d(b, 2), 64, 3, padding=1))
  - d = relu(conv2d(concat([upsample2d(c, 2), b], axis=1), 48, 3, padding=1))
  - e = relu(conv2d(concat([upsample2d(d, 2), a], axis=1), 32, 3, padding=1))
  - out = conv2d(e, 3, 3, padding=1)
train: {loss: 'l1(out, y)', optimizer: adam, batch: 16}
