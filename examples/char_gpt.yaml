# A small transformer learns to predict the next character of a text.
#   nnc train examples/char_gpt.yaml -o bundle --save weights.safetensors
#   examples/continue_text.py bundle weights.safetensors 'You may '
# The text is the GNU General Public License (Free Software Foundation), which every Debian system has.
precision: bf16
constants: {vocabulary: 128, context: 64, width: 64, heads: 4, depth: 2}
inputs:
  tokens: {shape: [batch, context], type: u8}
  next: {shape: [batch, context], type: u8}
params:
  position: {shape: [context, width], init: 'normal(0, 0.3)'}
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
  - token = embedding(tokens, vocabulary, width, init=normal(0, 0.3))
  - token + position
  - transformer: {name: layers, repeat: depth}
  - norm = layer_norm(_)
  - logits = linear(norm, vocabulary)
train:
  loss: cross_entropy(logits, next)
  # The rate rises for 20 steps, and then falls to 0 at the end of the run, however long that is.
  optimizer: {adamw: {lr: '0.01 * minimum((step + 1) / 20, 1 - step / steps)'}}
  batch: 16
  steps: 600
data:
  train:
    tokens: {file: /usr/share/common-licenses/GPL-3, as: bytes}
    next: {file: /usr/share/common-licenses/GPL-3, as: bytes, offset: 1}
