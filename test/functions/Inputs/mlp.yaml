constants: {width: 8, depth: 3}
inputs: {x: [batch, 2]}
model:
  - linear: {name: hidden, units: width, activation: relu, repeat: depth}
  - y = linear(_, 3)
