"""What a manifest says of the model as a whole."""

from __future__ import annotations

import math
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ._errors import UINT32_MAX, ArgumentError, BundleError, whole
from ._fields import Field
from ._sizes import Formulas
from ._tensors import Array, Tensor
from ._values import read_bounds

LATEST_FORMAT = 2
KEPT_WEIGHTS = "weights.safetensors"
_MANIFEST, _TUNING = "manifest.json", "tuning.json"
_MOST_FILE_BYTES = 256 << 20


@dataclass(frozen=True)
class TrainSettings:
    """The model's `train` section, with None for what it leaves out."""

    batch: int | None
    steps: int | None
    epochs: int | None
    seed: int
    shuffle: bool


class Bundle:
    """A folder that `nnc` wrote. It needs no device, and many models can share it.

    It holds the kernels in memory, so compiling into the folder again does not affect it.
    """

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder).absolute()
        self._manifest, self._files = manifest, _ = _read_folder(self.folder)
        self.name = manifest["name"].text()
        self.api = manifest["api"].text()
        self.train = _read_settings(manifest.get("train", {}))
        self.network = manifest["network"].text() if "network" in manifest else None
        self._bounds = read_bounds(manifest.get("bounds", []))
        self._formulas = Formulas(manifest)
        self._initial = _read_initial(manifest["initial"], self._files) if "initial" in manifest else memoryview(b"")

    def __repr__(self) -> str:
        return f"<nnc.Bundle {self.name!r} for {self.api}>"


def as_bundle(bundle: Bundle | str | os.PathLike[str]) -> Bundle:
    return bundle if isinstance(bundle, Bundle) else Bundle(bundle)


def choose_seed(bundle: Bundle, seed: int | None) -> int:
    return bundle.train.seed if seed is None else whole("seed", seed, 0, UINT32_MAX)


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


def _read_folder(folder: Path) -> tuple[Field, dict[str, bytes]]:
    """The manifest, and the files by name. A player reports those that it needs and that are not among them."""
    path = folder / _MANIFEST
    if not path.is_file():
        raise BundleError(f"{folder} is not a bundle: it has no manifest.json")
    while True:
        text = _read_file(folder, _MANIFEST) or b""
        manifest = Field.parse(text, str(path), BundleError)
        if manifest["format"].number() not in range(1, LATEST_FORMAT + 1):
            manifest["format"].reject(
                f"is {manifest['format'].value}, but this package reads format 1 to {LATEST_FORMAT}"
            )
        large = set(_files_of([manifest.get("initial", None).value]))
        names = {_TUNING, *large, *_kernel_files(manifest["variants"].value)}
        files = {name: data for name in names if (data := _read_file(folder, name, name not in large)) is not None}
        # nnc removes a kernel only after it has replaced the manifest that names it.
        if names - {_TUNING} <= files.keys() or _read_file(folder, _MANIFEST) in (text, None):
            return manifest, {**files, _MANIFEST: text}


def _kernel_files(schedules: object) -> Iterator[str]:
    """Passes over what it does not understand, which may be a variant from a later version."""
    for schedule in _objects(schedules):
        yield from _files_of(schedule.get("kernels"))
        yield from _kernel_files(schedule.get("candidates"))


def _files_of(items: object) -> Iterator[str]:
    names = (item.get("file") for item in _objects(items))
    for path in (Path(os.path.normpath(name)) for name in names if isinstance(name, str) and "\0" not in name):
        if not path.anchor and path.parts[:1] != ("..",):
            yield str(path)


def file_in(field: Field, files: Mapping[str, bytes]) -> str:
    file = Path(os.path.normpath(field.text()))
    if file.anchor or file.parts[:1] == ("..",):
        field.reject("must be a path inside the bundle")
    if str(file) not in files:
        field.reject(f"is {str(file)!r}, which the bundle lacks")
    return str(file)


def _read_initial(field: Field, files: Mapping[str, bytes]) -> memoryview:
    name = file_in(field["file"], files)
    if field["bytes"].number(0, 2**48) != len(files[name]):
        field["bytes"].reject(f"is not the size of {name!r}")
    return memoryview(files[name])


def _objects(value: object) -> list[dict[str, object]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _read_file(folder: Path, name: str, is_limited: bool = True) -> bytes | None:
    path = folder / name
    try:
        if not path.is_file():
            return None
        if not path.resolve().is_relative_to(folder.resolve()):
            raise BundleError(f"{path} leads out of the bundle by a symbolic link")
        if is_limited and path.stat().st_size > _MOST_FILE_BYTES:
            raise BundleError(f"{path} is larger than the limit of 256 MiB")
        return path.read_bytes()
    except FileNotFoundError:
        return None
    except OSError as problem:
        raise BundleError(f"cannot read {path}: {problem.strerror}") from None


def _reshape_rows(array: Array, tensor: Tensor) -> Array:
    """The language lets a row change to or from a flat row, or by axes of size 1."""
    if tensor.axes:
        return array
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
