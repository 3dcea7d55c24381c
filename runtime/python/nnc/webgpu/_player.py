"""Plays a variant on a wgpu-py device: buffers, copies and dispatches."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import wgpu  # type: ignore[import-untyped]

from .._errors import INT32_MAX, ArgumentError, OutOfMemoryError, whole
from .._player import check_batch, controls_among
from .._sizes import Sizes, describe_sizes
from .._tensors import Array, Entry, Tensor
from ._adapters import VariantQueue, describe, largest_buffer
from ._kernels import BufferRange, KernelRefusedError, Kernels, Launch, attempt, words_buffer
from ._manifest import WORD_BYTES, Buffer, Call, Loop, Variant, byte_count, round_up
from ._move import Move
from ._pace import Pace

_USAGE = wgpu.BufferUsage.STORAGE | wgpu.BufferUsage.COPY_SRC | wgpu.BufferUsage.COPY_DST
# Bounds the memory that the commands of a long run take.
_RUNS_BETWEEN_WAITS = 1024


class WebGpuPlayer:
    """It never destroys a buffer, since the host's encoder may still use it; wgpu frees one when nothing does."""

    def __init__(
        self, device: wgpu.GPUDevice, variants: VariantQueue, seed: int, workgroups: int | None, sizes: Sizes
    ) -> None:
        self._sizes = sizes
        self.device_info = describe(device.adapter.info)
        self._open_device: wgpu.GPUDevice | None = device
        self._most_workgroups: int = device.limits["max-compute-workgroups-per-dimension"]
        self._workgroups = None if workgroups is None else whole("workgroups", workgroups, 1, self._most_workgroups)
        self._variants = variants
        self._is_refused = False  # Whether the queue has gone on from the variant that is in use.
        self._has_recorded = False
        self._paces: dict[tuple[str, bool], Pace] = {}
        self._loaded: set[tuple[str, bool]] = set()
        self._use(*self._next_variant([]))

        self._memory: dict[Buffer, BufferRange] = {}
        self._shared: set[Tensor] = set()  # The host has their buffers, which therefore stay.
        self._written_rows: dict[Tensor, int] = {}
        self._launches: dict[Call | str, list[Launch]] = {}
        self._batch_source: tuple[int, wgpu.GPUBuffer] = (0, None)
        self._batch = self._max_batch = 1
        self._dataset_rows = 0

        self._write_controls(batch=1, seed=seed, rows=0, shuffle=0)
        self._write_sizes()
        self._run_if_present("init")
        self.write(self._spec.initial)

    @property
    def device(self) -> wgpu.GPUDevice:
        if self._open_device is None:
            raise ArgumentError("the model is closed")
        return self._open_device

    @property
    def room(self) -> int:
        held = {b: b.rows_within(self._memory[b].size) for b in self._batch_buffers & self._kept_buffers()}
        return min((rows for buffer, rows in held.items() if rows < self._limit_of(buffer)), default=INT32_MAX)

    @property
    def host_sets_batch(self) -> bool:
        return self.controls.get("batch") in self._shared

    def resize(self, max_batch: int) -> None:
        self._check_room(self._batch_buffers, max_batch)
        if max_batch > (most := self._spec.largest_batch):
            raise ArgumentError(
                f"a batch of this model on {self.device_info.name} must have from 1 to {most} rows, not {max_batch}"
            )
        self._drop(self._batch_buffers - self._kept_buffers())
        self._max_batch = max_batch

    def set_sizes(self, sizes: Sizes) -> None:
        """Buffers only grow, and those of the host must have room."""
        shapes = {tensor: tensor.shape for tensor in self.tensors}
        own = {b for b in self._spec.buffers if b not in self._dataset_buffers and b in self._memory}
        try:
            self._spec.fill(sizes)
            sized = [e for e in self._spec.entries.values() if any(t.axes for t in (*e.reads, *e.writes))]
            if sized and not any(entry.batch_limit for entry in sized):
                raise OutOfMemoryError(f"not even one row fits on {self.device_info.name} at {describe_sizes(sizes)}")
            short = {buffer for buffer in own if buffer.size(self._rows_of(buffer)) > self._memory[buffer].size}
            for buffer in short & self._kept_buffers():
                raise ArgumentError(
                    f"your buffer for {buffer.name!r} is too small at {describe_sizes(sizes)}; "
                    "release() it, or bind() a larger one"
                )
        except Exception:
            self._spec.fill(self._sizes)
            raise
        finally:
            self._use(self._spec, self._kernels)
        self._sizes = sizes
        self._paces.clear()
        self._drop(short)
        self._written_rows = {
            t: rows for t, rows in self._written_rows.items() if t.role == "dataset" or t.shape == shapes[t]
        }
        self._write_sizes()

    def set_batch(self, rows: int) -> None:
        self._write_controls(batch=rows)
        self._batch = rows

    def set_dataset(self, rows: int, shuffle: bool) -> None:
        for tensor in self.tensors:
            if tensor.role == "dataset" and byte_count(tensor, rows) // tensor.dtype.itemsize > INT32_MAX:
                raise ArgumentError(f"{rows} rows of {tensor.name!r} are more elements than a kernel can address")
        self._check_room(self._dataset_buffers, rows)
        self._drop(self._dataset_buffers - self._kept_buffers())
        self._dataset_rows = rows
        self._write_controls(rows=rows, shuffle=shuffle, cursor=0)

    def is_shared(self, tensor: Tensor) -> bool:
        return tensor in self._shared

    def holds(self, tensor: Tensor, rows: int) -> bool:
        return self._written_rows.get(tensor, 0) >= (rows if tensor.has_rows else 1)

    def bind(self, tensor: Tensor, buffer: wgpu.GPUBuffer, offset: int) -> None:
        spec = self._spec.places[tensor].buffer
        if not buffer.usage & wgpu.BufferUsage.STORAGE:
            raise ArgumentError(f"the buffer for {tensor} lacks the usage STORAGE")
        if offset % (alignment := self.device.limits["min-storage-buffer-offset-alignment"]):
            raise ArgumentError(f"the offset for {tensor} must be a multiple of {alignment}, not {offset}")
        size = min(buffer.size - offset, largest_buffer(self.device))
        if size < (needed := spec.size(self._rows_of(spec))):
            raise ArgumentError(f"{tensor} takes {needed} bytes, but the buffer has {max(size, 0)} from {offset} on")
        self._drop({spec})
        self._memory[spec] = BufferRange(buffer, offset, size)
        self._shared.add(tensor)

    def release(self, tensor: Tensor) -> None:
        self._shared.discard(tensor)
        if tensor.role in ("input", "output", "dataset"):
            self._drop({self._spec.places[tensor].buffer})

    def share(self, tensor: Tensor) -> BufferRange:
        spec = self._spec.places[tensor].buffer
        found = self._locate(tensor, byte_count(tensor, self._rows_of(spec)))
        self._shared.add(tensor)
        return found

    def write(self, arrays: Mapping[Tensor, Array]) -> None:
        copies = {self._spec.trained[t]: array for t, array in arrays.items() if t in self._spec.trained}
        for tensor, array in {**copies, **arrays}.items():
            data = array.reshape(-1).view(np.uint8)
            if padding := -len(data) % WORD_BYTES:
                data = np.pad(data, (0, padding))
            target = self._locate(tensor, len(data), needs="COPY_DST")
            if target.size:
                with attempt(f"write {tensor}"):
                    self.device.queue.write_buffer(target.buffer, target.offset, data)
            self._written_rows[tensor] = len(array) if tensor.has_rows else 1
        # At once, so that the packed copies are right for commands that the host has recorded and not yet submitted.
        if any(tensor.role == "parameter" or tensor in self._spec.trained.values() for tensor in arrays):
            self.load(["prepare"] if "prepare" in self.entries else [])
            self._run_if_present("prepare")

    def read(self, tensor: Tensor, out: Array) -> None:
        source = self._locate(tensor, round_up(out.nbytes, WORD_BYTES), needs="COPY_SRC")
        if source.size:
            with attempt(f"read {tensor}"):
                data = self.device.queue.read_buffer(*source)
            out[...] = np.frombuffer(data, out.dtype, out.size).reshape(out.shape)

    def load(self, names: Sequence[str]) -> None:
        while missing := {(name, self._loop_of(name) is not None) for name in names} - self._loaded:
            try:
                for name, _ in missing:
                    loop = self._loop_of(name)
                    for call in [replace(loop.call, words=(1,))] if loop else self._spec.calls_of(name):
                        self._kernels.load(call)
                self._loaded |= missing
            except KernelRefusedError as refusal:
                if not self._is_refused:
                    self._variants.drop_front(refusal)
                self._is_refused = True
                self._move_to(*self._next_variant(["prepare", *names]), names)

    def run(self, entry: Entry, times: int) -> None:
        """Only runs that had to be cut short are timed, so a fast device pays for that once."""
        if times:
            self._check_run(entry, None)
            self.load([entry.name])
            self._run_loaded(self.entries[entry.name], times)
            if entry.name == "init":
                self.write(self._spec.initial)

    def record(self, encoder: wgpu.GPUCommandEncoder, entry: Entry, times: int, batch: int | None) -> None:
        """All that can fail comes first, so that an error leaves the encoder as it was."""
        if entry.name == "init" and self._spec.initial:
            raise ArgumentError("this model's 'init' copies imported weights from the host, so it cannot be recorded")
        self._check_run(entry, batch)
        self.load([entry.name])
        self._encode(encoder, entry, list(self._plan(entry, times)), batch)
        self._has_recorded = True

    def wait(self) -> None:
        with attempt("wait for the device"):
            self.device.queue.on_submitted_work_done_sync()

    def close(self) -> None:
        self._drop(self._spec.buffers)
        self._shared.clear()
        self._kernels.clear()
        self._open_device = None

    def _next_variant(self, names: Sequence[str]) -> tuple[Variant, Kernels]:
        """The first of the queue whose kernels the driver takes: those of `init`, and of these entries."""
        while True:
            variant = self._variants.read_front()
            if self._sizes:
                variant.fill(self._sizes)
            kernels = Kernels(self.device, variant.uses_f16)
            try:
                for name in ("init", *(name for name in names if name not in variant.loops)):
                    for call in variant.calls_of(name):
                        kernels.load(call)
                return variant, kernels
            except KernelRefusedError as refusal:
                self._variants.drop_front(refusal)

    def _use(self, variant: Variant, kernels: Kernels) -> None:
        self.variant, self.precision = variant.name, variant.precision
        self.shortfall = self._variants.shortfall(variant)
        self.tensors: Sequence[Tensor] = variant.tensors
        self.controls: Mapping[str, Tensor] = controls_among(variant.tensors)
        self.entries = variant.entries
        self._spec, self._kernels = variant, kernels
        self._dataset_buffers, self._batch_buffers = variant.dataset_buffers, variant.batch_buffers

    def _move_to(self, variant: Variant, kernels: Kernels, names: Sequence[str]) -> None:
        """Buffers that both variants lay out alike stay as they are. Other tensors are copied."""
        move = Move(self._spec, variant, self._memory, self._max_batch, self._dataset_rows)
        move.check(self._shared, self._has_recorded, dict.fromkeys(names, self._batch))
        before = dict(vars(self))
        try:
            if "prepare" in self.entries:
                variant.keep_prepare()
            self._use(variant, kernels)
            self._memory, self._launches, self._paces, self._loaded = {}, {}, {}, set()
            self._written_rows = {t: rows for t, rows in self._written_rows.items() if t in variant.places}
            self._run_if_present("init")  # For what only this variant has.
            self._memory.update(move.kept)
            self._launches.clear()
            with attempt(f"move to variant {variant.name!r}"):
                encoder = self.device.create_command_encoder()
                for tensor, source in move.copied.items():
                    encoder.copy_buffer_to_buffer(source.buffer, source.offset, *self._locate(tensor, source.size))
                self.device.queue.submit([encoder.finish()])
            self._run_if_present("prepare")
        except BaseException:
            vars(self).update(before)
            raise
        self._is_refused = False

    def _run_if_present(self, name: str) -> None:
        """Its kernels must be loaded."""
        if name in self.entries:
            self._run_loaded(self.entries[name], 1)

    def _run_loaded(self, entry: Entry, times: int) -> None:
        key = (entry.name, self._loop_of(entry.name) is not None)
        if key not in self._paces:
            self._paces[key] = Pace([dispatch.guess for dispatch in self._spec.dispatches[entry.name]], key[1])
        pace, rows = self._paces[key], self._max_batch if self.host_sets_batch else self._batch
        while times:
            wanted = min(times, _RUNS_BETWEEN_WAITS)
            in_time = pace.runs_in_time(wanted, rows)
            runs = max(in_time, 1)
            launches = list(self._plan(entry, runs))
            if in_time == wanted:
                self._submit(entry, launches)
                if times > runs:
                    self.wait()
            else:
                self.wait()
                timed_rows, start = self._rows_of_next_runs(entry, runs), time.perf_counter()
                for part in [slice(None)] if in_time else pace.parts(rows):
                    self._submit(entry, launches[part])
                self.wait()
                pace.learn((time.perf_counter() - start) / runs, timed_rows)
            times -= runs

    def _rows_of_next_runs(self, entry: Entry, runs: int) -> int:
        """Their mean, which is less where an epoch ends or the host's shader sets the batch."""
        batch = self._read_control("batch") if self.host_sets_batch else self._batch
        if not any(tensor.role == "dataset" for tensor in entry.reads):
            return batch
        total, cursor = 0, self._read_control("cursor")
        for _ in range(runs):
            taken = min(batch, self._dataset_rows - cursor)
            total, cursor = total + taken, (cursor + taken) % max(self._dataset_rows, 1)
        return total // runs

    def _submit(self, entry: Entry, launches: Sequence[Launch]) -> None:
        with attempt(f"run {entry.name!r}"):
            encoder = self.device.create_command_encoder()
            self._encode(encoder, entry, launches, None)
            self.device.queue.submit([encoder.finish()])

    def _check_run(self, entry: Entry, batch: int | None) -> None:
        if batch or not self.host_sets_batch:
            check_batch(entry, batch or self._batch, self.device_info)
        self._check_inputs(entry, min(batch or self._batch, entry.batch_limit))

    def _encode(
        self, encoder: wgpu.GPUCommandEncoder, entry: Entry, launches: Sequence[Launch], batch: int | None
    ) -> None:
        word = self.controls.get("batch")
        if word in entry.reads and (batch or not self.host_sets_batch):
            # A write to the queue would apply to all of the encoder's commands alike.
            target = self._locate(word, WORD_BYTES)
            encoder.copy_buffer_to_buffer(self._source_of(batch or self._batch), 0, *target)
        compute = encoder.begin_compute_pass(label=entry.name)
        for launch in launches:
            compute.set_pipeline(launch.pipeline)
            compute.set_bind_group(0, launch.group)
            compute.dispatch_workgroups(launch.workgroups)
        compute.end()

    def _read_control(self, name: str) -> int:
        word = np.zeros((), "<u4")
        if name in self.controls:
            self.read(self.controls[name], word)
        return int(word)

    def _loop_of(self, name: str) -> Loop | None:
        """A loop cannot take the empty batch that the host's shader may ask for."""
        loop = self._spec.loops.get(name)
        fits = loop and self._max_batch <= loop.max_batch and not self._workgroups and not self.host_sets_batch
        return loop if fits else None

    def _write_controls(self, **words: int) -> None:
        self.write({self.controls[name]: np.array(n, "<u4") for name, n in words.items() if name in self.controls})

    def _write_sizes(self) -> None:
        self._write_controls(**{f"size.{name}": value for name, value in self._sizes.items()})

    def _source_of(self, batch: int) -> wgpu.GPUBuffer:
        if self._batch_source[0] != batch:
            self._batch_source = (batch, words_buffer(self.device, [batch], wgpu.BufferUsage.COPY_SRC))
        return self._batch_source[1]

    def _check_inputs(self, entry: Entry, batch: int) -> None:
        for tensor in entry.reads:
            if tensor.role in ("input", "dataset") and tensor not in self._shared:
                rows = self._dataset_rows if tensor.role == "dataset" else batch if tensor.has_rows else 1
                if self._written_rows.get(tensor, 0) < max(rows, 1):
                    raise ArgumentError(f"{entry.name!r} reads {tensor}, which has not been written in full")

    def _plan(self, entry: Entry, times: int) -> Iterator[Launch]:
        """Grids, and the use of a loop, go by the largest batch, so that the bits are those of the C runtime."""
        if loop := self._loop_of(entry.name):
            for first in range(0, times, loop.max_runs):
                call = replace(loop.call, words=(min(times - first, loop.max_runs),))
                yield from self._cached(call, [(call, 1)])
            return
        grids = (
            (dispatch.call, self._workgroups or dispatch.workgroups(self._max_batch, self.device_info.units))
            for dispatch in self._spec.dispatches[entry.name]
        )
        yield from self._cached(entry.name, grids) * times

    def _cached(self, key: Call | str, grids: Iterable[tuple[Call, int]]) -> list[Launch]:
        if key not in self._launches:
            self._launches[key] = [
                self._kernels.launch(call, [self._binding(b) for b in call.buffers], min(count, self._most_workgroups))
                for call, count in grids
            ]
        return self._launches[key]

    def _rows_of(self, buffer: Buffer) -> int:
        return self._dataset_rows if buffer in self._dataset_buffers else min(self._max_batch, self._limit_of(buffer))

    def _limit_of(self, buffer: Buffer) -> int:
        return self._spec.row_limits.get(buffer, INT32_MAX)

    def _binding(self, buffer: Buffer) -> BufferRange:
        size = buffer.size(self._rows_of(buffer))
        if buffer not in self._memory:
            action = f"allocate {size} bytes for {buffer.name!r}"
            if size > (most := largest_buffer(self.device)):
                raise OutOfMemoryError(f"cannot {action}: a buffer on {self.device_info.name} holds at most {most}")
            with attempt(action):
                made = self.device.create_buffer(label=buffer.name, size=size, usage=_USAGE)
            self._memory[buffer] = BufferRange(made, 0, size)
        return self._memory[buffer]._replace(size=size)

    def _locate(self, tensor: Tensor, size: int, needs: str = "STORAGE") -> BufferRange:
        place = self._spec.places[tensor]
        buffer, start, room = self._binding(place.buffer)
        if place.offset + size > room:
            raise ArgumentError(f"the entries that use {tensor} take at most {self._rows_of(place.buffer)} rows")
        if not buffer.usage & getattr(wgpu.BufferUsage, needs):
            raise ArgumentError(f"the buffer that is bound to {tensor} lacks the usage {needs}")
        return BufferRange(buffer, start + place.offset, size)

    def _kept_buffers(self) -> set[Buffer]:
        return {self._spec.places[tensor].buffer for tensor in self._shared}

    def _check_room(self, buffers: set[Buffer], rows: int) -> None:
        for buffer in buffers & self._kept_buffers():
            if buffer.size(min(rows, self._limit_of(buffer))) > (size := self._memory[buffer].size):
                raise ArgumentError(
                    f"your buffer for {buffer.name!r} holds {buffer.rows_within(size)} rows, not {rows}; "
                    "release() it, or bind() a larger one"
                )

    def _drop(self, buffers: Iterable[Buffer]) -> None:
        self._launches.clear()
        for buffer in buffers:
            self._memory.pop(buffer, None)
        places = self._spec.places
        self._written_rows = {t: rows for t, rows in self._written_rows.items() if places[t].buffer in self._memory}
