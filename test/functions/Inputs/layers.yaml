# Integers in and out, attention and convolutions within a sample, and the control scalars.
inputs:
  tokens: {shape: [batch, 4], type: i32}
  image: {shape: [batch, 2, 4, 4], type: u8}
  gain: {shape: [3], type: f16}
model:
  - embedded = embedding(tokens, 7, 4)
  - x = layer_norm(_)
  - qkv = linear(x, 12)
  - attention(qkv[..., :4], qkv[..., 4:8], qkv[..., 8:], heads=2, causal=true)
  - chances = softmax(linear(flatten(gelu(_)), 3) * gain)
  - choice = argmax(chances, -1) - 1

  - conv2d(image / 255, 3, 3, padding=1)
  - batch_norm: {activation: tanh}
  - max_pool2d: 2
  - picture = conv_transpose2d(_, 1, 3, stride=2, padding=1)
  - bright = (image[:, 0, 0] > 99) & (image[:, 1, 0] < 200) | (tokens % 3 == 1)

  # The gradient of a lookup is a scatter.
  - row = x[:, 0]
  - slope = grad(gather(row, tokens, 1) ** 2, row)
  - noise = cast(uniform_like(row), f16) + step + batch
outputs: [chances, choice, picture, bright, slope, noise]
