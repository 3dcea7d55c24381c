constants: {offset: 0}
inputs: {x: [batch, 1]}
model: ['y = 2 * x + offset']
