# 37 rows: long lists of positions, of numbers and of truth values.
precision: f32
inputs:
  x: [batch, 9]
params:
  gain: {shape: [9], init: 0.7}
model:
  - >-
    picked = (x * gain)[:, [
    8, 8, -8, -8, 6, 4, 3, -4, 1, 1, 1, -7, -2, -2, 4, 8, 8, 0, -1, -5, -9, -9, -1, -4, -3, 7, 0, 1, -5, -9,
    -4, -7, 0, 8, 3, -6, 7, 5, 4, 7, 4, 5, -3, 8, 8, -7, 4, 3, -1, 0, -1, 7, 0, 5, -3, 6, 7, -1, 1, 7, 4, -1,
    -6, -4, 3, -7, 7, -5, 7, -4, 8, 3, 0, 0, 2, 1, -4, -6, 0, 7, 2, -8, 5, 4, 7, -6, 4, -8, 2, -5, -5, 6, -8,
    0, 6, -5, -6, 6, -2, 3, -9, -3, -6, 3, -8, 8, -9, 4, -9, -5, 5, -7, -6, 3, -3, -9, 8, -7, -9, -3, 2, 4,
    -7, -3, -9, -1, 4, 4, 7, 4, 6]]
  - >-
    scaled = picked * [
    -2.75, 2.5, -1.5, -3.75, 0.0, -3.5, -4.75, 2.0, -3.0, 3.25, 4.25, 1.25, 2.75, 3.0, 0.0, -2.75, 0.25, -1.0,
    -1.0, 4.5, 1.5, -4.75, 3.75, -3.0, -4.25, -1.0, -4.5, -3.0, -2.5, -2.5, -3.5, 2.25, -1.5, 3.0, -4.5,
    -1.25, -1.5, 2.0, -4.0, -1.0, -3.75, 4.25, -1.5, 4.75, 4.75, 0.75, -1.0, 1.75, -0.75, 3.25, -5.0, -2.75,
    -4.5, 1.0, 1.5, -2.5, -3.25, 3.0, -3.75, -1.25, -3.5, -3.5, -4.75, -2.25, -1.5, -3.5, -1.75, -4.75, 3.25,
    2.25, 2.25, -0.25, 3.5, 1.0, -1.75, -1.75, 1.75, 1.75, 3.0, -4.75, 4.25, 4.25, -4.25, 1.5, 3.25, 4.25,
    -2.25, -3.5, 2.5, 0.75, -4.75, 3.25, -3.25, 4.75, 0.75, -0.5, 0.75, -0.25, -4.75, 1.5, -3.5, -3.5, -0.25,
    -2.0, -4.75, 2.0, -4.25, 1.5, 2.75, 2.25, -1.75, 4.25, 4.75, -4.0, -5.0, -0.5, -4.75, 0.75, -0.25, -4.0,
    -1.5, 2.75, -2.0, -3.25, 4.0, 0.75, 1.25, 2.25, -3.0, 0.5, 1.25]
  - >-
    out = where([
    false, true, true, false, true, true, true, true, false, true, true, false, true, false, true, true, true,
    false, false, false, true, true, false, true, true, false, false, false, false, true, false, false, true,
    true, false, false, false, false, false, false, false, true, false, true, false, false, true, true, true,
    true, false, false, true, true, true, false, true, true, false, true, false, true, false, false, true,
    false, false, true, false, true, true, true, true, false, true, false, true, false, false, false, true,
    false, false, false, true, false, true, false, false, true, false, false, true, true, true, true, true,
    false, true, true, false, true, false, false, true, false, false, true, false, true, false, true, false,
    true, false, false, false, true, false, false, false, true, false, false, false, true, false, true, false,
    false, true], scaled, picked)
train: {loss: 'mean(out ** 2)', optimizer: {sgd: {lr: 0.1}}, batch: 64}
