"""Weights in the zip archives that NumPy and PyTorch write. No code that a pickle names is imported or run."""

from __future__ import annotations

import io
import math
import pickle
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from . import _safetensors
from ._errors import ArgumentError, listed
from ._tensors import Array, widen_bf16

_PICKLE = "/data.pkl"
_STORAGES = {"Float": "<f4", "Half": "<f2", "BFloat16": "<u2", "Double": "<f8", "Long": "<i8", "Int": "<i4"}
_STORAGES |= {"Short": "<i2", "Char": "i1", "Byte": "u1", "Bool": "?"}
_FREE_BYTES, _MOST_RATIO = 512 << 20, 200


def read_weights(path: Path) -> tuple[dict[str, Array], dict[str, str]]:
    """Of any kind of file, as its contents tell. Also gives its metadata."""
    blob = path.read_bytes()
    if blob.startswith(b"\x80\x02\x8a\x0a"):
        raise ArgumentError(f"{path} is from before PyTorch 1.6; load it there, and save it again")
    if not blob.startswith(b"PK\3\4"):
        return _safetensors.read_weights(path, blob)
    try:
        with zipfile.ZipFile(io.BytesIO(blob)) as archive:
            limit = max(_FREE_BYTES, _MOST_RATIO * len(blob))
            _check_size(sum(member.file_size for member in archive.infolist()), limit)
            if name := next((name for name in archive.namelist() if name.endswith(_PICKLE)), None):
                return _read_state_dict(archive, name.removesuffix(_PICKLE), limit), {}
            arrays = (name for name in archive.namelist() if name.endswith(".npy"))
            return {name[:-4]: np.load(archive.open(name), allow_pickle=False) for name in arrays}, {}
    except ArgumentError as problem:
        raise ArgumentError(f"{path}: {problem}") from None
    except (zipfile.BadZipFile, zlib.error, pickle.UnpicklingError, *_OF_BAD_PICKLES) as problem:
        raise ArgumentError(f"{path} is damaged: {problem}") from None


_OF_BAD_PICKLES = (
    ArithmeticError,
    AttributeError,
    EOFError,
    LookupError,
    MemoryError,
    RuntimeError,
    TypeError,
    ValueError,
)


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise ArgumentError(f"it would unpack to {size} bytes, and the limit is {limit}")


class _View(NamedTuple):
    storage: tuple[Any, ...]
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]


class _Inert(dict[Any, Any]):
    """Stands for any other class or function. It keeps only the items that it is given, as an OrderedDict must."""

    __hash__ = object.__hash__  # type: ignore[assignment]

    def __init__(self, *_: object, **__: object) -> None:
        pass

    __call__ = __setstate__ = append = extend = __init__


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        rebuilders: dict[str, Callable[..., object]] = {
            "_rebuild_tensor_v2": lambda *parts: _View(*parts[:4]),
            "_rebuild_parameter": lambda tensor, *_: tensor,
        }
        if module == "torch._utils" and name in rebuilders:
            return rebuilders[name]
        return name if module == "torch" and name.endswith("Storage") else type("Inert", (_Inert,), {})

    def persistent_load(self, pid: Any) -> Any:
        return pid


def _views_in(value: object) -> dict[str, _View]:
    items = dict.items(value) if isinstance(value, dict) else ()
    return {name: item for name, item in items if isinstance(name, str) and isinstance(item, _View)}


def _read_state_dict(archive: zipfile.ZipFile, folder: str, limit: int) -> dict[str, Array]:
    if f"{folder}/byteorder" in archive.namelist() and archive.read(f"{folder}/byteorder") != b"little":
        raise ArgumentError("it was saved on a big-endian machine")
    root = _Unpickler(io.BytesIO(archive.read(folder + _PICKLE))).load()
    nested = {id(value): key for key, value in dict.items(root) if _views_in(value)} if isinstance(root, dict) else {}
    if len(nested) > 1:
        raise ArgumentError(f"it holds several state dicts, {listed(nested.values())}; save one alone")
    if not (views := _views_in(root[nested.popitem()[1]] if nested else root)):
        raise ArgumentError("it holds no state dict; save model.state_dict(), and not the model")
    _check_size(sum(4 * math.prod(map(int, view.shape)) for view in views.values()), limit)

    storages = {key: archive.read(f"{folder}/data/{key}") for key in {view.storage[2] for view in views.values()}}
    arrays = {}
    for name, ((_, kind, key, *_), offset, shape, strides) in views.items():
        if (code := _STORAGES.get(kind.removesuffix("Storage"))) is None:
            raise ArgumentError(f"{name!r} is of a {kind}, which is not supported")
        size = np.dtype(code).itemsize
        array = np.ndarray(shape, code, storages[key], int(offset) * size, [int(step) * size for step in strides])
        arrays[name] = widen_bf16(array) if kind == "BFloat16Storage" else array
    return arrays
