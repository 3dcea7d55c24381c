# Instant NGP: a scene from photographs. Rays skip the cells that an occupancy grid holds to be empty.
#   ./nerf_rays.py views --render 80 160
#   nnc train nerf.yaml --input train.npz -o nerf
#   nnc-run nerf eval --input test.npz
precision: f16
constants: {samples: 192, cells: 64, levels: 8, finest: 256, rays: 4096, sweep: 16}
inputs: {origin: [batch, 3], direction: [batch, 3], rgb: [batch, 3]}
# The most density that each cell has lately shown.
state: {densest: {shape: [cells ** 3], init: 2}}
blocks:
  field:
    args: [p]
    steps:
      - grid = hash_grid(p, levels, 4, log2_size=16, base=16, scale=(finest / 16) ** (1 / (levels - 1)))
      - hidden = relu(linear(_, 64, bias=false))
      - features = linear(_, 16, bias=false)
      - density = exp(minimum(features[:, 0] + 1, 10))
    results: [density, features]
model:
  # Evenly spaced samples, from where a ray enters the unit cube to where it leaves.
  - faces = (stack([0 * origin, 0 * origin + 1]) - origin[..., None]) / where(direction == 0, 1e-9, direction)[..., None]
  - near = maximum(max(min(faces, axis=-1), axis=-1, keepdims=true), 0)
  - stride = maximum(min(max(faces, axis=-1), axis=-1, keepdims=true) - near, 0) / samples
  - depths = near + stride * (arange(samples) + where(training, uniform_like(near), 0.5))
  - points = clamp(origin[:, None] + depths[..., None] * direction[:, None], 0, 0.9999)
  - kept = (densest[sum(cast(points * cells, i32) * [1, cells, cells ** 2], -1)] > 1) & (stride > 0)

  - density, features = field(compact(points, kept))
  - concat([features, spherical_harmonics(compact(direction[:, None] + 0 * points, kept), 4)])
  - tint = relu(linear(_, 64, bias=false))
  - emitted = sigmoid(linear(_, 3, bias=false))
  - thickness = density * compact(stride + 0 * depths, kept)
  - weight = exp(-segment_cumsum(thickness, kept, exclusive=true)) * (1 - exp(-thickness))
  - colour = segment_sum(weight[:, None] * emitted, kept)

  # Each step looks at a random point in some of the cells.
  - probed = arange(cells ** 3 // sweep) + step % sweep * (cells ** 3 // sweep)
  - corner = cast(probed[:, None] // [1, cells, cells ** 2] % cells, f32)
  - found, unused = field((corner + uniform_like(corner)) / cells, share=density)
outputs: [colour]
train:
  loss: huber(colour, rgb, 0.1)
  metrics: {psnr: 'psnr(colour, rgb)'}
  optimizer: {adam: {lr: 0.02 * (1.01 - step / steps), betas: [0.9, 0.99], eps: 1e-15, sparse: true}}
  set: ['densest[probed] = maximum(0.9 * densest[probed], found)']
  batch: rays
  steps: 2000
