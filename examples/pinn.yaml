# Solves Burgers' equation, u_t + u u_x = viscosity u_xx, for x from 0 to 2 and t from 0 to 1.
# There is no data: the loss is the equation itself, at points that each step draws anew.
#   nnc train examples/pinn.yaml
constants: {viscosity: 0.1}
inputs:
  xt: [batch, 2]
blocks:
  # The solution in closed form, by the Cole-Hopf transformation. Training sees it only at t = 0.
  exact:
    args: [x, t]
    steps:
      - decay = exp(-viscosity * pi ** 2 * t)
      - 2 * viscosity * pi * decay * sin(pi * x) / (1.1 + decay * cos(pi * x))
  # Whatever the network gives, this starts as it should, and is 0 at both ends.
  solution:
    args: [x, t]
    steps:
      - concat([4 * x - 4, 2 * t - 1])
      - linear: {name: hidden, units: 32, activation: tanh, repeat: 3}
      - out = linear(_, 1)
      - exact(x, 0) + t * x * (2 - x) * out
model:
  - velocity = solution(xt[:, :1], xt[:, 1:])

  - x = 2 * uniform_like(xt[:, :1])
  - t = uniform_like(xt[:, 1:])
  - u = solution(x, t, share=velocity)
  - u_x = grad(u, x)
  - residual = grad(u, t) + u * u_x - viscosity * grad(u_x, x)
outputs: [velocity]
train:
  loss: mean(residual ** 2)
  metrics: {error: 'sqrt(mse(u, exact(x, t)) / mean(exact(x, t) ** 2))'}
  optimizer: {adam: {lr: 0.005 * (1 + cos(pi * step / steps))}}
  batch: 512
  steps: 3000
