#!/usr/bin/env python3
"""Makes a material of a photograph, compresses it with material.yaml, and draws it with a fragment shader.

It prints its PSNR beside that of a plain texture of the same bytes. Its files go into the working folder.
"""

from __future__ import annotations

import argparse
import json
import subprocess
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

HERE = Path(__file__).resolve().parent
Planes = NDArray[np.floating]


def nnc(*command: object) -> str:
    return subprocess.check_output(list(map(str, command)), text=True)


def resized(planes: Planes, side: int) -> Planes:
    kind = Image.Resampling.BOX if side <= len(planes) else Image.Resampling.BILINEAR
    return np.stack(
        [np.asarray(Image.fromarray(plane).resize((side, side), kind)) for plane in planes.transpose(2, 0, 1)], -1
    )


def mips_of(planes: Planes, side: int) -> list[Planes]:
    return [resized(planes, side >> mip) for mip in range(side.bit_length())]


def make_material(path: Path, side: int) -> Planes:
    albedo = np.asarray(Image.open(path).convert("RGB").resize((side, side)), np.float32) / 255
    height = albedo.mean(2, keepdims=True)
    slopes = np.concatenate(np.gradient(height, axis=(1, 0)), 2)
    hollows = height - resized(resized(height, side // 8), side)
    maps: Planes = np.concatenate([albedo, 0.5 - 2 * slopes, 1 - height**2, 0.9 + hollows], 2).clip(0, 1)
    return maps


def rows_of(mips: list[Planes]) -> Planes:
    return np.concatenate([mip.reshape(-1, mip.shape[2]) for mip in mips])


def places_of(side: int, mip: int) -> Planes:
    centres = (np.arange(side, dtype=np.float32) + 0.5) / side
    return np.stack([*np.meshgrid(centres, centres), np.full((side, side), mip, np.float32)], -1)


def draw(function: str, words: NDArray[np.uint32], side: int) -> Image.Image:
    import wgpu  # type: ignore[import-untyped]

    device = wgpu.utils.get_default_device()
    rows = np.pad(words, (0, -len(words) % 256)).reshape(-1, 256)
    packed = device.create_texture(size=(256, len(rows), 1), format="r32uint", usage="TEXTURE_BINDING|COPY_DST")
    device.queue.write_texture({"texture": packed}, rows, {"bytes_per_row": rows[0].nbytes}, packed.size)
    shader = device.create_shader_module(
        code=f"{function}\nconst SIDE = {side}.0;\n{(HERE / 'material.wgsl').read_text()}"
    )
    pipeline = device.create_render_pipeline(
        layout="auto",
        vertex={"module": shader, "entry_point": "corner"},
        fragment={"module": shader, "entry_point": "pixel", "targets": [{"format": "rgba8unorm"}]},
    )
    entries = [{"binding": 0, "resource": packed.create_view()}]
    frame = device.create_texture(size=(2 * side, side, 1), format="rgba8unorm", usage="RENDER_ATTACHMENT|COPY_SRC")
    encoder = device.create_command_encoder()
    render = encoder.begin_render_pass(
        color_attachments=[{"view": frame.create_view(), "load_op": "load", "store_op": "store"}]
    )
    render.set_pipeline(pipeline)
    render.set_bind_group(0, device.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=entries))
    render.draw(3)
    render.end()
    device.queue.submit([encoder.finish()])
    pixels = device.queue.read_texture({"texture": frame}, {"bytes_per_row": 8 * side}, frame.size)
    return Image.frombytes("RGBA", frame.size[:2], bytes(pixels)).convert("RGB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photograph", type=Path, default=HERE.parent / "cat.png")
    parser.add_argument("--side", type=int, default=256, choices=[64 << n for n in range(7)])
    parser.add_argument("--steps", type=int, default=10000)
    parser.add_argument("--target", default="vulkan")
    options = parser.parse_args()
    side, model = options.side, [HERE / "material.yaml", f"-Dside={options.side}"]

    mips = mips_of(make_material(options.photograph, side), side)
    np.savez(
        "texels.npz", place=rows_of([places_of(side >> mip, mip) for mip in range(len(mips))]), texel=rows_of(mips)
    )
    nnc("nnc", *model, f"--target={options.target}", "--entries=fit,eval,infer.pack", "-o", "material")
    trained = json.loads(
        nnc("nnc-run", "material", "train", "--input", "texels.npz", "--steps", options.steps, "--json")
    )
    nnc("nnc-run", "material", "infer.pack", "--save", "material.raw")
    words = np.fromfile("material.raw", np.uint32)
    function = nnc("nnc", *model, "--function=infer", "--lang=wgsl", "--name=material", "--reader=word")
    draw(function, words, side).save("material.png")

    # A byte for each channel, and a third more for mips.
    plain = resized(mips[0], int(np.ceil(np.sqrt(words.nbytes / 7 * 3 / 4))))
    error = np.mean((rows_of(mips_of((plain * 255).round() / 255, side)) - rows_of(mips)) ** 2)
    neural, scaled = trained["metrics"]["psnr"], -10 * np.log10(error)
    print(f"{words.nbytes} bytes of {rows_of(mips).size}: {neural:.1f} dB, and downscaled {scaled:.1f} dB")
