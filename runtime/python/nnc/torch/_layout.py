"""What a variant keeps where, at some run-time sizes."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import torch

from .._bundle import Bundle
from .._fields import Field
from .._sizes import Sizes
from .._tensors import ROLES, TYPES, Role, Tensor

DTYPES = {"f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16, "i32": torch.int32, "u8": torch.uint8}
WEIGHT_ROLES: tuple[Role, ...] = ("parameter", "state")


@dataclass(frozen=True)
class Slot:
    tensor: Tensor
    dtype: torch.dtype
    buffer: int
    offset: int
    initial: int | None

    @property
    def bytes(self) -> int:
        return int(math.prod(self.tensor.shape_with(1)) * self.dtype.itemsize)

    def view_of(self, buffer: torch.Tensor) -> torch.Tensor:
        """`buffer` holds bytes."""
        return buffer[self.offset : self.offset + self.bytes].view(self.dtype).view(self.tensor.shape_with(1))


@dataclass(frozen=True)
class Use:
    """Of an entry."""

    reads: tuple[Slot, ...] = ()
    writes: tuple[Slot, ...] = ()
    buffers: frozenset[int] = frozenset()


class Layout:
    def __init__(self, bundle: Bundle, variant: str, sizes: Sizes) -> None:
        field = next(each for each in bundle._manifest["variants"].elements() if each["name"].text() == variant)
        field = replace(field, results=bundle._formulas.evaluate(sizes))
        self._sizes = [
            (each["bytes"].amount(0, 2**48), each["bytes_per_row"].amount(0, 2**48))
            for each in field["buffers"].elements()
        ]
        self.buffer_count = len(self._sizes)
        self.slots = [_read_slot(each, bundle) for each in field["tensors"].elements()]
        self.uses = {name: self._read_use(each.value) for name, each in field["entries"].members().items()}

    def bytes_of(self, buffer: int, rows: int) -> int:
        """Rounded up as CUDA aligns its own allocations."""
        fixed, per_row = self._sizes[buffer]
        return -(-(fixed + per_row * rows) // 256) * 256

    def buffers_of(self, *roles: Role) -> list[int]:
        return sorted({slot.buffer for slot in with_role(self.slots, *roles)})

    def _read_use(self, entry: Any) -> Use:
        reads, writes = (tuple(self.slots[index] for index in entry[key]) for key in ("reads", "writes"))
        buffers = frozenset(binding["buffer"] for dispatch in entry["dispatches"] for binding in dispatch["bindings"])
        return Use(reads, writes, buffers)


def with_role(slots: Iterable[Slot], *roles: Role) -> list[Slot]:
    return [slot for slot in slots if slot.tensor.role in roles]


def _read_slot(field: Field, bundle: Bundle) -> Slot:
    sizes = field["shape"].elements()
    shape = tuple(None if size.value == "batch" else size.amount() for size in sizes)
    axes = tuple(
        bundle._formulas.name_of(a["formula"]) if isinstance(a.value, dict) else n for a, n in zip(sizes, shape)
    )
    tensor = Tensor(field["name"].text(), field["role"].one_of(ROLES), field["type"].one_of(TYPES), shape, axes)
    return Slot(
        tensor, DTYPES[tensor.type], field["buffer"].value, field["offset"].value, field.get("initial", None).value
    )
