precision: bf16
constants: {vocabulary: 96, context: 256, width: 256, heads: 4, depth: 4}
inputs:
  tokens: {shape: [batch, context], type: i32}
  next: {shape: [batch, context], type: i32}
params:
  position: {shape: [context, width], init: 'normal(0, 0.02)'}
blocks:
  transformer:
    args: [x]
    steps:
      - norm1 = layer_norm(x)
      - qkv = linear(norm1, 3 * width)
      - attention(qkv[..., :width], qkv[..., width:2 * width], qkv[..., 2 * width:], heads, causal=true)
      - proj = linear(_, width)
      - mixed = x + proj
      - norm2 = layer_norm(mixed)
      - up = gelu(linear(norm2, 4 * width), approximate=true)
      - down = linear(up, width)
      - mixed + down
model:
  - token = embedding(tokens, vocabulary, width)
  - token + position
  - transformer: {name: layers, repeat: depth}
  - norm = layer_norm(_)
  - logits = linear(norm, vocabulary)
train:
  loss: cross_entropy(logits, next)
  optimizer: {adamw: {lr: 1e-3}}
  batch: 32
