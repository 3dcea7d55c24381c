# A small transformer, on sequences of any length.
precision: f16
sizes: {length: 128}
inputs: {ids: {shape: [batch, length], type: i32}, y: [batch, 128]}
blocks:
  layer:
    args: [x]
    steps:
      - n = layer_norm(x)
      - q = linear(n, 128)
      - k = linear(n, 128)
      - v = linear(n, 128)
      - h = x + linear(attention(q, k, v, heads=4), 128)
      - m = layer_norm(h)
      - u = gelu(linear(m, 512))
      - h + linear(u, 128)
model:
  - embedding(ids, 1000, 128)
  - layer: {name: l, repeat: 2}
  - out = mean(_, axis=1)
train: {loss: 'mse(out, y)', optimizer: adam, batch: 8}
