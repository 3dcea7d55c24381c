"""examples/embedding/pygfx, rendered off screen."""

import runpy
from unittest import mock

import numpy as np
from PIL import Image
from support import EXAMPLE, XOR, TestCase, compiled, nnc_run, scratch
from wgpu.backends.wgpu_native import GPUQueue

from run import read_safetensors

# In pixels: the side of a weight's square, and the corner of each matrix.
SIDE = 16
CORNERS = {"l1": (48, 56), "l2": (48, 144), "l3": (48, 456)}


class Example(TestCase):
    def test_its_weights_and_its_picture_are_those_of_nnc_run(self):
        bundle, folder = compiled(XOR, "webgpu"), scratch()
        picture, weights = folder / "frame.png", folder / "weights.safetensors"
        arguments = ["", bundle, "--steps-per-frame", 170, "--picture", picture, "--save", weights]
        read_buffer, reads = GPUQueue.read_buffer, []

        def watch(*arguments):
            reads.append(picture.exists())
            return read_buffer(*arguments)

        with mock.patch("sys.argv", list(map(str, arguments))), mock.patch.object(GPUQueue, "read_buffer", watch):
            runpy.run_path(str(EXAMPLE / "live_weights.py"), run_name="__main__")
        self.assertEqual(reads, [True] * 6, "only --save may read, after the last frame")

        want = nnc_run(bundle, "train")[0]
        self.assert_same_bits(read_safetensors(weights)[0], want)

        painted, frame = nnc_run(bundle, "pictures", "--weights", weights)[0], np.asarray(Image.open(picture), int)
        for layer, (top, left) in CORNERS.items():
            weight = want[f"{layer}.weight"]
            height, width = weight.shape
            shown = frame[top + SIDE // 2 :: SIDE, left + SIDE // 2 :: SIDE][:height, :width]
            # pygfx takes colours to linear light and back.
            np.testing.assert_allclose(shown, painted[f"{layer}_pixels"][:, :width, :3], atol=1)
            redness = shown[..., 0] - shown[..., 2]
            np.testing.assert_allclose(redness, np.tanh(weight) * np.where(weight > 0, 165, 170), atol=2)
