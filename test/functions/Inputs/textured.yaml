inputs: {uv: [batch, 2], photo: [3, 5, 2]}
params: {grid: {shape: [4, 6, 7], init: 0}}
model:
  - clamped = grid_sample(grid, 1.4 * uv - 0.2)
  - wrapped = grid_sample(photo, 3 * uv - 1, wrap=true)
  - slope = grad(sum(sin(clamped)), uv)
  - fetched = grid[2, 1:5, 5] * photo[1, 3, 1] * uv[:, :1]
  - y = linear(concat([clamped, wrapped]), 2)
outputs: [y, slope, fetched]
