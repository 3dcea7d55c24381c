"""Tensors by name, the batch, and runs of entries, over either player."""

from __future__ import annotations

import functools
import os
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike

from ._bundle import Bundle
from ._checks import Checks, answers
from ._errors import ArgumentError, DivergedError, OutOfMemoryError, listed, warn, whole
from ._player import DeviceInfo, Player, check_batch
from ._sizes import Sizes, sizes_told_by
from ._tensors import Array, Entry, Role, Tensor, as_numbers, conform, shape_text, widen_bf16

Inputs = Mapping[str, ArrayLike]
Self = TypeVar("Self", bound="Session")

Method = TypeVar("Method", bound=Callable[..., Any])

MOST_SKIPPED_IN_A_ROW = 100
# The device memory that a chunk of rows may take.
_CHUNK_BYTES = 256 << 20


def locked(method: Method) -> Method:
    """Keeps other threads off the model for the whole call."""

    @functools.wraps(method)
    def wrapper(self: Session, /, *arguments: object, **named: object) -> object:
        if os.getpid() != self._process:  # The lock may be held by a thread that is not there.
            raise ArgumentError("the model belongs to the process that this one was forked from")
        with self.lock:
            return method(self, *arguments, **named)

    return cast(Method, wrapper)


class Session:
    """The lower half of `BaseModel`. Each call holds `lock`; hold it too, to keep several calls together."""

    def __init__(self, bundle: Bundle, player: Player, max_batch: int, sizes: Sizes, untrained: bool) -> None:
        self.bundle = bundle
        self.lock = threading.RLock()
        self._process = os.getpid()
        self._player = player
        self._checks = Checks(bundle, player, untrained)
        self._by_name = {(tensor.role, tensor.name): tensor for tensor in player.tensors}
        self._batch = self._max_batch = 0
        self._sizes = dict(sizes)
        self._dataset_rows = 0
        self._known_gradients: set[Tensor] = set()
        self.resize(max_batch)

    def close(self) -> None:
        """Frees the model's memory now, and not when it is collected."""
        if os.getpid() == self._process:
            with self.lock:
                self._player.close()

    def __enter__(self: Self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<nnc model {self.bundle.name!r} on {self.device_info.api}: {self.device_info.name}>"

    @property
    def device_info(self) -> DeviceInfo:
        return self._player.device_info

    @property
    def variant(self) -> str:
        return self._player.variant

    @property
    def precision(self) -> str:
        """That of the variant's products, which may be wider than the model asks."""
        return self._player.precision

    @property
    def shortfall(self) -> str:
        """What the device misses by running this variant, and why; empty if the variant is meant for it."""
        return self._player.shortfall

    @property
    def tensors(self) -> Sequence[Tensor]:
        return self._player.tensors

    @property
    def entries(self) -> Mapping[str, Entry]:
        return MappingProxyType({name: e for name, e in self._player.entries.items() if not name.startswith("nnc/")})

    @property
    def batch(self) -> int:
        """The rows that `read` and `run` work on. Setting more than `max_batch` resizes the model."""
        return self._batch

    @batch.setter
    @locked
    def batch(self, rows: int) -> None:
        rows = whole("the batch", rows, 1)
        if rows > self._max_batch:
            self.resize(rows)
        self._player.set_batch(rows)
        self._batch = rows

    @property
    def max_batch(self) -> int:
        """The rows that there is room for. It sets the order of sums over the batch, and so their last bits."""
        return self._max_batch

    @locked
    def resize(self, max_batch: int) -> None:
        """Sets `max_batch` and `batch`. If the first changes, inputs and outputs with rows lose their contents."""
        max_batch = whole("the batch", max_batch, 1)
        if max_batch != self._max_batch:
            # If this is interrupted, the next use resizes again.
            before, self._max_batch = self._max_batch, 0
            try:
                self._player.resize(max_batch)
            except ArgumentError:
                self._max_batch = before
                raise
            self._max_batch = max_batch
            self._checks.note_loss_of(t for t in self.tensors if t.has_rows and not self._player.is_shared(t))
        self.batch = max_batch

    @property
    def sizes(self) -> Sizes:
        """The run-time sizes. Arrays that are given to the model set those that they show."""
        return MappingProxyType(self._sizes)

    @locked
    def set_sizes(self, sizes: Sizes | None = None, /, **named: int) -> None:
        """Changes these, and leaves the others. Inputs and outputs whose shapes change lose their contents."""
        changed = self.bundle._formulas.change(self._sizes, {**(sizes or {}), **named})
        if changed == self._sizes:
            return
        shapes = {tensor: tensor.shape for tensor in self.tensors if tensor.axes}
        self._player.set_sizes(changed)
        self._sizes = changed
        self._by_name = {(tensor.role, tensor.name): tensor for tensor in self.tensors}
        self._checks.note_loss_of(t for t in self.tensors if t.axes and t.shape != shapes[t])

    def tensor(self, name: str, role: Role | None = None) -> Tensor:
        """`role` is needed for a data set, and where two tensors have one name."""
        among = [t for t in self.tensors if (t.role == role if role else t.role != "dataset")]
        found = [tensor for tensor in among if tensor.name == name]
        if not found:
            names = listed(tensor.name for tensor in among if role or tensor.role in ("input", "output", "parameter"))
            raise ArgumentError(f"the model has no {role or 'tensor'} {name!r}; it has {names}")
        if len(found) > 1:
            raise ArgumentError(f"give a role for {name!r}: one of {listed(tensor.role for tensor in found)}")
        return found[0]

    @locked
    def read(self, name: str, role: Role | None = None) -> Array:
        """A copy of any tensor, after all earlier runs. bf16 comes as f32."""
        tensor = self.tensor(name, role)
        array = self._read(tensor)
        self._checks.check_steps()
        self._checks.check_output(tensor, array)
        return array

    @locked
    def write(self, name: str, value: ArrayLike, role: Role | None = None) -> None:
        """Sets one tensor. An input's rows become the batch."""
        tensor = self.tensor(name, role)
        has_own_call = tensor.role == "control" and (name in ("batch", "rows", "shuffle") or name.startswith("size."))
        if has_own_call or tensor.role in ("output", "cache", "dataset"):
            raise ArgumentError(f"{tensor} cannot be written by name")
        self._take_sizes([tensor], {name: value})
        array = conform(value, tensor)
        if (tensor.role, name) == ("control", "cursor") and not 0 <= array < max(self._dataset_rows, 1):
            raise ArgumentError(f"{tensor} must be 0 or a row of the data set, not {array}")
        if tensor.has_rows:
            self.batch = len(array)
        self._write({tensor: array})
        self._checks.scan(tensor, array)

    @locked
    def run(self, entry: str, times: int = 1) -> None:
        """Starts runs of an entry on the inputs that were last written, and may return before they end."""
        found, times = self._entry(entry), whole("times", times, 0)
        self._check_run(found, self._batch)
        self._run(found, times)

    @locked
    def wait(self) -> None:
        self._player.wait()
        self._checks.check_steps()

    def _call(
        self, entry: Entry, arrays: Mapping[Tensor, Array], rows: int, chunk: int | None = None
    ) -> dict[str, Array]:
        """With `chunk`, it takes at most so many rows at a time where it can, and the model keeps its size."""
        tensors = _results_of(entry)
        if len({tensor.name for tensor in tensors}) != len(tensors):
            raise ArgumentError(f"two results of {entry.name!r} have one name; use run() and read()")
        entry = self._entry(entry.name)  # Its limits follow the sizes.
        self._checks.check_weights(entry)
        self._checks.check_data(entry, arrays)
        check_batch(entry, 1, self.device_info)

        can_split = self._can_split(entry)
        size = min(rows, chunk or max(self._chunk_rows(entry), self._max_batch), entry.batch_limit)
        size = min(size, self._player.room) if can_split else rows
        if size > entry.batch_limit and answers(entry) and not entry.chunk_passes:
            raise ArgumentError(
                f"{entry.name!r} takes at most {entry.batch_limit} rows, not {rows}, and this bundle cannot run it in "
                "chunks; compile the model again, or give it fewer"
            )
        check_batch(entry, size, self.device_info)
        while True:
            before = self._max_batch
            try:
                whole_batch = size == rows and chunk is None
                results = (
                    self._run_batch(entry, arrays, rows) if whole_batch else self._run_chunks(entry, arrays, rows, size)
                )
                break
            except OutOfMemoryError:
                self.resize(before or 1)  # Or smaller batches would fail too.
                if size == 1 or not can_split:
                    raise
                size = (size + 1) // 2
        self._checks.check_results(entry, results, arrays.values())
        return {tensor.name: array for tensor, array in results.items()}

    def _can_split(self, entry: Entry) -> bool:
        """Not if the host's buffers hold all the rows."""
        shares_rows = any(t.has_rows and self._player.is_shared(t) for t in (*entry.reads, *entry.writes))
        return entry.chunk_passes > 0 and answers(entry) and not shares_rows

    def _chunk_rows(self, entry: Entry) -> int:
        return max(min(_CHUNK_BYTES // max(entry.bytes_per_row, 1), entry.chunk_limit), 1)

    def _run_batch(self, entry: Entry, arrays: Mapping[Tensor, Array], rows: int) -> dict[Tensor, Array]:
        self.batch = rows
        self._write(arrays)
        self._run(entry, 1)
        if self._by_name.get(("control", "skipped_in_a_row")) in entry.writes:
            self._checks.check_steps()
            if self._check_skipped() == 1:
                warn("a step was skipped, because its gradient was not finite")
        return {tensor: self._read(tensor) for tensor in _results_of(entry)}

    def _run_chunks(self, entry: Entry, arrays: Mapping[Tensor, Array], rows: int, size: int) -> dict[Tensor, Array]:
        """Leaves the model's size as it was, since training would be slower with room for so many rows."""
        max_batch, batch = self._max_batch or 1, self._batch
        words = [t.name for t in entry.reads if t.role == "control" and t.name.startswith("chunk_") and size < rows]
        passes = entry.chunk_passes if size < rows else 1
        results: dict[Tensor, Array] = {}
        try:
            self.resize(size)
            self._write({tensor: array for tensor, array in arrays.items() if not tensor.has_rows})
            for turn in range(passes):
                for first in range(0, rows, size):
                    part = slice(first, min(first + size, rows))
                    self.batch = part.stop - first
                    self._write({tensor: array[part] for tensor, array in arrays.items() if tensor.has_rows})
                    for word in words:
                        self._checks.set_control(
                            word, {"chunk_pass": turn, "chunk_first": first, "chunk_total": rows}[word]
                        )
                    self._run(entry, 1)
                    for tensor in _results_of(entry):
                        if turn == passes - 1 and tensor.has_rows:
                            values = self._read(tensor)
                            if tensor not in results:
                                results[tensor] = np.empty(tensor.shape_with(rows), values.dtype)
                            results[tensor][part] = values
            return {t: results[t] if t.has_rows else self._read(t) for t in _results_of(entry)}
        finally:
            for word in words:  # The entry clears them, unless this was interrupted before it ran.
                self._checks.set_control(word, 0)
            self.resize(max_batch)
            self.batch = batch

    def _check_run(self, entry: Entry, rows: int | None) -> None:
        """For a run on what was written before. `rows` is None where the device sets the batch."""
        self._checks.check_weights(entry)
        self._checks.check_written_data(entry, rows or self._batch)
        if entry.name == "backward":
            self._checks.check_forward(self._checks.forward, rows or 0)

    def _run(self, entry: Entry, times: int) -> None:
        check_batch(entry, self._batch, self.device_info)
        if times:
            self._checks.check_rate_ahead(entry)
        self._player.run(entry, times)
        if times:
            self._note_run(entry, self._batch)

    def _note_run(self, entry: Entry, rows: int | None) -> None:
        self._checks.note_run(entry, rows)
        self._note_written(entry.writes)

    def _entry(self, name: str) -> Entry:
        if name not in self._player.entries or name.startswith("nnc/"):
            raise ArgumentError(f"the bundle has no entry {name!r}; it has {listed(self.entries)}")
        return self._player.entries[name]

    def _inputs_of(self, entry: Entry) -> list[Tensor]:
        return [
            tensor
            for tensor in entry.reads
            if tensor.role in ("input", "dataset") or (tensor.role == "gradient" and tensor not in entry.writes)
        ]

    def _gather(self, entry: Entry, given: Inputs, rows: int | None = None) -> tuple[dict[Tensor, Array], int | None]:
        """Converts and checks what the entry reads, and changes only the sizes. Also gives the rows, if any."""
        wanted = self._inputs_of(entry)
        roles: list[Role] = ["input", "dataset"]
        if any(tensor.role == "gradient" for tensor in wanted):
            roles += ["gradient", "output"]  # What `grad` returns can be passed on whole.
        for name, value in given.items():
            # An ONNX file's inputs that have no elements are no tensors here.
            if not any((role, name) in self._by_name for role in roles) and 0 not in getattr(value, "shape", ()):
                names = listed(tensor.name for tensor in wanted)
                raise ArgumentError(f"the model has no input {name!r}; {entry.name!r} reads {names}")

        self._take_sizes((t for t in self.tensors if t in wanted or t.role == "input"), given)
        arrays = {}
        for tensor in wanted:
            if tensor.name in given:
                arrays[tensor] = conform(given[tensor.name], tensor)
            elif tensor not in self._known_gradients and not self._player.is_shared(tensor):
                raise ArgumentError(
                    f"{entry.name!r} needs {tensor.name!r}, of shape {shape_text(tensor.axes or tensor.shape)}"
                )

        counts = {tensor.name: len(array) for tensor, array in arrays.items() if tensor.has_rows}
        if not counts:  # An entry such as `normal_like(x)` uses only the shape of its input.
            unread = (t for t in self.tensors if t.role == "input" and t.has_rows and t.name in given)
            counts = {tensor.name: len(conform(given[tensor.name], tensor)) for tensor in unread}
        if rows is not None:
            counts["batch"] = whole("the batch", rows, 1)
        if len(set(counts.values())) > 1:
            raise ArgumentError("the rows differ: " + ", ".join(f"{name!r} has {n}" for name, n in counts.items()))
        return arrays, next(iter(counts.values()), None)

    def _take_sizes(self, tensors: Iterable[Tensor], given: Inputs) -> None:
        if self._sizes:
            shapes = {t: as_numbers(given[t.name], t).shape for t in tensors if t.axes and t.name in given}
            self.set_sizes(sizes_told_by(shapes))

    def _write(self, arrays: Mapping[Tensor, Array]) -> None:
        self._checks.note_writes(arrays)
        self._player.write(arrays)
        self._note_written(arrays)

    def _note_written(self, tensors: Iterable[Tensor]) -> None:
        self._known_gradients.update(tensor for tensor in tensors if tensor.role == "gradient")

    def _read(self, tensor: Tensor) -> Array:
        if tensor.role == "dataset" and not self._dataset_rows:
            raise ArgumentError("the model has no data set")
        array = np.empty(
            tensor.shape_with(self._dataset_rows if tensor.role == "dataset" else self._batch), tensor.dtype
        )
        self._player.read(tensor, array)
        return widen_bf16(array) if tensor.type == "bf16" else array

    def _check_skipped(self) -> int:
        """How many of the latest steps were skipped."""
        in_a_row = self._checks.control("skipped_in_a_row")
        if in_a_row >= MOST_SKIPPED_IN_A_ROW:
            raise DivergedError(
                f"stopped at step {self._checks.control('step')}: the gradient was not finite in the last "
                f"{in_a_row} steps; lower the learning rate, or scale the data"
            )
        return in_a_row


def _results_of(entry: Entry) -> list[Tensor]:
    return [tensor for tensor in entry.writes if tensor.role in ("output", "gradient")]


def merge(inputs: Inputs | None, named: Inputs) -> dict[str, ArrayLike]:
    if inputs is not None and not hasattr(inputs, "keys"):
        raise ArgumentError(f"arrays are given by name, as in {{'x': array}}, not as a bare {type(inputs).__name__}")
    given = {} if inputs is None else dict(inputs)
    if twice := given.keys() & named.keys():
        raise ArgumentError(f"given twice: {listed(sorted(twice))}")
    return {**given, **named}
