#!/usr/bin/env python3
"""Learns a photograph, while a fragment shader draws it from the buffer that training writes.

nnc ../../image_fit.yaml --target=webgpu -o bundle
nnc ../../image_fit.yaml --function=infer --lang=wgsl --name=photograph -o photograph.wgsl
./draw.py bundle photograph.wgsl frames.png
"""

from __future__ import annotations

import argparse
from pathlib import Path

import nnc.webgpu
import numpy as np
import wgpu  # type: ignore[import-untyped]
from numpy.typing import NDArray
from PIL import Image

HERE = Path(__file__).parent


def samples_of(path: Path) -> dict[str, NDArray[np.float32]]:
    """The centre and the colour of each pixel."""
    rgb = np.asarray(Image.open(path).convert("RGB"), np.float32) / np.float32(255)
    height, width, _ = rgb.shape
    xy = np.stack(np.meshgrid((np.arange(width) + 0.5) / width, (np.arange(height) + 0.5) / height), axis=-1)
    return {"xy": xy.reshape(-1, 2).astype(np.float32), "rgb": rgb.reshape(-1, 3)}


class Painter:
    def __init__(self, device: wgpu.GPUDevice, function: str, parameters: wgpu.GPUBuffer) -> None:
        shader = device.create_shader_module(code=function + (HERE / "picture.wgsl").read_text())
        self.pipeline = device.create_render_pipeline(
            layout="auto",
            vertex={"module": shader, "entry_point": "corner"},
            fragment={"module": shader, "entry_point": "pixel", "targets": [{"format": "rgba8unorm"}]},
        )
        self.weights = device.create_bind_group(
            layout=self.pipeline.get_bind_group_layout(0), entries=[{"binding": 0, "resource": {"buffer": parameters}}]
        )

    def draw(self, encoder: wgpu.GPUCommandEncoder, target: wgpu.GPUTexture, left: int) -> None:
        """Draws a square as high as `target`."""
        render = encoder.begin_render_pass(
            color_attachments=[{"view": target.create_view(), "load_op": "load", "store_op": "store"}]
        )
        render.set_viewport(left, 0, target.height, target.height, 0, 1)
        render.set_scissor_rect(left, 0, target.height, target.height)
        render.set_pipeline(self.pipeline)
        render.set_bind_group(0, self.weights)
        render.draw(3)
        render.end()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("bundle", type=Path)
    parser.add_argument("function", type=Path)
    parser.add_argument("picture", type=Path, help="gets the frames, side by side")
    parser.add_argument("--steps", type=int, nargs="+", default=[40, 400, 3400], help="before each frame")
    parser.add_argument("--size", type=int, default=256, help="of a frame, in pixels")
    parser.add_argument("--save", type=Path, help="gets the last weights")
    options = parser.parse_args()

    adapter = wgpu.gpu.request_adapter_sync(power_preference="high-performance")
    needs = nnc.webgpu.requirements(options.bundle, adapter)
    device = adapter.request_device_sync(required_features=needs.features, required_limits=needs.limits)
    model = nnc.webgpu.Model(options.bundle, device)
    model.set_dataset(samples_of(HERE.parents[1] / "cat.png"))
    # All parameters are in one buffer, which the function takes whole.
    painter = Painter(device, options.function.read_text(), model.locate("color.weight").buffer)

    size = (options.size * len(options.steps), options.size, 1)
    usage = wgpu.TextureUsage.RENDER_ATTACHMENT | wgpu.TextureUsage.COPY_SRC
    frames = device.create_texture(size=size, format="rgba8unorm", usage=usage)
    for number, steps in enumerate(options.steps):
        encoder = device.create_command_encoder()
        model.record(encoder, "fit", steps)
        painter.draw(encoder, frames, number * options.size)
        device.queue.submit([encoder.finish()])

    pixels = device.queue.read_texture({"texture": frames}, {"bytes_per_row": 4 * size[0]}, size)
    Image.frombytes("RGBA", size[:2], bytes(pixels)).convert("RGB").save(options.picture)
    if options.save:
        model.save_weights(options.save)


if __name__ == "__main__":
    main()
