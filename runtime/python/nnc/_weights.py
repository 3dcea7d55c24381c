"""Matches weights by name with a model's parameters and state, and brings them into their stored types."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from ._errors import ArgumentError
from ._tensors import Array, Tensor, as_numbers, conform, shape_text

QUANTIZED_GROUP = 64


def quantize(weight: Array, bits: int) -> tuple[Array, Array]:
    """The codes and the scales of finite f32, as docs/bundle.md defines them."""
    top = np.float32(2 ** (bits - 1) - 1)
    groups = np.pad(weight.reshape(-1), (0, -weight.size % QUANTIZED_GROUP)).reshape(-1, QUANTIZED_GROUP)
    scales = np.abs(groups).max(1) * (np.float32(1) / top)
    levels = np.rint(groups / np.where(scales > 0, scales, np.float32(1))[:, None]).clip(-top, top)
    codes = (levels + top + 1).astype(np.uint8)
    return codes if bits == 8 else codes[:, ::2] | codes[:, 1::2] << 4, scales


def match_weights(
    tensors: Sequence[Tensor], weights: Mapping[str, ArrayLike]
) -> tuple[dict[Tensor, Array], list[str], list[str], list[str]]:
    """What to write, what is wrong with the shapes of others, and the names that are extra and that are missing."""
    by_name = {tensor.name: tensor for tensor in tensors}
    arrays, problems, extra = {}, [], []
    for name, value in weights.items():
        if (tensor := by_name.get(name)) is None:
            if not name.endswith("num_batches_tracked"):
                extra.append(name)
            continue
        array = as_numbers(value, tensor)
        storage = tensor.storage if array.dtype.kind == "f" else None
        if array.shape != (shape := storage.shape if storage else tensor.shape):
            problems.append(f"{name!r} has the shape {shape_text(array.shape)}, not {shape_text(shape)}")
        elif storage:
            floats = conform(array, Tensor(name, tensor.role, "f32", shape))
            if not np.isfinite(floats).all():
                raise ArgumentError(f"{tensor} is quantized, so it cannot hold NaN or infinity")
            arrays[tensor], arrays[by_name[storage.scales]] = quantize(floats, storage.bits)
        else:
            arrays[tensor] = conform(array, tensor)
    missing = [t.name for t in tensors if t.role == "parameter" and t not in arrays and t.name not in weights]
    return arrays, problems, extra, missing
