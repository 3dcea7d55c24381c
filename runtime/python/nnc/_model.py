"""Inference, training and weights, over either player."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from numpy.typing import ArrayLike

from . import _archives, _safetensors
from ._bundle import KEPT_WEIGHTS, Bundle, has_split, inline_data
from ._checks import Forward, refuse_backward
from ._errors import INT32_MAX, ArgumentError, warn, whole
from ._player import Player, check_batch
from ._session import MOST_SKIPPED_IN_A_ROW, Inputs, Session, locked, merge
from ._sizes import Sizes
from ._tensors import Array, Entry, Role, Tensor, conform, narrow_to_bf16
from ._weights import match_weights

# How often `fit` comes back from the device, to look for skipped steps and to let Ctrl-C in.
_BYTES_TO_MEASURE = 64 << 20
_SECONDS_BETWEEN_CHECKS = 0.1
_NETWORK = "nnc.network"


@dataclass(frozen=True)
class Progress:
    """Of one call of `fit`: `step` of its `steps` are done. `loss` is the last batch's, and NaN before the first."""

    step: int
    steps: int
    skipped: int
    loss: float
    seconds: float


@dataclass(frozen=True)
class _Dataset:
    batch: int
    shuffle: bool
    sizes: Sizes
    whole_inputs: dict[Tensor, Array]  # Those without rows, whose buffers other entries also use.


@dataclass
class _Turn:
    """A thread's last forward(), with what it takes to run its backward() after other calls."""

    forward: Forward
    inputs: dict[Tensor, Array]
    draws: int
    backwards: int = 0
    replaced_unused: bool = False  # It took the place of a forward() that had no backward().


class _ThreadState(threading.local):
    turn: _Turn | None = None
    has_called_forward = False
    gradients: object = None  # Stands for the last that this thread computed.


class BaseModel(Session):
    """What `nnc.Model` and `nnc.webgpu.Model` can both do. Threads can share a model: their calls take turns."""

    def __init__(self, bundle: Bundle, player: Player, max_batch: int, sizes: Sizes, untrained: bool) -> None:
        super().__init__(bundle, player, max_batch, sizes, untrained)
        self._dataset: _Dataset | None = None
        self._fit_lock = threading.RLock()  # Held for a whole fit(), which lets other calls in between its steps.
        self._planned_steps = 0
        self._thread = _ThreadState()
        self._last_turn: _Turn | None = None
        self._gradients: object = None
        self._weights_metadata: dict[str, str] = {}
        if self._parameters():
            self._load_kept_weights()

    def infer(self, inputs: Inputs | None = None, /, **named: ArrayLike) -> dict[str, Array]:
        """The model's outputs, by name."""
        return self.call("infer", merge(inputs, named))

    def train(self, inputs: Inputs | None = None, /, **named: ArrayLike) -> float:
        """One step on this batch. Returns its loss."""
        return float(self.call("train", merge(inputs, named))["loss"])

    def forward(self, inputs: Inputs | None = None, /, **named: ArrayLike) -> dict[str, Array]:
        """The outputs in training mode, for a loss of your own. It keeps a copy of the inputs for `backward`."""
        return self.call("forward", merge(inputs, named))

    @locked
    def backward(self, gradients: Inputs | None = None, /, **named: ArrayLike) -> dict[str, Array]:
        """From the loss's gradient for each output of this thread's last `forward`, by name, to each `NAME.grad`."""
        entry = self._entry("backward")
        turn = self._thread.turn if self._thread.has_called_forward else self._last_turn
        if turn is None:
            raise ArgumentError("backward() needs a forward() before it")
        self._checks.check_forward(turn.forward, None)
        if turn.backwards and turn.replaced_unused:
            refuse_backward("two calls of forward() came before these two of backward(), and only the last is kept")
        # The host's buffers are not copied, so any later write may have changed them.
        is_last = turn.forward is self._checks.forward
        for tensor in self._inputs_of(self._entry("forward")):
            if tensor not in turn.inputs and (not is_last or tensor in turn.forward.changed):
                refuse_backward(f"{tensor} was changed")

        given: dict[str, ArrayLike] = {tensor.name: array for tensor, array in turn.inputs.items()}
        given.update({f"{name}.grad": value for name, value in merge(gradients, named).items()})
        arrays, _ = self._gather(entry, given, turn.forward.rows)
        self._checks.set_control("forward_draws", turn.draws)
        self._checks.forward = turn.forward
        results = self._call(entry, arrays, turn.forward.rows)
        turn.backwards += 1
        return results

    def update(self, inputs: Inputs | None = None, /, **named: ArrayLike) -> None:
        """A step of the optimizer. Each `PARAM.grad` that is not given is that of the last `backward` or `grad`."""
        self.call("update", merge(inputs, named))

    @locked
    def call(
        self, entry: str, inputs: Inputs | None = None, /, *, batch: int | None = None, **named: ArrayLike
    ) -> dict[str, Array]:
        """Runs an entry once, and returns the outputs and gradients that it writes.

        The results are those of all rows as one batch, though an entry that does not train takes many in chunks.
        Inputs come in a mapping, by keyword or both. Those that only other entries read are ignored. An entry that is
        given no rows runs on `batch` rows, or on as many as the last.
        """
        found = self._entry(entry)
        if any(tensor.role == "dataset" for tensor in found.reads):
            raise ArgumentError(f"{entry!r} reads a data set, so it cannot be called; use fit()")
        if entry == "forward":
            return self._forward(found, merge(inputs, named), batch)
        arrays, rows = self._gather(found, merge(inputs, named), batch)
        if entry == "backward":
            self._check_backward(found, arrays, rows or self.batch)
        kept = (tensor for tensor in self._inputs_of(found) if tensor.role == "gradient" and tensor not in arrays)
        if self._thread.gradients not in (None, self._gradients) and any(kept):
            raise ArgumentError(
                f"another thread has replaced this one's gradients; give them to {entry!r}, or hold `model.lock`"
            )
        return self._call(found, arrays, rows or self.batch)

    def set_dataset(
        self,
        data: Inputs | None = None,
        *,
        batch: int | None = None,
        shuffle: bool | None = None,
        rows: int | None = None,
    ) -> None:
        """Copies the data that `fit` reads to the device. The defaults are the model's, for `data` its inline values.

        `rows` is for data that are in bound buffers. Data with as many rows as the last go on from the same place.
        """
        with self._fit_lock:
            self._set_dataset(data, batch, shuffle, rows)

    @locked
    def _set_dataset(self, data: Inputs | None, batch: int | None, shuffle: bool | None, rows: int | None) -> None:
        entry, settings = self._entry("fit"), self.bundle.train
        arrays, rows = self._gather(entry, self._data_or_split(data, entry, "train"), rows)
        if rows is None and any(tensor.role == "dataset" for tensor in entry.reads):
            raise ArgumentError("the data set is in bound buffers, so set_dataset() needs its rows")
        self._checks.check_data(entry, arrays)
        self._measure_if_new(data)
        wanted = settings.batch if batch is None else whole("the batch", batch, 1)
        rows = rows or wanted or 1
        dataset = _Dataset(
            batch=min(wanted or rows, rows),
            shuffle=settings.shuffle if shuffle is None else bool(shuffle),
            sizes=self.sizes,
            whole_inputs={tensor: array.copy() for tensor, array in arrays.items() if not tensor.has_rows},
        )
        check_batch(self._entry("fit"), dataset.batch, self.device_info)
        self.resize(dataset.batch)
        cursor = self._checks.control("cursor") if rows == self._dataset_rows else 0

        self._dataset, self._dataset_rows = None, 0
        self._player.set_dataset(rows, dataset.shuffle)
        self._write(arrays)
        self._dataset, self._dataset_rows = dataset, rows
        self._checks.refusal = None
        if cursor:
            self.write("cursor", cursor, "control")

    def _measure_if_new(self, data: Inputs | None) -> None:
        """Gives each `standardize` the statistics of the data, unless the weights came with them all."""
        counts = [tensor.name for tensor in self.tensors if tensor.role == "state" and tensor.name.endswith(".count")]
        if all(self.read(name, "state") for name in counts):
            return
        entry = self._entry("measure")
        arrays, rows = self._gather(entry, self._data_or_split(data, entry, "train"))
        if rows is None:
            raise ArgumentError("the data set is in bound buffers, so run 'measure' on its batches first")
        self._checks.refusal = None
        for name in counts:
            self.write(name, 0, "state")
        entry = self._entry("measure")  # Its limits follow the sizes.
        size = min(entry.batch_limit, _BYTES_TO_MEASURE // (entry.bytes_per_row + 1) + 1)
        for first in range(0, rows, size):
            part = {t: array[first : first + size] if t.has_rows else array for t, array in arrays.items()}
            self._call(entry, part, min(size, rows - first))

    def fit(
        self,
        data: Inputs | None = None,
        *,
        steps: int | None = None,
        epochs: int | None = None,
        batch: int | None = None,
        shuffle: bool | None = None,
        progress: Callable[[Progress], object] | None = None,
    ) -> Progress:
        """Trains for `steps` or `epochs` more, as `nnc-run train` does. The defaults are the model's.

        Without `data` it goes on with the last data set and batch, if there is one. `progress` is called several times
        a second, and may use the model. After Ctrl-C or an error from `progress`, `fit` can go on where it stopped.
        """
        if steps is not None and epochs is not None:
            raise ArgumentError("give steps or epochs, not both")
        if steps is None and epochs is None:
            steps, epochs = self.bundle.train.steps, self.bundle.train.epochs
        length = epochs if steps is None else steps
        if length is None:
            self._entry("fit")
            raise ArgumentError("the model does not say how long to train; give steps or epochs")
        length = whole("epochs" if steps is None else "steps", length, 0)

        with self._fit_lock:
            if data is not None or self._dataset is None:
                self.set_dataset(data, batch=batch, shuffle=shuffle)
            elif shuffle not in (None, self._dataset.shuffle):
                raise ArgumentError("to change `shuffle`, give the data again")
            elif batch is not None:
                self._dataset = replace(self._dataset, batch=min(whole("the batch", batch, 1), self._dataset_rows))
            if steps is None:
                steps_in_epoch = -(-self._dataset_rows // self._require_dataset().batch)
                length = whole("the number of steps", length * steps_in_epoch, 0)
            return self._fit(length, progress)

    @locked
    def write(self, name: str, value: ArrayLike, role: Role | None = None) -> None:
        """Sets one tensor. An input's rows become the batch. One without rows, such as a rate, holds for `fit` too."""
        super().write(name, value, role)
        tensor = self.tensor(name, role)
        if (tensor.role, name) == ("control", "steps"):
            self._planned_steps = int(conform(value, tensor))
        if self._dataset and tensor in self._dataset.whole_inputs:
            self._dataset.whole_inputs[tensor] = conform(value, tensor).copy()

    @locked
    def run(self, entry: str, times: int = 1) -> None:
        """Starts runs of an entry on the inputs that were last written, and may return before they end.

        `fit` runs on the batch that its data set was given.
        """
        if entry == "fit":
            self._start_steps()
        super().run(entry, times)
        if entry == "fit" and times:
            self._checks.loss_is_due = not any(map(self._player.is_shared, self._inputs_of(self._entry(entry))))

    @locked
    def evaluate(self, data: Inputs | None = None, *, batch: int | None = None) -> dict[str, float]:
        """The loss and the metrics; by default of the model's inline test data, or else of its training data.

        They are those of all rows as one batch. `batch` is the most rows that the device is given at a time.
        """
        entry = self._entry("eval")
        split = "test" if has_split(self.bundle, "test") else "train"
        arrays, rows = self._gather(entry, self._data_or_split(data, entry, split))
        most = None if batch is None else whole("the batch", batch, 1)
        scores = self._call(entry, arrays, rows or most or self.batch, most or self._chunk_rows(self._entry("eval")))
        return {name: float(value) for name, value in scores.items()}

    @locked
    def get_weights(self) -> dict[str, Array]:
        """Copies of all parameters, running statistics and state, by name. Quantized ones are codes and scales."""
        return {tensor.name: self._read(tensor) for tensor in self._parameters()}

    @locked
    def set_weights(self, weights: Inputs, *, partial: bool = False, ignore_extra: bool = False) -> None:
        """A missing, extra or misshapen weight is an error, which leaves the model as it was.

        With `partial`, those that match are set, and an extra or misshapen one is a warning. With `ignore_extra`, extra
        ones are passed over.
        """
        self._set_weights(merge(weights, {}), "the weights do", partial, ignore_extra)

    @locked
    def save_weights(self, path: str | os.PathLike[str], *, only_trained: bool = False) -> None:
        """Writes safetensors, with the metadata of the file last loaded. The old file stays until the new is whole.

        `only_trained` leaves out what training does not change. Load such a file over the rest, with `partial`.
        """
        metadata = {key: text for key, text in self._weights_metadata.items() if key != _NETWORK}
        if self.bundle.network:
            metadata[_NETWORK] = self.bundle.network
        steps = [self.entries[name] for name in ("fit", "train", "update") if name in self.entries]
        if only_trained and not steps:
            raise ArgumentError("the bundle has no entry that trains, so nothing has trained")
        saved = [t for t in self._parameters() if not only_trained or any(t in entry.writes for entry in steps)]
        arrays = {t.name: narrow_to_bf16(self._read(t)) if t.type == "bf16" else self._read(t) for t in saved}
        _safetensors.write(Path(path), arrays, metadata)

    @locked
    def load_weights(self, path: str | os.PathLike[str], *, partial: bool = False, ignore_extra: bool = False) -> None:
        """`set_weights` from a safetensors file, a checkpoint of nnc-run's, a PyTorch state dict or a .npz file."""
        self._load_weights(Path(path), *_archives.read_weights(Path(path)), partial, ignore_extra)

    def _load_kept_weights(self) -> None:
        """A file that does not suit is in the way only of answers: the model can still train, or load another."""
        path = self.bundle.folder / KEPT_WEIGHTS
        try:
            weights, metadata = _archives.read_weights(path)
            if self.bundle.network not in (None, metadata.get(_NETWORK, self.bundle.network)):
                raise ArgumentError(f"{path} is of another network")
            self._load_weights(path, weights, metadata, partial=False, ignore_extra=False)
        except FileNotFoundError:
            pass
        except (ArgumentError, OSError) as problem:
            self._checks.refusal = f"cannot use the kept weights, so call fit() or load_weights() first: {problem}"

    def _load_weights(
        self, path: Path, weights: dict[str, Array], metadata: dict[str, str], partial: bool, ignore_extra: bool
    ) -> None:
        for name in (tensor.name for tensor in self._parameters() if tensor.type not in ("i32", "u8")):
            if name in weights and weights[name].dtype.kind != "f":
                raise ArgumentError(f"{path}: {name!r} is {weights[name].dtype}, not a float")
        self._set_weights(weights, f"{path} does", partial, ignore_extra)
        self._weights_metadata = metadata

    def _forward(self, entry: Entry, given: Inputs, batch: int | None) -> dict[str, Array]:
        # If this fails, an earlier forward must not pass for it.
        before, self._thread.turn, self._last_turn = self._thread.turn, None, None
        self._thread.has_called_forward = True
        self._checks.forward = None
        arrays, rows = self._gather(entry, given, batch)
        outputs = self._call(entry, arrays, rows or self.batch)
        if forward := self._checks.forward:
            forward.inputs = {tensor: array.copy() for tensor, array in arrays.items()}
            is_unused = before is not None and not before.backwards and before.forward.weights == forward.weights
            turn = _Turn(
                forward, dict(forward.inputs), self._checks.control("forward_draws"), replaced_unused=is_unused
            )
            self._thread.turn = self._last_turn = turn
        return outputs

    def _check_backward(self, entry: Entry, arrays: dict[Tensor, Array], rows: int) -> None:
        """A call that names its inputs has the gradients for those, unless it needs another run's random draws."""
        draws = self._by_name.get(("control", "forward_draws")) in entry.reads
        if draws:
            self._checks.note_writes(arrays)
        self._checks.check_forward(self._checks.forward, rows if draws else None)

    def _note_run(self, entry: Entry, rows: int | None) -> None:
        super()._note_run(entry, rows)
        if entry.name == "forward":  # Through run() or record(), it leaves backward() nothing to go on.
            self._thread.turn = self._last_turn = None
        if entry.name in ("grad", "backward"):
            self._thread.gradients = self._gradients = object()
        if entry.name == "update":
            self._thread.gradients = None

    def _start_steps(self) -> None:
        dataset = self._require_dataset()
        self.set_sizes(dataset.sizes)
        self.resize(dataset.batch)
        self._write(dataset.whole_inputs)
        for tensor, array in dataset.whole_inputs.items():
            self._checks.scan(tensor, array)

    def _read(self, tensor: Tensor) -> Array:
        if tensor.role == "dataset" and self._dataset:
            self.set_sizes(self._dataset.sizes)
        return super()._read(tensor)

    def _parameters(self) -> list[Tensor]:
        """With the state, which is saved beside them."""
        return [tensor for tensor in self.tensors if tensor.role in ("parameter", "state")]

    def _set_weights(self, weights: Inputs, subject: str, partial: bool, ignore_extra: bool) -> None:
        arrays, problems, extra, missing = match_weights(self._parameters(), weights)
        advice = "partial=True sets what does" if problems or missing else "ignore_extra=True leaves these out"
        if not ignore_extra:
            problems += [f"{name!r} is not a parameter of the model" for name in extra]
        if not partial:
            problems += [f"{name!r} is missing" for name in missing]
        if problems and not partial:
            raise ArgumentError("\n  ".join([f"{subject} not match the model; {advice}", *problems]))
        if problems:
            warn("\n  ".join([f"setting {len(arrays)} of {len(self._parameters())} parameters", *problems]))
        self._write(arrays)

    def _data_or_split(self, data: Inputs | None, entry: Entry, split: str) -> Inputs:
        if data is not None:
            return merge(data, {})
        return inline_data(self.bundle, split, (t for t in self._inputs_of(entry) if not self._player.is_shared(t)))

    def _require_dataset(self) -> _Dataset:
        if self._dataset is None:
            self._entry("fit")
            raise ArgumentError("'fit' needs a data set; call set_dataset() first")
        return self._dataset

    def _fit(self, steps: int, report: Callable[[Progress], object] | None) -> Progress:
        """Runs ever longer stretches of steps. The bits do not depend on their lengths."""
        start = time.perf_counter()
        with self.lock:
            skipped_before = self._checks.control("skipped")
            if steps:
                end = max(self._checks.control("step") + steps, self._planned_steps)
                self._checks.set_control("steps", min(end, INT32_MAX))
        done = Progress(step=0, steps=steps, skipped=0, loss=float("nan"), seconds=0.0)
        stretch, in_a_row = 1, 0
        while done.step < steps:
            # Once steps are being skipped, stop just where they could make too many in a row.
            safe = MOST_SKIPPED_IN_A_ROW - in_a_row if done.skipped else steps
            count = min(stretch, steps - done.step, safe)
            with self.lock:
                lap = time.perf_counter()
                self.run("fit", count)
                self._checks.loss_is_due = False  # Only the last step's counts.
                self.wait()
                if count == stretch and time.perf_counter() - lap < _SECONDS_BETWEEN_CHECKS:
                    stretch *= 2
                skipped = self._checks.control("skipped") - skipped_before
                in_a_row = self._check_skipped() if skipped else 0
                loss = float(self.read("loss", "output"))
            done = Progress(done.step + count, steps, skipped, loss, time.perf_counter() - start)
            if report:
                report(done)
        if steps:
            with self.lock:
                self._checks.check_loss(done.loss)
        if done.skipped:
            warn(f"{done.skipped} of {steps} steps were skipped, because their gradient was not finite")
        return done
