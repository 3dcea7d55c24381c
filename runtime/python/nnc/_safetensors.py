"""Weights files. The `safetensors` package cannot give NumPy the bf16 that PyTorch often saves, so it is not used."""

from __future__ import annotations

import json
import math
import os
import secrets
import shutil
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from ._errors import ArgumentError
from ._fields import Field
from ._tensors import Array, widen_bf16

_LENGTH_BYTES = 8
_METADATA = "__metadata__"
_CHECKPOINT, _CHECKSUM = "nnc.checkpoint", "nnc.checksum"
_DTYPES = {
    **{f"F{8 * size}": f"<f{size}" for size in (2, 4, 8)},
    **{f"I{8 * size}": f"<i{size}" for size in (1, 2, 4, 8)},
    **{f"U{8 * size}": f"<u{size}" for size in (1, 2, 4, 8)},
    "BOOL": "?",
    "BF16": "<u2",
}


def read(path: Path) -> tuple[dict[str, Array], dict[str, str]]:
    """The tensors, of which those of bf16 come as f32, and the metadata."""
    return _read(path, path.read_bytes())[:2]


def _read(path: Path, blob: bytes) -> tuple[dict[str, Array], dict[str, str], dict[str, Array]]:
    """Also gives each tensor as it is stored."""
    start = _LENGTH_BYTES + int.from_bytes(blob[:_LENGTH_BYTES], "little")
    if not _LENGTH_BYTES < start <= len(blob):
        raise ArgumentError(f"{path} is not a safetensors file, or is cut short")
    header = Field.parse(blob[_LENGTH_BYTES:start], str(path), ArgumentError).members()
    metadata = header.pop(_METADATA, None)
    texts = {key: text.text() for key, text in metadata.members().items()} if metadata and metadata.value else {}
    stored = {name: _read_tensor(field, memoryview(blob)[start:]) for name, field in header.items()}
    arrays = {name: widen_bf16(it) if header[name]["dtype"].value == "BF16" else it for name, it in stored.items()}
    return arrays, texts, stored


def read_weights(path: Path, blob: bytes) -> tuple[dict[str, Array], dict[str, str]]:
    """The same, but of a checkpoint of nnc-run's only what a weights file would hold."""
    arrays, metadata, stored = _read(path, blob)
    if _CHECKPOINT not in metadata:
        return arrays, metadata
    run = metadata.pop(_CHECKPOINT).encode(errors="replace")
    if (version := Field.parse(run, str(path), ArgumentError)["format"].number()) != 1:
        raise ArgumentError(f"{path} is a checkpoint of format {version}, but this package reads format 1")
    checksum = zlib.crc32(run)
    for name in sorted(arrays):
        checksum = zlib.crc32(name.encode(errors="replace") + stored[name].tobytes(), checksum)
    if metadata.pop(_CHECKSUM, None) != str(checksum):
        raise ArgumentError(f"{path} is damaged: its checksum does not match")
    named = ((name.removeprefix("nnc/state/"), array) for name, array in arrays.items())
    return {name: array for name, array in named if not name.startswith("nnc/")}, metadata


def write(path: Path, arrays: Mapping[str, Array], metadata: Mapping[str, str]) -> None:
    """An array of uint16 holds the bits of bf16."""
    if _METADATA in arrays:
        raise ArgumentError(f"a safetensors file cannot hold a tensor named {_METADATA}")
    header: dict[str, object] = {_METADATA: dict(metadata)} if metadata else {}
    # The widest types go first, which aligns every tensor.
    names = sorted(arrays, key=lambda name: (-arrays[name].itemsize, name))
    end = 0
    for name in names:
        array = arrays[name]
        code = next(code for code, dtype in reversed(_DTYPES.items()) if array.dtype == dtype)
        header[name] = {"dtype": code, "shape": array.shape, "data_offsets": [end, end + array.nbytes]}
        end += array.nbytes
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-len(text) % _LENGTH_BYTES)
    _replace(path, [len(text).to_bytes(_LENGTH_BYTES, "little"), text, *(arrays[name].tobytes() for name in names)])


def _read_tensor(field: Field, data: memoryview) -> Array:
    code = field["dtype"].one_of(list(_DTYPES))
    shape = [size.number() for size in field["shape"].elements()]
    offsets = [offset.number(0, 2**64) for offset in field["data_offsets"].elements()]
    if len(offsets) != 2 or not offsets[0] <= offsets[1] <= len(data):
        field.reject("has its bytes outside the file, which may be cut short")
    data = data[offsets[0] : offsets[1]]
    if len(data) != math.prod(shape) * np.dtype(_DTYPES[code]).itemsize:
        field.reject(f"has {len(data)} bytes, which is not the size of {code} {shape}")
    try:
        return np.frombuffer(data, _DTYPES[code]).reshape(shape)
    except ValueError:
        field["shape"].reject("is too large")


def _replace(path: Path, pieces: Iterable[bytes]) -> None:
    """The old file stays until the new one is whole. A link is followed, and a pipe or device is written in place."""
    if path.exists() and not path.is_file():
        with path.open("wb") as stream:
            stream.writelines(pieces)
        return
    target = path.resolve()
    draft = target.with_name(f".nnc-{secrets.token_hex(8)}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            file.writelines(pieces)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as problem:
        raise OSError(problem.errno, problem.strerror, str(path)) from None
    finally:
        if draft.exists():
            draft.unlink()
