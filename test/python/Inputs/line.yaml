inputs: {x: [batch, 1], y: [batch, 1]}
model: ['o = linear(x, 1, init=1)']
train: {loss: 'mse(o, y)', optimizer: {sgd: {lr: '0.05 * (1 - step / steps)'}}, steps: 200}
