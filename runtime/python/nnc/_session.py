"""Tensors by name, the batch, and calls of entries, over either player."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from ._bundle import Bundle
from ._errors import ArgumentError, DivergedError, OutOfMemoryError, listed, warn, whole
from ._player import DeviceInfo, Player
from ._tensors import Array, Entry, Role, Tensor, conform, shape_text, widen_bf16

Inputs = Mapping[str, ArrayLike]
Self = TypeVar("Self", bound="Session")

MOST_SKIPPED_IN_A_ROW = 100


class Session:
    """The lower half of `BaseModel`, which knows no entry by its name."""

    def __init__(self, bundle: Bundle, player: Player, max_batch: int) -> None:
        self.bundle = bundle
        self._player = player
        self._by_name = {(tensor.role, tensor.name): tensor for tensor in player.tensors}
        self._batch = self._max_batch = 0
        self._dataset_rows = 0
        self._known_gradients: set[Tensor] = set()
        self.resize(max_batch)

    def close(self) -> None:
        """Frees the model's memory now, and not when it is collected."""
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
    def tensors(self) -> Sequence[Tensor]:
        return self._player.tensors

    @property
    def entries(self) -> Mapping[str, Entry]:
        return MappingProxyType(self._player.entries)

    @property
    def batch(self) -> int:
        """The rows that `read` and `run` work on. Setting more than `max_batch` resizes the model."""
        return self._batch

    @batch.setter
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
        self.batch = max_batch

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

    def read(self, name: str, role: Role | None = None) -> Array:
        """A copy of any tensor, after all earlier runs. bf16 comes as f32."""
        return self._read(self.tensor(name, role))

    def write(self, name: str, value: ArrayLike, role: Role | None = None) -> None:
        """Sets one tensor. An input's rows become the batch."""
        tensor = self.tensor(name, role)
        has_own_call = tensor.role == "control" and name in ("batch", "rows", "shuffle")
        if has_own_call or tensor.role in ("output", "cache", "dataset"):
            raise ArgumentError(f"{tensor} cannot be written by name")
        array = conform(value, tensor)
        if (tensor.role, name) == ("control", "cursor") and not 0 <= array < max(self._dataset_rows, 1):
            raise ArgumentError(f"{tensor} must be 0 or a row of the data set, not {array}")
        if tensor.has_rows:
            self.batch = len(array)
        self._write({tensor: array})

    def run(self, entry: str, times: int = 1) -> None:
        """Starts runs of an entry on the inputs that were last written, and may return before they end."""
        found = self._entry(entry)
        self._player.run(found, whole("times", times, 0))
        self._note_written(found.writes if times else ())

    def wait(self) -> None:
        self._player.wait()

    def call(
        self, entry: str, inputs: Inputs | None = None, /, *, batch: int | None = None, **named: ArrayLike
    ) -> dict[str, Array]:
        """Runs an entry once, with all rows as one batch, and returns the outputs and gradients that it writes.

        Inputs come in a mapping, by keyword or both. Those that only other entries read are ignored. An entry that is
        given no rows runs on `batch` rows, or on as many as the last.
        """
        found = self._entry(entry)
        if any(tensor.role == "dataset" for tensor in found.reads):
            raise ArgumentError(f"{entry!r} reads a data set, so it cannot be called; use fit()")
        before = self._max_batch
        try:
            return self._call(found, *self._gather(found, merge(inputs, named), batch))
        except OutOfMemoryError:
            self.resize(before or 1)  # Or smaller batches would fail too.
            raise

    def _call(self, entry: Entry, arrays: Mapping[Tensor, Array], rows: int | None) -> dict[str, Array]:
        results = [tensor for tensor in entry.writes if tensor.role in ("output", "gradient")]
        if len({tensor.name for tensor in results}) != len(results):
            raise ArgumentError(f"two results of {entry.name!r} have one name; use run() and read()")
        if rows:
            self.batch = rows
        self._write(arrays)
        self.run(entry.name)
        if self._by_name.get(("control", "skipped_in_a_row")) in entry.writes and self._check_skipped() == 1:
            warn("a step was skipped, because its gradient was not finite")
        return {tensor.name: self._read(tensor) for tensor in results}

    def _entry(self, name: str) -> Entry:
        if name not in self.entries:
            raise ArgumentError(f"the bundle has no entry {name!r}; it has {listed(self.entries)}")
        return self.entries[name]

    def _inputs_of(self, entry: Entry) -> list[Tensor]:
        return [
            tensor
            for tensor in entry.reads
            if tensor.role in ("input", "dataset") or (tensor.role == "gradient" and tensor not in entry.writes)
        ]

    def _gather(self, entry: Entry, given: Inputs, rows: int | None = None) -> tuple[dict[Tensor, Array], int | None]:
        """Converts and checks all that the entry reads, and changes nothing. Also gives the rows, if any has some."""
        wanted = self._inputs_of(entry)
        roles: list[Role] = ["input", "dataset"]
        if any(tensor.role == "gradient" for tensor in wanted):
            roles += ["gradient", "output"]  # What `grad` returns can be passed on whole.
        for name in given:
            if not any((role, name) in self._by_name for role in roles):
                names = listed(tensor.name for tensor in wanted)
                raise ArgumentError(f"the model has no input {name!r}; {entry.name!r} reads {names}")

        arrays = {}
        for tensor in wanted:
            if tensor.name in given:
                arrays[tensor] = conform(given[tensor.name], tensor)
            elif tensor not in self._known_gradients and not self._player.is_shared(tensor):
                raise ArgumentError(f"{entry.name!r} needs {tensor.name!r}, of shape {shape_text(tensor.shape)}")

        counts = {tensor.name: len(array) for tensor, array in arrays.items() if tensor.has_rows}
        if not counts:  # An entry such as `normal_like(x)` uses only the shape of its input.
            unread = (t for t in self.tensors if t.role == "input" and t.has_rows and t.name in given)
            counts = {tensor.name: len(conform(given[tensor.name], tensor)) for tensor in unread}
        if rows is not None:
            counts["batch"] = whole("the batch", rows, 1)
        if len(set(counts.values())) > 1:
            raise ArgumentError("the rows differ: " + ", ".join(f"{name!r} has {n}" for name, n in counts.items()))
        return arrays, next(iter(counts.values()), None)

    def _write(self, arrays: Mapping[Tensor, Array]) -> None:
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

    def _control(self, name: str) -> int:
        word = self._by_name.get(("control", name))
        return int(self._read(word)) if word else 0

    def _check_skipped(self) -> int:
        """How many of the latest steps were skipped."""
        in_a_row = self._control("skipped_in_a_row")
        if in_a_row >= MOST_SKIPPED_IN_A_ROW:
            raise DivergedError(
                f"stopped at step {self._control('step')}: the gradient was not finite in the last {in_a_row} steps; "
                "look for NaNs in the data, or lower the learning rate"
            )
        return in_a_row


def merge(inputs: Inputs | None, named: Inputs) -> dict[str, ArrayLike]:
    if inputs is not None and not hasattr(inputs, "keys"):
        raise ArgumentError(f"arrays are given by name, as in {{'x': array}}, not as a bare {type(inputs).__name__}")
    given = {} if inputs is None else dict(inputs)
    if twice := given.keys() & named.keys():
        raise ArgumentError(f"given twice: {listed(sorted(twice))}")
    return {**given, **named}
