"""The input encodings, in PyTorch."""

import itertools
import math

import numpy as np
import torch
import torch.nn.functional as F
from scipy.special import sph_harm_y
from torch import Tensor

from twin import Twin

PRIMES = (1, 2654435761, 805459861, 3674653429)
U32 = 0xFFFFFFFF


def frequency(x: Tensor, octaves: int) -> Tensor:
    waves = (torch.sin, torch.cos)
    return torch.stack([f(c * (2**s * math.pi)) for s in range(octaves) for c in x.unbind(-1) for f in waves], -1)


def hash_grid(
    m: Twin, name: str, x: Tensor, levels: int, features: int, log2_size: int, base: int, scale: float
) -> Tensor:
    dims = x.shape[-1]
    scales = [float(np.float32(base * scale**level - 1)) for level in range(levels)]
    resolutions = [math.ceil(s) + 1 for s in scales]
    sizes = [min(math.ceil(r**dims / 8) * 8, 2**log2_size) for r in resolutions]
    tables = m.param(f"{name}.weight", sum(sizes), features).split(sizes)
    results = []
    for s, resolution, table in zip(scales, resolutions, tables):
        p = x * s - (-0.5)  # Not `+`: rounding.py takes sums for activations.
        if x.requires_grad:
            m.away(p - p.round(), 1e-3)
        cell, blend = p.detach().floor().long(), p - p.detach().floor()
        terms = []
        for corner in itertools.product((0, 1), repeat=dims):
            c = [(cell[..., d] + corner[d]) & U32 for d in range(dims)]
            row = torch.zeros_like(c[0])
            for d in range(dims):
                row = row + c[d] * resolution**d if resolution**dims <= len(table) else row ^ (c[d] * PRIMES[d])
            share = math.prod(blend[..., d] if corner[d] else 1 - blend[..., d] for d in range(dims))
            terms.append(share[..., None] * table[(row & U32) % len(table)])
        results.append(torch.stack(terms).sum(0))
    return torch.cat(results, -1)


def spherical_harmonics(direction: Tensor, degree: int) -> Tensor:
    """SciPy's values, with its derivatives by the two angles attached for autograd."""
    x, y, z = direction.unbind(-1)
    angles = torch.stack([torch.atan2(torch.hypot(x, y), z), torch.atan2(y, x)], -1)
    polar, azimuth = np.moveaxis(angles.detach().double().numpy(), -1, 0)
    results = []
    for order in range(degree):
        for m in range(-order, order + 1):
            pair = sph_harm_y(order, abs(m), polar, azimuth % (2 * math.pi), diff_n=1)
            value, slope = (torch.tensor((c.imag if m < 0 else c.real) * (math.sqrt(2) if m else 1)) for c in pair)
            results.append((value - (slope * (angles.detach() - angles)).sum(-1)).to(direction.dtype))
    return torch.stack(results, -1)


def one_blob(x: Tensor, bins: int) -> Tensor:
    t = (torch.arange(bins + 1, dtype=x.dtype) / bins - x[..., None])[..., None]
    u = ((t - torch.tensor([1, 0, -1])) * bins).clamp(-1, 1)
    cdf = 15 / 16 * (u - 2 / 3 * u**3 - (-1 / 5) * u**5)  # The constant 1/2 cancels in the difference.
    return cdf.sum(-1).diff(dim=-1).flatten(-2)


def grid_sample(m: Twin, texture: Tensor, uv: Tensor) -> Tensor:
    """Samples the middle one of 5 x 5 copies of the texture, so that it wraps. `uv` is [batch, 2]."""
    p = uv * torch.tensor([texture.shape[1], texture.shape[0]]) - 0.5
    if uv.requires_grad:
        m.away(p - p.round(), 1e-3)
    tiled = texture.permute(2, 0, 1).repeat(1, 5, 5)
    return F.grid_sample(tiled[None], ((uv - 0.5) * 0.4)[None, None], align_corners=False)[0, :, 0].T
