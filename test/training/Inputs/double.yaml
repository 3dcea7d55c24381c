# Learns to double its input, and diverges at a rate of 1.
constants: {lr: 0.1, k: 1}
inputs: {x: [batch, 1], y: [batch, 1]}
model: ['o = linear(x * k, 1)']
train: {loss: 'mse(o, y)', optimizer: {sgd: {lr: lr}}, steps: 500}
data: {train: {x: [[1], [2]], y: [[2], [4]]}}
