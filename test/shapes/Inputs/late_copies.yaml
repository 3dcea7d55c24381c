# 300 rows: tuned for so many that on Vulkan the operands of its gradients wait in registers, and are copied in halves.
precision: f16
inputs:
  x: [batch, 3]
  y: [batch, 150]
model:
  - linear: {name: first, units: 20, activation: tanh}
  - linear: {name: out, units: 150, bias: false}
train: {loss: 'mse(out, y)', optimizer: {sgd: {lr: 0.1}}, batch: 262144}
