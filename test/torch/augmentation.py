"""Each augmentation gives what torchvision does for the same draws, to a picture and to its target.

RUN: %torch %s
"""

import tempfile
import unittest
from pathlib import Path

import nnc
import numpy as np
import torch
from torchvision.transforms.v2 import InterpolationMode
from torchvision.transforms.v2 import functional as vision

ROWS, HEIGHT, WIDTH = 200, 12, 16
PICTURES = np.random.default_rng(0).random((ROWS, 3, HEIGHT, WIDTH), "f4")
PICTURES[:, :, 0, 0] = 0.5, 0.4, 0.4  # It shows each draw of the colours.
PLACES = np.broadcast_to(np.arange(HEIGHT * WIDTH, dtype="i4").reshape(HEIGHT, WIDTH), (ROWS, HEIGHT, WIDTH))
# Channels that hold the row and the column show where a sample was taken.
RAMPS = np.broadcast_to(np.indices((HEIGHT, WIDTH), "f4"), (ROWS, 2, HEIGHT, WIDTH))
LARGE = PICTURES.repeat(2, 2).repeat(2, 3)
INPUTS = {"x": PICTURES, "places": PLACES, "ramps": RAMPS, "large": LARGE}


def run(step, outputs):
    """The outputs in training mode, and in inference."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.yaml")
        path.write_text(f"""
inputs:
  x: [batch, 3, 12, 16]
  places: {{shape: [batch, 12, 16], type: i32}}
  ramps: [batch, 2, 12, 16]
  large: [batch, 3, 24, 32]
model: ['{outputs} = {step}']
""")
        with nnc.Model(nnc.compile(path, "cpu", Path(folder, "bundle"), entries=["infer", "forward"])) as model:
            given = {tensor.name: INPUTS[tensor.name] for tensor in model.tensors if tensor.role == "input"}
            results = model.call("forward", given), model.call("infer", given)
    return [[result[name] for name in outputs.split(", ")] for result in results]


def close(ours, theirs, tolerance=1e-4):
    np.testing.assert_allclose(ours, theirs, atol=tolerance, rtol=0)


class Augmentation(unittest.TestCase):
    def test_crop(self):
        (a, places, large), (middle, *_) = run("random_crop([x, places, large], [9, 10], padding=2)", "a, b, c")
        corners = set()
        for i in range(ROWS):
            top, left = np.subtract(divmod(places[i, 4, 4], WIDTH), 4)
            corners.add((top, left))
            close(a[i], vision.crop(torch.tensor(PICTURES[i]), top, left, 9, 10), 0)
            close(places[i], vision.crop(torch.tensor(PLACES[i : i + 1] + 1), top, left, 9, 10)[0] - 1, 0)
        self.assertEqual([set(axis) for axis in zip(*corners)], [set(range(-2, 6)), set(range(-2, 9))])
        close(large, a.repeat(2, 2).repeat(2, 3), 0)
        close(middle, PICTURES[:, :, 1:10, 3:13], 0)

    def test_flip(self):
        (a, places), (same, _) = run("random_flip([x, places], p=0.25)", "a, b")
        flipped = places[:, 0, 0] != 0
        self.assertAlmostEqual(flipped.mean(), 0.25, delta=0.1)
        close(a, np.where(flipped[:, None, None, None], PICTURES[..., ::-1], PICTURES), 0)
        close(same, PICTURES, 0)

    def test_rotation(self):
        (a, places, ramps), (same, *_) = run("random_rotation([x, places, ramps], 40)", "a, b, c")
        angles = np.degrees(np.arctan2(*(ramps[:, :, 6, 8] - ramps[:, :, 6, 7]).T))
        self.assertTrue(-40.01 < angles.min() < -35 and 35 < angles.max() < 40.01)
        for i, angle in enumerate(angles.tolist()):
            close(a[i], vision.rotate(torch.tensor(PICTURES[i]), angle, InterpolationMode.BILINEAR))
            nearest = vision.rotate(torch.tensor(PLACES[i : i + 1] + 1), angle)[0].numpy() - 1
            self.assertLess((places[i] != nearest).mean(), 0.02)  # A tie may round either way.
        close(same, PICTURES, 0)

    def test_resized_crop(self):
        step = "random_resized_crop([x, ramps], 6, scale=[0.25, 0.5], ratio=[1, 2])"
        (a, ramps), (middle, _) = run(step, "a, b")
        height, width = (ramps[:, :, 3, 3] - ramps[:, :, 2, 2]).T * 6
        area, ratio = height * width / (HEIGHT * WIDTH), width / height
        close([area.min(), area.max(), ratio.min(), ratio.max()], [0.25, 0.5, 1, 2], 0.03)
        grid = torch.tensor(ramps).permute(0, 2, 3, 1).flip(-1) / torch.tensor([WIDTH - 1, HEIGHT - 1]) * 2 - 1
        close(a, torch.nn.functional.grid_sample(torch.tensor(PICTURES), grid, align_corners=True))
        close(middle, vision.resized_crop(torch.tensor(PICTURES), 0, 2, 12, 12, [6, 6], antialias=False))

    def test_colours(self):
        pictures = torch.tensor(PICTURES)
        for name in ["brightness", "contrast", "saturation"]:
            (a,), (same,) = run(f"color_jitter(x, {name}=0.4)", "a")
            factors = (a[:, 0, 0, 0] - a[:, 1, 0, 0]) / 0.1
            close([factors.min(), factors.max()], [0.6, 1.4], 0.03)
            adjust = getattr(vision, f"adjust_{name}")
            close(a, [adjust(picture, factor) for picture, factor in zip(pictures, factors.tolist())])
            close(same, PICTURES, 0)
        (a,), _ = run("color_jitter(x, hue=0.15)", "a")
        turns = (a[:, 1, 0, 0] - a[:, 2, 0, 0]) / 0.6
        close([turns.min(), turns.max()], [-0.15, 0.15], 0.01)
        close(a, [vision.adjust_hue(picture, turn) for picture, turn in zip(pictures, turns.tolist())])


unittest.main()
