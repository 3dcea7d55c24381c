"""A variant of a webgpu bundle, read from the manifest and checked."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from .._bundle import Bundle, file_in
from .._errors import INT32_MAX
from .._fields import Field
from .._sizes import Formulas, Sizes
from .._tensors import ROLES, TYPES, Array, Entry, Storage, Tensor
from .._weights import QUANTIZED_GROUP
from ._pace import Guess, read_guess, rows_within_watchdog

BUFFER_ALIGNMENT = 16
WORD_BYTES = 4
_MOST_BYTES = 2**48
_MOST_LAUNCHES = 2**20
_MOST_WORDS = 32
_ROLES_THAT_VARY = ("input", "output", "dataset")


@dataclass(eq=False)
class Buffer:
    name: str
    fixed_bytes: int
    bytes_per_row: int
    is_sized: bool

    def size(self, rows: int) -> int:
        return max(round_up(self.fixed_bytes + self.bytes_per_row * rows, BUFFER_ALIGNMENT), BUFFER_ALIGNMENT)

    def rows_within(self, size: int) -> int:
        return max(size - size % BUFFER_ALIGNMENT - self.fixed_bytes, 0) // self.bytes_per_row


@dataclass(frozen=True)
class Place:
    buffer: Buffer
    offset: int


@dataclass(frozen=True)
class Kernel:
    file: Path
    symbol: str
    code: bytes


@dataclass(frozen=True)
class Call:
    kernel: Kernel
    buffers: tuple[Buffer, ...]
    writable: tuple[bool, ...]
    words: tuple[int, ...]


@dataclass(frozen=True)
class Dispatch:
    call: Call
    fixed: int
    per_block: int
    block_rows: int
    per_unit: int
    guess: Guess

    def workgroups(self, max_batch: int, units: int) -> int:
        return max(min(self.fixed + self.per_block * -(-max_batch // self.block_rows), self.per_unit * units), 1)


@dataclass(frozen=True)
class Loop:
    call: Call
    max_batch: int
    max_runs: int


class Variant:
    """`fill` changes its numbers for other sizes. Its buffers and tensors stay the same objects."""

    def __init__(self, field: Field, bundle: Bundle, largest_buffer: int) -> None:
        self._formulas, self._largest_buffer = bundle._formulas, largest_buffer
        self._field = field = at_tuned_sizes(field, bundle)
        self.name = field["name"].text()
        self.precision = field["precision"].text()
        self.uses_f16 = field.get("requires", {}).get("shader_f16", False).flag()
        self.buffers = read_buffers(field)
        self._kernels = [_read_kernel(kernel, bundle) for kernel in field["kernels"].elements()]
        self._first_calls: dict[int, Call] = {}  # By the kernel's number.
        self.places: dict[Tensor, Place] = {}
        for item in field["tensors"].elements():
            tensor, place = _read_tensor(item, self.buffers, self._formulas)
            if any((other.role, other.name) == (tensor.role, tensor.name) for other in self.places):
                item.reject(f"is a second {tensor.role} named {tensor.name!r}")
            self.places[tensor] = place
        self.tensors = tuple(self.places)
        _check_overlaps(field["tensors"].elements(), self.places)
        self.trained: dict[Tensor, Tensor] = {}  # For each parameter that holds an average.
        self.initial: dict[Tensor, Array] = {}
        for tensor, item in zip(self.tensors, field["tensors"].elements()):
            if tensor.role not in _ROLES_THAT_VARY and "initial" in item:
                self.initial[tensor] = _read_initial(item["initial"], tensor, bundle._initial)
            if tensor.role == "parameter" and "trained" in item:
                self.trained[tensor] = _read_trained(item["trained"], tensor, self.tensors)
            if tensor.role == "parameter" and "storage" in item:
                tensor.storage = _read_storage(item["storage"], tensor, self.tensors)
        self._keeps_prepare = False
        self._read_entries(field)

    def fill(self, sizes: Sizes) -> None:
        field = replace(self._field, results=self._formulas.evaluate(sizes))
        for buffer, filled in zip(self.buffers, read_buffers(field)):
            buffer.fixed_bytes, buffer.bytes_per_row = filled.fixed_bytes, filled.bytes_per_row
        for tensor, item in zip(self.tensors, field["tensors"].elements()):
            if tensor.axes:
                tensor.shape = _read_tensor(item, self.buffers, self._formulas)[0].shape
        self._read_entries(field)
        if self._keeps_prepare:
            self.keep_prepare()

    def _read_entries(self, field: Field) -> None:
        self.max_batch = min(field["max_batch"].amount(1, 2**64), INT32_MAX)
        entries = field["entries"].members()
        self._too_long: set[str] = set()
        # With each turn of a repeat.
        self.dispatches = {name: self._read_dispatches(name, item["dispatches"]) for name, item in entries.items()}
        self.loops = {name: self._read_loop(item["loop"]) for name, item in entries.items() if "loop" in item}
        self.dataset_buffers = {place.buffer for tensor, place in self.places.items() if tensor.role == "dataset"}
        self.batch_buffers = {b for b in self.buffers if b.bytes_per_row and b not in self.dataset_buffers}
        # For each of those, the largest batch among the entries that use it.
        self.row_limits: dict[Buffer, int] = {}
        self.entries: Mapping[str, Entry] = {
            name: self._read_entry(name, item, self._largest_buffer) for name, item in entries.items()
        }
        limits = [
            entry.batch_limit for entry in self.entries.values() if entry.bytes_per_row or _reads_batch(entry.reads)
        ]
        self.largest_batch = max(limits, default=self.max_batch)

    def keep_prepare(self) -> None:
        """For a host that knows the entry from an earlier variant."""
        self._keeps_prepare = True
        if "prepare" not in self.entries:
            self.dispatches["prepare"] = []
            self.entries = {**self.entries, "prepare": Entry("prepare", (), (), INT32_MAX, 0, 0, INT32_MAX)}

    def calls_of(self, entry: str) -> list[Call]:
        return [dispatch.call for dispatch in self.dispatches.get(entry, [])]

    def contents_of(self, buffer: Buffer) -> dict[Tensor, int]:
        """Its tensors, with their offsets."""
        return {tensor: place.offset for tensor, place in self.places.items() if place.buffer is buffer}

    def _read_entry(self, name: str, field: Field, largest_buffer: int) -> Entry:
        reads, writes = (tuple(i.pick(self.tensors) for i in field[key].elements()) for key in ("reads", "writes"))
        calls = [dispatch.call for dispatch in self.dispatches[name]]
        calls += [self.loops[name].call] if name in self.loops else []
        used = {buffer for call in calls for buffer in call.buffers} | {self.places[t].buffer for t in reads + writes}
        is_too_large = name in self._too_long or any(b.is_sized and b.size(1) > largest_buffer for b in used)
        used &= self.batch_buffers
        own = field["max_batch"].amount(1, 2**64) if "max_batch" in field else self.max_batch
        own = 0 if is_too_large or not own else own if used or _reads_batch(reads) else INT32_MAX
        limit = min([own, INT32_MAX, *(buffer.rows_within(largest_buffer) for buffer in used)])
        for buffer in used:
            self.row_limits[buffer] = max(self.row_limits.get(buffer, 0), limit)
        bytes_per_row = sum(buffer.bytes_per_row for buffer in used)
        chunk_limit = min(limit, rows_within_watchdog([dispatch.guess for dispatch in self.dispatches[name]]))
        return Entry(name, reads, writes, limit, bytes_per_row, field.get("chunk_passes", 0).number(), chunk_limit)

    def _read_call(self, field: Field) -> Call:
        bindings, words = field["bindings"].elements(), field.get("words", []).elements()
        if len(words) > _MOST_WORDS:
            field["words"].reject(f"has {len(words)} items, but the most is {_MOST_WORDS}")
        call = Call(
            kernel=field["kernel"].pick(self._kernels),
            buffers=tuple(binding["buffer"].pick(self.buffers) for binding in bindings),
            writable=tuple(binding["writable"].flag() for binding in bindings),
            words=tuple(word.number(-INT32_MAX - 1) for word in words),
        )
        first = self._first_calls.setdefault(field["kernel"].number(), call)
        if len(call.buffers) != len(first.buffers):
            field["bindings"].reject(f"must have {len(first.buffers)} items, as in the kernel's other uses")
        if len(call.words) != len(first.words):
            field.reject(f"must have {len(first.words)} words, as in the kernel's other uses")
        return call

    def _read_dispatches(self, entry: str, listed: Field) -> list[Dispatch]:
        fields, dispatches = listed.elements(), list[Dispatch]()
        while fields:
            if "repeat" not in fields[0]:
                dispatches.append(self._read_dispatch(fields.pop(0), 1))
                continue
            count, times = (
                fields[0]["repeat"]["dispatches"].number(1, len(fields)),
                fields[0]["repeat"]["times"].amount(),
            )
            group = [self._read_dispatch(field, max(times, 1)) for field in fields[:count]]
            for position, (field, dispatch) in enumerate(zip(fields, group)):
                if position and "repeat" in field:
                    field["repeat"].reject("overlaps an earlier repeat")
                if not dispatch.call.words:
                    field.reject("is repeated, so it needs a word for the turn")
            if len(dispatches) + count * times > _MOST_LAUNCHES:
                self._too_long.add(entry)
                times = 1
            dispatches += (
                replace(each, call=replace(each.call, words=(turn, *each.call.words[1:])))
                for turn in range(times)
                for each in group
            )
            del fields[:count]
        return dispatches

    def _read_dispatch(self, field: Field, times: int) -> Dispatch:
        grid = field["grid"]
        per_block = grid["per_block"].amount()
        block_rows = grid["block_rows"].number(1) if per_block else 1
        return Dispatch(
            self._read_call(field),
            grid["fixed"].amount(),
            per_block,
            block_rows,
            grid["per_unit"].number(),
            read_guess(field, times),
        )

    def _read_loop(self, field: Field) -> Loop:
        return Loop(self._read_call(field), field["max_batch"].number(1), field["max_runs"].number(1))


def round_up(size: int, multiple: int) -> int:
    return size + -size % multiple


def byte_count(tensor: Tensor, rows: int) -> int:
    return math.prod(tensor.shape_with(rows)) * tensor.dtype.itemsize


def at_tuned_sizes(variant: Field, bundle: Bundle) -> Field:
    return replace(variant, results=bundle._formulas.evaluate(bundle._formulas.tuned))


def read_buffers(variant: Field) -> list[Buffer]:
    buffers = []
    for item in variant["buffers"].elements():
        fixed, per_row = item["bytes"], item["bytes_per_row"]
        is_sized = isinstance(fixed.value, dict) or isinstance(per_row.value, dict)
        buffers.append(
            Buffer(item["name"].text(), fixed.amount(0, _MOST_BYTES), per_row.amount(0, _MOST_BYTES), is_sized)
        )
    return buffers


def _reads_batch(reads: Sequence[Tensor]) -> bool:
    return any((tensor.role, tensor.name) == ("control", "batch") for tensor in reads)


def _read_kernel(field: Field, bundle: Bundle) -> Kernel:
    file = file_in(field["file"], bundle._files)
    field["threads"].number(1)
    field["shared_bytes"].number()
    return Kernel(bundle.folder / file, field["symbol"].text(), bundle._files[file])


def _read_tensor(field: Field, buffers: Sequence[Buffer], formulas: Formulas) -> tuple[Tensor, Place]:
    role, axes = field["role"].one_of(ROLES), field["shape"].elements()
    read = Field.amount if role in _ROLES_THAT_VARY else Field.number
    shape = tuple(None if i == 0 and axis.value == "batch" else read(axis, 1, INT32_MAX) for i, axis in enumerate(axes))
    if 0 in shape:
        axes[shape.index(0)].reject("must be at least 1")
    named = tuple(formulas.name_of(a["formula"]) if isinstance(a.value, dict) else size for a, size in zip(axes, shape))
    tensor = Tensor(field["name"].text(), role, field["type"].one_of(TYPES), shape, named if named != shape else ())
    buffer, offset = field["buffer"].pick(buffers), field["offset"].number(0, _MOST_BYTES)
    if role not in _ROLES_THAT_VARY and (buffer.is_sized or buffer.bytes_per_row):
        field.reject(
            f"must be in a buffer whose size does not depend on {'a size' if buffer.is_sized else 'the batch'}"
        )
    fixed, per_row = (0, byte_count(tensor, 1)) if tensor.has_rows else (byte_count(tensor, 1), 0)
    if offset + fixed > buffer.fixed_bytes or per_row > buffer.bytes_per_row:
        field.reject(f"({tensor.name!r}) does not fit in buffer {buffer.name!r}")
    if role == "control" and byte_count(tensor, 1) != WORD_BYTES:
        field.reject("is a control scalar, so it must have 32 bits")
    if offset % WORD_BYTES:
        field["offset"].reject(f"must be a multiple of {WORD_BYTES}, since WebGPU copies whole words")
    return tensor, Place(buffer, offset)


def _check_overlaps(fields: Sequence[Field], places: Mapping[Tensor, Place]) -> None:
    last_in: dict[Buffer, Tensor] = {}
    for field, (tensor, place) in sorted(zip(fields, places.items()), key=lambda each: each[1][1].offset):
        if before := last_in.get(place.buffer):
            grows = any(each.has_rows or each.axes for each in (before, tensor))
            if grows or places[before].offset + byte_count(before, 1) > place.offset:
                field.reject(f"({tensor.name!r}) overlaps {before.name!r}")
        last_in[place.buffer] = tensor


def _read_initial(field: Field, tensor: Tensor, file: memoryview) -> Array:
    start, size = field.number(0, _MOST_BYTES), byte_count(tensor, 1)
    if tensor.has_rows or start + size > len(file):
        field.reject("must leave room for the tensor in the file of initial values")
    return np.frombuffer(file[start : start + size], tensor.dtype)


def _read_trained(field: Field, parameter: Tensor, tensors: Sequence[Tensor]) -> Tensor:
    copy = field.pick(tensors)
    if (copy.role, copy.type, copy.shape) != ("optimizer", parameter.type, parameter.shape):
        field.reject("must be an optimizer tensor of the parameter's type and shape")
    return copy


def _read_storage(field: Field, codes: Tensor, tensors: Sequence[Tensor]) -> Storage:
    bits, scales = int(field["type"].one_of(["i8", "i4"])[1]), field["scales"].pick(tensors)
    shape = tuple(size.number(1) for size in field["shape"].elements())
    groups = -(-math.prod(shape) // QUANTIZED_GROUP)
    if (codes.type, codes.shape) != ("u8", (groups, QUANTIZED_GROUP * bits // 8)):
        field.reject(f"needs a tensor that is u8 of [{groups}, {QUANTIZED_GROUP * bits // 8}]")
    if (scales.role, scales.type, scales.shape) != ("parameter", "f32", (groups,)):
        field["scales"].reject(f"must be an f32 parameter of {groups} elements")
    return Storage(bits, shape, scales.name)
