# Denoises HDR frames whose sides are multiples of 4. It trains on random crops, which the device cuts.
#   ./denoiser_frames.py
#   nnc train denoiser.yaml --input train.npz -o denoiser
#   nnc-run denoiser infer --input test.npz --save denoised.exr
precision: f16
constants: {crop: 64, frames: 8}
sizes: {height: 128, width: 128}
inputs:
  frame: {shape: [batch, height, width, 9], type: f16}   # radiance, albedo and normal
  clean: {shape: [batch, height, width, 3], type: f16}
blocks:
  denoise:
    args: [pixels]
    steps:
      - x = permute(pixels, [0, 3, 1, 2])
      # The network sees the light without the texture, on a scale that tames highlights.
      - albedo = x[:, 3:6] + 0.01
      - light = log1p(x[:, :3] / albedo)
      - a = relu(conv2d(concat([light, x[:, 3:]], axis=1), 16, 3, padding=1))
      - b = relu(conv2d(avg_pool2d(a, 2), 32, 3, padding=1))
      - c = relu(conv2d(avg_pool2d(b, 2), 32, 3, padding=1))
      - d = relu(conv2d(upsample2d(c, 2) + b, 16, 3, padding=1))
      - e = relu(conv2d(upsample2d(d, 2) + a, 16, 3, padding=1))
      - smooth = conv2d(e, 3, 3, padding=1)
      - x[:, 3:6] * expm1(clamp(light + smooth, 0, 10))
model:
  - denoised = denoise(frame)
  - wanted = permute(clean, [0, 3, 1, 2])
  # The centres of a crop's pixels.
  - size = stack([width * 1.0, height * 1.0])
  - corner = floor(uniform_like(frame[:, :1, :1, :2]) * (size - crop + 1))
  - uv = (corner + stack([arange(crop) + 0 * arange(crop)[:, None], 0 * arange(crop) + arange(crop)[:, None]]) + 0.5) / size
  - guess = denoise(grid_sample(frame, uv), share=denoised)
outputs: [denoised]
train:
  loss: l1(log1p(guess), log1p(permute(grid_sample(clean, uv), [0, 3, 1, 2])))
  metrics:
    psnr: psnr(denoised / (1 + denoised), wanted / (1 + wanted))
    noisy_psnr: psnr(frame[..., :3] / (1 + frame[..., :3]), clean / (1 + clean))
  optimizer: {adam: {lr: 0.005 * (1 - step / steps)}}
  batch: frames
  steps: 4000
