# Odd widths, one beyond the sums that stay in registers, a skip, and maps that are or are not vectors.
precision: f16
inputs: {x: [batch, 3]}
model:
  - a = silu(linear(x, 7))
  - b = relu(linear(a, 70)) / 8
  - c = tanh(linear(b, 7) * 0.5) + a
  - d = sin(linear(c, 1))
  - y = linear(concat([d, c]), 5)
outputs: [c, y]
