constants: {side: 5}
inputs:
  x: [batch, 3]
  image: [batch, 1, side, side]
params:
  w: {shape: [3], init: 1}
model:
  - h = linear(x, 3)
  - centred = h - mean(h, axis=0)
  - y = tanh(centred)
  - gram = transpose(x) @ x
  - slope = grad(x * w, w)
  - features = conv2d(image, 8, 3)
  - large = conv2d(features, 1, 3)
outputs: [y]
entries:
  products: [gram]
  gradient: [slope]
  pictures: [large]
  before: [h]
  after: {from: [centred], to: [y]}
