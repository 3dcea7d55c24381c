# The bundle and the checkpoint beside this file are of format 1, and are never made again. They came from
#   nnc model.yaml --target=cpu --variant=baseline --entries=fit,eval,infer -o bundle
#   nnc-run bundle train --steps 7 --checkpoint checkpoint.safetensors
# without the bundle's kept.h, kept.c and kept.o.
name: kept
inputs:
  x: [batch, 2]
  y: [batch, 1]
model:
  - linear: {name: hidden, units: 3, activation: tanh}
  - dropout: 0.25
  - linear: {name: out, units: 1}
train:
  loss: mse(out, y)
  optimizer: {adam: {lr: 0.1 * 0.9 ** step}}
  batch: 2
  steps: 12
  seed: 1
data:
  train:
    x: [[0, 0], [0, 1], [1, 0], [1, 1], [2, -1]]
    y: [[0], [1], [-1], [0], [-3]]
