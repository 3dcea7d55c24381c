# A bare kernel, with nothing to train: the product of two lists of any length.
#   nnc examples/multiply.yaml --target=cpu -o bundle
#   nnc-run bundle infer --split train --save product.safetensors
inputs:
  a: [batch]
  b: [batch]
model:
  - product = a * b
data:
  train:
    a: [1, 2, 3, 4, 5]
    b: [10, 0.5, -2, 0, 5]
