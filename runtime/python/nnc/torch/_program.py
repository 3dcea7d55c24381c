"""A bundle's kernels on one of PyTorch's devices. All memory is PyTorch's, so a run is a pure function."""

from __future__ import annotations

import ctypes
import functools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch

from .._bundle import Bundle
from .._errors import ArgumentError
from .._library import Handle, LaunchDesc, decode, library
from .._native import Device, as_c_sizes, open_bundle
from .._sizes import sizes_told_by
from .._tensors import shape_text
from ._layout import WEIGHT_ROLES, Layout, Slot, Use, with_role

Tensors = Mapping[str, torch.Tensor]
Shapes = tuple[tuple[str, tuple[int, ...]], ...]
_ALIGNMENT = 16


@functools.cache
def _open_device(device: torch.device) -> Device:
    return Device(device.type, device.index if device.type == "cuda" else None)


class Program:
    def __init__(self, bundle: Bundle, device: torch.device) -> None:
        self.bundle, self.device = bundle, device
        with _open_device(device)._handle.borrow() as opened, open_bundle(bundle).borrow() as files:
            self._launcher = Handle("launcher", library().nnc_launcher_create, opened, files)
        with self._launcher.borrow() as launcher:
            self._pointer = launcher
            self._variant = decode(library().nnc_launcher_variant(launcher))
        self._layout_at = functools.lru_cache(64)(lambda *sizes: Layout(bundle, self._variant, dict(sizes)))
        self.layout = self._layout_at(*bundle._formulas.tuned.items())
        self.plan = functools.lru_cache(1024)(self.make_plan)

        # The state has what `prepare` makes of the weights, the control scalars, and any long constants.
        self.state_offsets, self.state_bytes = _pack(self.layout, self.layout.buffers_of("cache", "control"), 1)
        renewed = self.layout.uses.get("prepare", Use()).writes
        self._constants = None
        if any(slot not in renewed for slot in with_role(self.layout.slots, "cache")):
            buffers = self.initialize(seed=0)
            self._constants = torch.cat([buffers[index] for index in self.state_offsets])
            if device.type == "cuda":
                torch.cuda.current_stream(device).synchronize()  # Other streams will read them.

    def initialize(self, seed: int) -> dict[int, torch.Tensor]:
        """The buffers that `init` fills."""
        layout = self.layout
        wanted = layout.uses.get("init", Use()).buffers | {*layout.buffers_of(*WEIGHT_ROLES), *self.state_offsets}
        buffers = {i: torch.zeros(layout.bytes_of(i, 1), dtype=torch.uint8, device=self.device) for i in wanted}
        for slot in with_role(layout.slots, "control"):
            slot.view_of(buffers[slot.buffer]).fill_(seed if slot.tensor.name == "seed" else 0)
        if "init" in layout.uses:
            self.launch([b"init"], 1, as_c_sizes({}), {index: buffer.data_ptr() for index, buffer in buffers.items()})
        for slot in layout.slots:
            if slot.initial is not None:
                values = bytearray(self.bundle._initial[slot.initial : slot.initial + slot.bytes])
                buffers[slot.buffer][slot.offset : slot.offset + slot.bytes] = torch.frombuffer(
                    values, dtype=torch.uint8
                )
        return buffers

    def make_plan(self, entry: str, shapes: Shapes) -> Plan:
        """For inputs of these shapes. Under torch.compile, the batch may be symbolic."""
        given = dict(shapes)
        tensors = {
            s.tensor: given[s.tensor.name] for s in with_role(self.layout.slots, "input") if s.tensor.name in given
        }
        formulas = self.bundle._formulas
        sizes = formulas.change(formulas.tuned, {name: int(size) for name, size in sizes_told_by(tensors).items()})
        layout = self._layout_at(*sizes.items())
        rows = next((shape[0] for tensor, shape in tensors.items() if tensor.has_rows and shape), 1)
        for tensor in (slot.tensor for slot in with_role(layout.slots, "input") if slot.tensor.name in given):
            if tuple(shape := given[tensor.name]) != (wanted := tensor.shape_with(rows)):
                raise ArgumentError(f"{tensor} has the shape {shape_text(wanted)}, not {shape_text(shape)}")
        return Plan(self, layout, entry, rows, sizes)

    def new_state(self) -> torch.Tensor:
        if self._constants is not None:
            return self._constants.clone()
        return torch.empty(self.state_bytes, dtype=torch.uint8, device=self.device)

    def launch(self, entries: Sequence[bytes], rows: int, sizes: Any, addresses: Mapping[int, int]) -> None:
        count = self.layout.buffer_count
        listed = (ctypes.c_uint64 * count)()
        for index, address in addresses.items():
            listed[index] = address
        stream = torch.cuda.current_stream(self.device).cuda_stream if self.device.type == "cuda" else None
        for entry in entries:
            desc = LaunchDesc(ctypes.sizeof(LaunchDesc), entry, rows, sizes, len(sizes), listed, count, stream)
            library().nnc_launcher_run(self._pointer, desc)


class Plan:
    """All that a run of an entry needs to know and that depends only on the shapes of its inputs."""

    def __init__(self, program: Program, layout: Layout, entry: str, rows: int, sizes: Mapping[str, int]) -> None:
        self._program, self._layout, self._rows, self._sizes = program, layout, rows, as_c_sizes(sizes)
        own, prepare = layout.uses[entry], layout.uses.get("prepare", Use())
        self._entries = [b"prepare"] * ("prepare" in layout.uses) + [entry.encode()]
        self._inputs = with_role(own.reads, "input")
        self._weights: dict[int, list[Slot]] = {}
        for slot in with_role(dict.fromkeys((*own.reads, *prepare.reads)), *WEIGHT_ROLES):
            self._weights.setdefault(slot.buffer, []).append(slot)
        values = {"batch": rows, **{f"size.{name}": size for name, size in sizes.items()}}
        # A backward pass goes on with the state of its forward pass.
        read = {slot for name, use in layout.uses.items() if name != "init" for slot in use.reads}
        self._words = [
            ((program.state_offsets[slot.buffer] + slot.offset) // 4, slot.tensor.name, values.get(slot.tensor.name, 0))
            for slot in with_role(read, "control")
        ]
        self._scratch = sorted((own.buffers | prepare.buffers) - {slot.buffer for slot in layout.slots})
        self._outputs = with_role(own.writes, "output")
        self._gradients = with_role(own.writes, "gradient")
        self._arenas = sorted({slot.buffer for slot in self._gradients})

    def allocate(self, make: Callable[..., torch.Tensor]) -> list[torch.Tensor]:
        """Each output, and then the buffers that the parameters' gradients share."""
        device = self._program.device
        outputs = [make(slot.tensor.shape_with(self._rows), dtype=slot.dtype, device=device) for slot in self._outputs]
        sizes = (self._layout.bytes_of(index, 1) // 4 for index in self._arenas)
        return outputs + [make((size,), dtype=torch.float32, device=device) for size in sizes]

    def name_results(self, results: Sequence[torch.Tensor]) -> dict[str, torch.Tensor]:
        named = {slot.tensor.name: result for slot, result in zip(self._outputs, results)}
        arenas = dict(zip(self._arenas, results[len(self._outputs) :]))
        for slot, (shape, strides) in zip(self._gradients, self._gradient_views):
            named[slot.tensor.name] = arenas[slot.buffer].as_strided(shape, strides, slot.offset // 4)
        return named

    @functools.cached_property
    def _gradient_views(self) -> list[tuple[tuple[int, ...], list[int]]]:
        shapes = (slot.tensor.shape_with(1) for slot in self._gradients)
        return [(shape, [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]) for shape in shapes]

    @functools.cached_property
    def _scratch_layout(self) -> tuple[dict[int, int], int]:
        return _pack(self._layout, self._scratch, self._rows)

    def run(
        self, given: Tensors, seed: torch.Tensor | None, state: torch.Tensor | None
    ) -> tuple[list[torch.Tensor], torch.Tensor]:
        """Gives the results and the state. With the `state` of a run on the same weights, it skips `prepare`."""
        program, device = self._program, self._program.device
        entries = self._entries if state is None else self._entries[-1:]
        if state is None:
            state = program.new_state()
            words = state.view(torch.int32)
            for position, name, value in self._words:
                words[position].fill_(seed if name == "seed" and seed is not None else value)
        if self._rows == 0:
            return self.allocate(torch.zeros), state

        scratch_offsets, scratch_bytes = self._scratch_layout
        scratch = torch.empty(scratch_bytes, dtype=torch.uint8, device=device)
        addresses = {index: scratch.data_ptr() + offset for index, offset in scratch_offsets.items()}
        addresses.update((index, state.data_ptr() + offset) for index, offset in program.state_offsets.items())
        copies = []  # Freed only once their readers are queued.
        for slot in self._inputs:
            copies.append(self._as_input(slot, given.get(slot.tensor.name)))
            addresses[slot.buffer] = copies[-1].data_ptr()
        for index, slots in self._weights.items():
            if (address := find_buffer(slots, given)) is None:
                copies.append(gather(slots, given, self._layout.bytes_of(index, 1), device))
            addresses[index] = address or copies[-1].data_ptr()
        results = self.allocate(_empty_in_whole_words)
        buffers = [*(slot.buffer for slot in self._outputs), *self._arenas]
        addresses.update(zip(buffers, map(torch.Tensor.data_ptr, results)))
        program.launch(entries, self._rows, self._sizes, addresses)
        return results, state

    def _as_input(self, slot: Slot, value: torch.Tensor | None) -> torch.Tensor:
        """The cotangent of a result that the loss ignores is not given."""
        if value is None:
            return torch.zeros(slot.tensor.shape_with(self._rows), dtype=slot.dtype, device=self._program.device)
        if (
            value.dtype == slot.dtype
            and value.is_contiguous()
            and value.data_ptr() % _ALIGNMENT == 0
            and not value.is_neg()
        ):
            return value
        if value.is_complex() or (value.is_floating_point() and not slot.dtype.is_floating_point):
            raise ArgumentError(f"{slot.tensor} is {slot.tensor.type}, so it cannot take {value.dtype}")
        return torch.empty(value.shape, dtype=slot.dtype, device=value.device).copy_(value)


def find_buffer(slots: Sequence[Slot], given: Tensors) -> int | None:
    """The address of the buffer in which the tensors lie as the slots say, if they do."""
    start = given[slots[0].tensor.name].data_ptr() - slots[0].offset
    for slot in slots:
        value = given[slot.tensor.name]
        is_in_place = value.data_ptr() == start + slot.offset and value.shape == slot.tensor.shape
        if not (is_in_place and value.dtype == slot.dtype and value.is_contiguous()):
            return None
    return int(start) if start % _ALIGNMENT == 0 else None


def gather(slots: Sequence[Slot], given: Tensors, size: int, device: torch.device) -> torch.Tensor:
    """A new buffer with copies of the tensors."""
    buffer = torch.zeros(size, dtype=torch.uint8, device=device)
    for slot in slots:
        if (shape := given[slot.tensor.name].shape) != slot.tensor.shape:
            raise ArgumentError(f"{slot.tensor} has the shape {shape_text(slot.tensor.shape)}, not {shape_text(shape)}")
        slot.view_of(buffer).copy_(given[slot.tensor.name].detach())
    return buffer


def _pack(layout: Layout, buffers: Sequence[int], rows: int) -> tuple[dict[int, int], int]:
    """Their offsets in one allocation, and its size."""
    offsets, end = {}, 0
    for index in buffers:
        offsets[index], end = end, end + layout.bytes_of(index, rows)
    return offsets, end


def _empty_in_whole_words(shape: Sequence[int], dtype: torch.dtype, device: torch.device) -> torch.Tensor:
    """A kernel may write a buffer up to the next multiple of 16 bytes."""
    count = math.prod(shape)
    if padding := -count % (_ALIGNMENT // dtype.itemsize):
        return torch.empty(count + padding, dtype=dtype, device=device).resize_(shape)
    return torch.empty(shape, dtype=dtype, device=device)
