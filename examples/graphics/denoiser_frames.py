#!/usr/bin/env python3
"""Renders random scenes under a sky and a broad, bright sun, with few samples and with many.

Writes train.npz and test.npz. A frame has the noisy radiance, the albedo and the normal of each pixel.
"""

from __future__ import annotations

import argparse

import numpy as np
from scene import Floats, Scene, look_at, rays_of, unit


def render(random: np.random.Generator, side: int, samples: int) -> tuple[Floats, Floats]:
    scene = Scene(random)
    eye = 0.5 + 0.9 * unit(np.append(random.normal(size=2), 1.5))
    points, normals, albedos = scene.trace(*rays_of(look_at(eye, np.array([0.5, 0.5, 0.3])), 0.7, side, side))

    def sample() -> Floats:
        to_sun, to_sky = (unit(random.normal(size=points.shape)) for _ in range(2))
        sun = scene.light_from(unit(scene.sun + 0.3 * to_sun), points, normals) * [4, 3.6, 3]
        sky = scene.light_from(unit(normals + 0.999 * to_sky), points, normals) * [0.6, 0.8, 1.2]
        radiance: Floats = albedos * (sun + sky)
        return radiance

    noisy, clean = sample(), np.mean([sample() for _ in range(samples)], 0)
    return np.hstack([noisy, albedos, normals]).reshape(side, side, 9), clean.reshape(side, side, 3)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenes", type=int, default=16)
    parser.add_argument("--side", type=int, default=128)
    parser.add_argument("--samples", type=int, default=64, help="of a clean pixel")
    options = parser.parse_args()
    random = np.random.default_rng(0)
    for name, count in (("train", options.scenes), ("test", 2)):
        frames, cleans = zip(*(render(random, options.side, options.samples) for _ in range(count)))
        np.savez(f"{name}.npz", frame=np.array(frames, np.float16), clean=np.array(cleans, np.float16))
