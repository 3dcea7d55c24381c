# Learns the signed distance to a torus from points on its surface and their normals. Nothing gives
# it a distance: away from the surface it is told only that the gradient has length 1 (the eikonal equation).
#   nnc train examples/sdf.yaml
precision: f16
constants: {ring: 2.5, tube: 1, reach: 4}
inputs:
  point: [batch, 3]
blocks:
  field:
    args: [p]
    steps:
      - linear: {name: hidden, units: 64, activation: softplus, repeat: 3}
      - out = linear(_, 1)
      # Starting as a sphere keeps other surfaces, which would satisfy the loss too, from forming.
      - out + length(p) - ring
  length:
    args: [v]
    steps: ['sqrt(sum(v ** 2, axis=-1, keepdims=true) + 1e-12)']
model:
  - distance = field(point)

  # Each step draws new points on the surface,
  - angle = 2 * pi * uniform_like(point[:, :2])
  - outward = stack([cos(angle[:, 0]), sin(angle[:, 0]), 0 * angle[:, 0]])
  - normal = cos(angle[:, 1:]) * outward + sin(angle[:, 1:]) * [0, 0, 1]
  - surface = ring * outward + tube * normal
  - on_surface = field(surface, share=distance)

  # and anywhere in the cube around it.
  - anywhere = reach * (2 * uniform_like(point) - 1)
  - in_space = field(anywhere, share=distance)
  - slope = length(grad(in_space, anywhere))

  # Only the metric knows the answer.
  - exact = length(concat([length(anywhere[:, :2]) - ring, anywhere[:, 2:]])) - tube
outputs: [distance]
train:
  loss: mean(abs(on_surface)) + mse(grad(on_surface, surface), normal) + mean((slope - 1) ** 2)
  metrics: {error: 'l1(in_space, exact)'}
  optimizer: {adam: {lr: 0.005 * (1 + cos(pi * step / steps))}}
  batch: 512
  steps: 3000
