"""What a manifest says of the model as a whole."""

from __future__ import annotations

import math
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ._errors import UINT32_MAX, ArgumentError, BundleError, whole
from ._fields import Field
from ._tensors import Array, Tensor

FORMAT = 1


@dataclass(frozen=True)
class TrainSettings:
    """The model's `train` section, with None for what it leaves out."""

    batch: int | None
    steps: int | None
    epochs: int | None
    seed: int
    shuffle: bool


class Bundle:
    """A folder that `nnc` wrote. It needs no device, and many models can share it."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        # Kernels are read later, perhaps from another working directory.
        self.folder = Path(folder).absolute()
        path = self.folder / "manifest.json"
        if not path.is_file():
            raise BundleError(f"{self.folder} is not a bundle: it has no manifest.json")
        self._manifest = manifest = Field.parse(read_file(path), str(path), BundleError)
        if manifest["format"].number() != FORMAT:
            manifest["format"].reject(f"is {manifest['format'].value}, but this package reads format {FORMAT}")
        self.name = manifest["name"].text()
        self.api = manifest["api"].text()
        self.train = _read_settings(manifest.get("train", {}))

    def __repr__(self) -> str:
        return f"<nnc.Bundle {self.name!r} for {self.api}>"


def as_bundle(bundle: Bundle | str | os.PathLike[str]) -> Bundle:
    return bundle if isinstance(bundle, Bundle) else Bundle(bundle)


def choose_seed(bundle: Bundle, seed: int | None) -> int:
    return bundle.train.seed if seed is None else whole("seed", seed, 0, UINT32_MAX)


def read_file(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as problem:
        raise BundleError(f"cannot read {path}: {problem.strerror}") from None


def has_split(bundle: Bundle, split: str) -> bool:
    return split in bundle._manifest.get("data", {})


def inline_data(bundle: Bundle, split: str, tensors: Iterable[Tensor]) -> dict[str, Array]:
    """The values that the model file lists for these tensors."""
    sources = bundle._manifest.get("data", {}).get(split, {})
    data = {}
    for tensor in tensors:
        source = sources.get(tensor.name, {})
        if "values" not in source:
            raise ArgumentError(
                f"the model's data.{split} lists no values for {tensor.name!r}; give the data as arrays"
            )
        try:
            data[tensor.name] = _reshape_rows(np.array(source["values"].value, np.float64), tensor)
        except (ValueError, TypeError, OverflowError):
            source["values"].reject("must be numbers, in lists of equal length")
    return data


def _reshape_rows(array: Array, tensor: Tensor) -> Array:
    """The language lets a row change to or from a flat row, or by axes of size 1."""
    wanted = tensor.shape_with(len(array) if array.ndim else 1)
    old, new = ([size for size in shape[tensor.has_rows :] if size != 1] for shape in (array.shape, wanted))
    is_flat = min(len(old), len(new)) <= 1 and math.prod(old) == math.prod(new)
    return array.reshape(wanted) if old == new or is_flat else array


def _read_settings(train: Field) -> TrainSettings:
    def number(key: str, least: int) -> int | None:
        return train[key].number(least, UINT32_MAX) if key in train else None

    return TrainSettings(
        batch=number("batch", 1),
        steps=number("steps", 0),
        epochs=number("epochs", 0),
        seed=number("seed", 0) or 0,
        shuffle=train.get("shuffle", True).flag(),
    )
