"""A model's tensors and entries, and the conversion of arrays to them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._errors import ArgumentError

Array = NDArray[Any]

# Both are in the order of the C API's enums.
Role = Literal["input", "output", "dataset", "parameter", "gradient", "optimizer", "cache", "control", "state"]
Type = Literal["f32", "f16", "bf16", "i32", "u8"]
ROLES: tuple[Role, ...] = get_args(Role)
TYPES: tuple[Type, ...] = get_args(Type)

_DLPACK_CPU = 1
_STORAGE = {"f32": "<f4", "f16": "<f2", "bf16": "<u2", "i32": "<i4", "u8": "u1"}


@dataclass(frozen=True)
class Storage:
    """Of a quantized parameter: the bits of a code, the weight's own shape, and the name of its scales."""

    bits: int
    shape: tuple[int, ...]
    scales: str


@dataclass(eq=False)
class Tensor:
    """Its name is unique within its role. A shape starts with None where it has a batch axis.

    `shape` is that at the model's present sizes. If it depends on them, `axes` is the same with the name of each axis
    that is a size, and "" for each that follows from the sizes.
    """

    name: str
    role: Role
    type: Type
    shape: tuple[int | None, ...]
    axes: tuple[int | str | None, ...] = ()
    storage: Storage | None = None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Tensor) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash((self.name, self.role))

    def _identity(self) -> object:
        return self.name, self.role, self.type, self.axes or self.shape

    def __str__(self) -> str:
        return f"the {self.role} {self.name!r}"

    @property
    def has_rows(self) -> bool:
        return self.shape[:1] == (None,)

    @property
    def dtype(self) -> np.dtype[Any]:
        """How it is stored. NumPy has no bf16, so that is uint16."""
        return np.dtype(_STORAGE[self.type])

    def shape_with(self, rows: int) -> tuple[int, ...]:
        return tuple(rows if size is None else size for size in self.shape)


@dataclass(frozen=True)
class Entry:
    """The last four are as in the C API's `nnc_entry_info`."""

    name: str
    reads: tuple[Tensor, ...]
    writes: tuple[Tensor, ...]
    batch_limit: int
    bytes_per_row: int
    chunk_passes: int
    chunk_limit: int


def shape_text(shape: Sequence[int | str | None]) -> str:
    return "[" + ", ".join("batch" if size is None else str(size) or "*" for size in shape) + "]"


def widen_bf16(bits: Array) -> Array:
    return np.asarray(bits.astype("<u4") << np.uint32(16)).view("<f4")


def narrow_to_bf16(floats: Array) -> Array:
    """The bits of the nearest bf16 to each f32."""
    bits = floats.view("<u4").astype("<u8")
    return np.where(np.isnan(floats), 0x7FFF, (bits + 0x7FFF + (bits >> 16 & 1)) >> 16).astype("<u2")


def _to_numpy(value: Any) -> Array:
    if isinstance(value, np.ndarray) or not hasattr(value, "__dlpack__"):
        return np.asarray(value)
    # PyTorch exports no tensor that has a gradient, and NumPy imports no bf16.
    value = value.detach() if getattr(value, "requires_grad", False) else value
    if str(getattr(value, "dtype", "")).endswith("bfloat16"):
        value = value.float() if hasattr(value, "float") else value.astype("float32")
    is_in_host = value.__dlpack_device__()[0] == _DLPACK_CPU
    return np.from_dlpack(value) if is_in_host else np.from_dlpack(value, device="cpu")


def as_numbers(value: ArrayLike, tensor: Tensor) -> Array:
    if np.ma.is_masked(value):
        raise ArgumentError(f"{tensor} is given masked elements; fill them first")
    try:
        array = _to_numpy(value)
    except (ValueError, TypeError, BufferError, RuntimeError) as problem:
        raise ArgumentError(f"{tensor} is not given an array: {problem}") from None
    if array.dtype.kind not in "biuf":
        raise ArgumentError(f"{tensor} takes real numbers, not {array.dtype}")
    return array


def conform(value: ArrayLike, tensor: Tensor) -> Array:
    """A dense array of the tensor's type and shape, which is `value` itself if that is one."""
    array = as_numbers(value, tensor)
    if array.shape != tensor.shape_with(len(array) if array.ndim else 0):
        raise ArgumentError(f"{tensor} has the shape {shape_text(tensor.shape)}, not {shape_text(array.shape)}")
    if tensor.has_rows and len(array) == 0:
        raise ArgumentError(f"{tensor} is given no rows")

    with np.errstate(all="ignore"):
        result = array.astype("<f4" if tensor.type == "bf16" else tensor.dtype, order="C", copy=False)
        if tensor.type == "bf16":
            result = narrow_to_bf16(result)
            lost = np.isinf(widen_bf16(result)) & np.isfinite(array)
        else:
            lost = _lost(array, result) if array.dtype != result.dtype else np.zeros((), bool)
        if lost.any():
            at = np.unravel_index(np.argmax(lost), array.shape)
            place = f" at {[int(i) for i in at]}" if at else ""
            raise ArgumentError(f"{tensor} is {tensor.type}, which cannot hold the {array[at]}{place}")
    return result


def _lost(given: Array, converted: Array) -> Array:
    """A float may round to a narrower float, but not overflow. Every other value must stay exactly what it was."""
    if given.dtype.kind == converted.dtype.kind == "f":
        return np.asarray(np.isinf(converted) & np.isfinite(given))
    # The first test sees a wrap that the way back undoes; the second, a 64-bit integer that the first would round.
    return np.asarray((converted != given) | (converted.astype(given.dtype) != given))
