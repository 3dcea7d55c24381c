#!/usr/bin/env python3
"""Trains XOR on pygfx's device, and shows its three weight matrices as they change. They never leave the GPU.

nnc xor.yaml --target=webgpu -o xor
./live_weights.py xor                        opens a window
./live_weights.py xor --picture weights.png  renders off screen
"""

from __future__ import annotations

import argparse

import nnc.webgpu
import pygfx as gfx  # type: ignore[import-untyped]
import wgpu  # type: ignore[import-untyped]
from pygfx.renderers.wgpu.engine.update import ensure_wgpu_object  # type: ignore[import-untyped]

LAYERS = ("l1", "l2", "l3")
ROW_BYTES = 256  # As xor.yaml pads them.
# The scene's unit is the side of one weight's square, with y down.
SCENE = (40, 22)
GAP = 3.5
TOP = 3
WINDOW = (640, 352)


def shared_device(bundle: nnc.Bundle) -> wgpu.GPUDevice:
    """pygfx's device, with the features of the bundle's best variant. It gets all of the adapter's limits anyway."""
    adapter = wgpu.gpu.request_adapter_sync(power_preference="high-performance")
    needs = nnc.webgpu.requirements(bundle, adapter)
    wgpu.preconfigure_default_device("nnc", adapter=adapter, preferred_features=set(needs.features))
    return gfx.renderers.wgpu.get_shared().device


def label(text: str, x: float, y: float) -> gfx.Text:
    made = gfx.Text(text=text, font_size=14, screen_space=True, material=gfx.TextMaterial(color="#ddd", aa=True))
    made.local.position = (x, y, 0)
    return made


class LiveWeights:
    def __init__(self, bundle: nnc.Bundle, steps_per_frame: int) -> None:
        self.device = shared_device(bundle)
        self.model = nnc.webgpu.Model(bundle, self.device)
        self.model.set_dataset()
        self.step, self.steps, self.steps_per_frame = 0, bundle.train.steps or 0, steps_per_frame

        self.camera = gfx.OrthographicCamera(*SCENE)
        self.camera.local.position = (SCENE[0] / 2, SCENE[1] / 2, 1)
        self.camera.local.scale_y = -1
        self.caption = label("", SCENE[0] / 2, SCENE[1] - 1.5)
        self.scene = gfx.Scene().add(gfx.Background.from_color("#202428"), self.caption)
        self.images: dict[str, gfx.Image] = {}
        left = GAP
        for layer in LAYERS:
            height, width = self.model.tensor(f"{layer}.weight").shape_with(1)
            usage = wgpu.TextureUsage.COPY_DST | wgpu.TextureUsage.TEXTURE_BINDING
            texture = gfx.Texture(dim=2, size=(width, height, 1), format="rgba8unorm", usage=usage)
            material = gfx.ImageBasicMaterial(clim=(0, 255), interpolation="nearest")
            self.images[layer] = gfx.Image(gfx.Geometry(grid=texture), material)
            self.images[layer].local.position = (left + 0.5, TOP + 0.5, 0)
            self.scene.add(self.images[layer], label(f"{layer}.weight", left + width / 2, TOP - 1.2))
            left += width + GAP

    def draw(self, renderer: gfx.WgpuRenderer) -> None:
        """Training, painting and the copies to the textures are one command buffer, which nothing waits for."""
        steps = min(self.steps_per_frame, self.steps - self.step)
        encoder = self.device.create_command_encoder()
        self.model.record(encoder, "fit", steps)
        self.model.record(encoder, "pictures")
        for layer, image in self.images.items():
            pixels, texture = self.model.locate(f"{layer}_pixels"), image.geometry.grid
            source = {"buffer": pixels.buffer, "offset": pixels.offset, "bytes_per_row": ROW_BYTES}
            encoder.copy_buffer_to_texture(source, {"texture": ensure_wgpu_object(texture)}, texture.size)
        self.device.queue.submit([encoder.finish()])

        self.step += steps
        self.caption.set_text(f"step {self.step} of {self.steps}")
        renderer.render(self.scene, self.camera)


def show_in_window(view: LiveWeights) -> None:
    from rendercanvas.auto import RenderCanvas, loop  # type: ignore[import-untyped]

    canvas = RenderCanvas(size=WINDOW, title="XOR's weights", update_mode="continuous")
    renderer = gfx.WgpuRenderer(canvas)
    canvas.request_draw(lambda: view.draw(renderer))
    loop.run()


def save_last_frame(view: LiveWeights, path: str) -> None:
    from PIL import Image
    from rendercanvas.offscreen import RenderCanvas  # type: ignore[import-untyped]

    renderer = gfx.WgpuRenderer(canvas := RenderCanvas(size=WINDOW), pixel_scale=1, ppaa="none")
    canvas.request_draw(lambda: view.draw(renderer))
    frame = canvas.draw()
    while view.step < view.steps:
        before, frame = view.step, canvas.draw()
        if view.step == before:
            raise SystemExit("a frame failed")  # The canvas has logged the error.
    Image.fromarray(frame).convert("RGB").save(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("bundle", help="xor.yaml, compiled for webgpu")
    parser.add_argument("--steps-per-frame", type=int, default=1, metavar="N")
    parser.add_argument("--picture", metavar="FILE", help="render off screen, and save the last frame")
    parser.add_argument("--save", metavar="FILE", help="read the weights back at the end, as safetensors")
    options = parser.parse_args()
    if options.steps_per_frame < 1:
        parser.error("--steps-per-frame must be at least 1")

    view = LiveWeights(nnc.Bundle(options.bundle), options.steps_per_frame)
    if options.picture:
        save_last_frame(view, options.picture)
    else:
        show_in_window(view)
    if options.save:
        view.model.save_weights(options.save)


if __name__ == "__main__":
    main()
