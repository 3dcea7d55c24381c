"""A ray tracer for checkered balls on a slab, in the unit cube, with z up."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]
FAR = 1e9
SLAB = np.array([[0.1, 0.1, 0.25], [0.9, 0.9, 0.3]])


def unit(vectors: Floats) -> Floats:
    normalized: Floats = vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
    return normalized


def look_at(eye: Floats, target: Floats) -> Floats:
    """From the camera to the world. It looks along its own -z, with y up."""
    back = unit(eye - target)
    right = unit(np.cross([0, 0, 1], back))
    return np.vstack([np.stack([right, np.cross(back, right), back, eye], 1), [0, 0, 0, 1]])


def rays_of(pose: Floats, angle: float, width: int, height: int) -> tuple[Floats, Floats]:
    """Through each pixel's centre. `angle` is the field of view across the width."""
    x, y = np.meshgrid(np.arange(width) + 0.5 - width / 2, height / 2 - 0.5 - np.arange(height))
    directions = unit(np.stack([x, y, np.full_like(x, -width / 2 / np.tan(angle / 2))], -1) @ pose[:3, :3].T)
    return np.tile(pose[:3, 3], (width * height, 1)), directions.reshape(-1, 3)


class Scene:
    def __init__(self, random: np.random.Generator) -> None:
        self.radii = random.uniform(0.06, 0.13, 6)
        angles = np.arange(6) * np.pi / 3 + random.uniform(-0.2, 0.2, 6)
        self.centres = np.stack([0.5 + 0.25 * np.cos(angles), 0.5 + 0.25 * np.sin(angles), 0.3 + self.radii], 1)
        self.colours = random.uniform(0.15, 0.95, (7, 3))
        self.sun = unit(np.append(random.normal(size=2) * 0.6, 1))

    def distances(self, origins: Floats, directions: Floats) -> Floats:
        """To each ball, and last to the slab."""
        along = directions @ self.centres.T - (origins * directions).sum(1, keepdims=True)
        apart = (self.centres**2).sum(1) - 2 * origins @ self.centres.T + (origins**2).sum(1, keepdims=True)
        square = along**2 - apart + self.radii**2
        balls = np.where((square > 0) & (along > 0), along - np.sqrt(np.abs(square)), FAR)
        faces = (SLAB[:, None] - origins) / directions
        enters, leaves = faces.min(0).max(1), faces.max(0).min(1)
        return np.column_stack([balls, np.where((enters > 0) & (enters < leaves), enters, FAR)])

    def trace(self, origins: Floats, directions: Floats) -> tuple[Floats, Floats, Floats]:
        """Positions, normals and albedos. The last two are 0 where a ray meets nothing."""
        distances = self.distances(origins, directions)
        which, hits = distances.argmin(1), distances.min(1, keepdims=True) < FAR
        points = origins + directions * distances.min(1, keepdims=True) * hits
        outward = (points - SLAB.mean(0)) / np.ptp(SLAB, axis=0)
        of_slab = np.sign(outward) * (np.abs(outward) == np.abs(outward).max(1, keepdims=True))
        normals = unit(np.where(which[:, None] < 6, points - self.centres[which % 6], of_slab)) * hits
        checks = np.tanh(4 * np.sin(30 * points[:, :2]).prod(1, keepdims=True))
        return points + 1e-4 * normals, normals, self.colours[which] * (0.8 + 0.2 * checks) * hits

    def light_from(self, directions: Floats, points: Floats, normals: Floats) -> Floats:
        """The cosine, where nothing is in the way."""
        is_open = self.distances(points, directions).min(1, keepdims=True) == FAR
        cosines: Floats = np.maximum((normals * directions).sum(1, keepdims=True), 0) * is_open
        return cosines
