#!/usr/bin/env python3
"""Writes the rays of a folder with a transforms.json, as train.npz and test.npz. Every eighth view is held out.

With --render, it first fills the folder with views of a scene of its own.
"""

from __future__ import annotations

import argparse
import json
from pathlib import Path

import numpy as np
from PIL import Image
from scene import Floats, Scene, look_at, rays_of, unit


def render(folder: Path, views: int, side: int) -> None:
    random, angle, frames = np.random.default_rng(0), 0.6, []
    scene = Scene(random)
    folder.mkdir(parents=True, exist_ok=True)
    for view in range(views):
        turn = view * np.pi * (3 - np.sqrt(5))
        eye = 0.5 + 1.7 * unit(np.array([np.cos(turn), np.sin(turn), random.uniform(0.2, 1.4)]))
        pose = look_at(eye, np.array([0.5, 0.5, 0.33]))
        points, normals, albedos = scene.trace(*rays_of(pose, angle, 3 * side, 3 * side))
        light = 0.35 + 0.65 * scene.light_from(np.broadcast_to(scene.sun, points.shape), points, normals)
        rgba = np.column_stack([albedos * light, normals.any(1)]).reshape(3 * side, 3 * side, 4)
        Image.fromarray((255 * rgba).round().astype(np.uint8)).reduce(3).save(folder / f"{view}.png")
        pose[:3, 3] = (pose[:3, 3] - 0.5) * 3
        frames.append({"file_path": f"{view}.png", "transform_matrix": pose.tolist()})
    (folder / "transforms.json").write_text(json.dumps({"camera_angle_x": angle, "frames": frames}))


def read_view(folder: Path, path: str, pose: Floats, angle: float, extent: float) -> dict[str, Floats]:
    file = folder / path if (folder / path).is_file() else folder / f"{path}.png"
    rgba = np.asarray(Image.open(file).convert("RGBA")) / 255
    origins, directions = rays_of(pose, angle, rgba.shape[1], rgba.shape[0])
    # The model's scene is the unit cube, in front of black.
    return {
        "origin": origins / extent + 0.5,
        "direction": directions,
        "rgb": (rgba[..., :3] * rgba[..., 3:]).reshape(-1, 3),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--render", type=int, nargs=2, metavar=("VIEWS", "SIDE"))
    parser.add_argument("--extent", type=float, default=3, help="of the cube round the origin that holds the scene")
    options = parser.parse_args()
    if options.render:
        render(options.folder, *options.render)
    cameras = json.loads((options.folder / "transforms.json").read_text())
    views = [
        read_view(
            options.folder,
            frame["file_path"],
            np.array(frame["transform_matrix"]),
            cameras["camera_angle_x"],
            options.extent,
        )
        for frame in cameras["frames"]
    ]
    for name, chosen in (("train", [view for i, view in enumerate(views) if i % 8]), ("test", views[::8])):
        rays = {key: np.concatenate([view[key] for view in chosen], dtype=np.float32) for key in views[0]}
        np.savez(f"{name}.npz", origin=rays["origin"], direction=rays["direction"], rgb=rays["rgb"])
