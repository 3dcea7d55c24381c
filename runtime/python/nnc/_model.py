"""Inference, training and weights, over either player."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from . import _safetensors
from ._bundle import Bundle, has_split, inline_data
from ._errors import ArgumentError, OutOfMemoryError, warn, whole
from ._player import Player
from ._session import MOST_SKIPPED_IN_A_ROW, Inputs, Session, merge
from ._tensors import Array, Entry, Role, Tensor, as_numbers, conform, shape_text

# How often `fit` comes back from the device, to look for skipped steps and to let Ctrl-C in.
_SECONDS_BETWEEN_CHECKS = 0.1
# The device memory that a batch of `evaluate` may take.
_EVAL_BYTES = 2 << 30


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
    whole_inputs: dict[Tensor, Array]  # Those without rows, whose buffers other entries also use.


class BaseModel(Session):
    """What `nnc.Model` and `nnc.webgpu.Model` can both do. A model is for one thread at a time."""

    def __init__(self, bundle: Bundle, player: Player, max_batch: int) -> None:
        super().__init__(bundle, player, max_batch)
        self._dataset: _Dataset | None = None
        self._forward_inputs: dict[str, ArrayLike] | None = None
        self._forward_rows = 1
        self._weights_metadata: dict[str, str] = {}

    def infer(self, inputs: Inputs | None = None, /, **named: ArrayLike) -> dict[str, Array]:
        """The model's outputs, by name."""
        return self.call("infer", merge(inputs, named))

    def train(self, inputs: Inputs | None = None, /, **named: ArrayLike) -> float:
        """One step on this batch. Returns its loss."""
        return float(self.call("train", merge(inputs, named))["loss"])

    def forward(self, inputs: Inputs | None = None, /, **named: ArrayLike) -> dict[str, Array]:
        """The outputs in training mode, for a loss of your own. It keeps a copy of the inputs for `backward`."""
        given = merge(inputs, named)
        outputs = self.call("forward", given)
        self._forward_inputs = {name: np.array(value) for name, value in given.items()}
        self._forward_rows = self.batch
        return outputs

    def backward(self, gradients: Inputs | None = None, /, **named: ArrayLike) -> dict[str, Array]:
        """From the loss's gradient for each output of the last `forward`, by the output's name, to each `NAME.grad`."""
        if self._forward_inputs is None:
            raise ArgumentError("backward() needs a forward() before it")
        cotangents = {f"{name}.grad": value for name, value in merge(gradients, named).items()}
        return self.call("backward", {**self._forward_inputs, **cotangents}, batch=self._forward_rows)

    def update(self, inputs: Inputs | None = None, /, **named: ArrayLike) -> None:
        """A step of the optimizer. Each `PARAM.grad` that is not given is that of the last `backward` or `grad`."""
        self.call("update", merge(inputs, named))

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
        entry, settings = self._entry("fit"), self.bundle.train
        arrays, rows = self._gather(entry, self._data_or_split(data, entry, "train"), rows)
        if rows is None and any(tensor.role == "dataset" for tensor in entry.reads):
            raise ArgumentError("the data set is in bound buffers, so set_dataset() needs its rows")
        wanted = settings.batch if batch is None else whole("the batch", batch, 1)
        rows = rows or wanted or 1
        dataset = _Dataset(
            batch=min(wanted or rows, rows),
            shuffle=settings.shuffle if shuffle is None else bool(shuffle),
            whole_inputs={tensor: array.copy() for tensor, array in arrays.items() if not tensor.has_rows},
        )
        self.resize(dataset.batch)
        cursor = self._control("cursor") if rows == self._dataset_rows else 0

        self._dataset, self._dataset_rows = None, 0
        self._player.set_dataset(rows, dataset.shuffle)
        self._write(arrays)
        self._dataset, self._dataset_rows = dataset, rows
        if cursor:
            self.write("cursor", cursor, "control")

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

        if data is not None or self._dataset is None:
            self.set_dataset(data, batch=batch, shuffle=shuffle)
        elif shuffle not in (None, self._dataset.shuffle):
            raise ArgumentError("to change `shuffle`, give the data again")
        elif batch is not None:
            self._dataset = replace(self._dataset, batch=min(whole("the batch", batch, 1), self._dataset_rows))
        if steps is None:
            length = whole("the number of steps", length * -(-self._dataset_rows // self._require_dataset().batch), 0)
        return self._fit(length, progress)

    def write(self, name: str, value: ArrayLike, role: Role | None = None) -> None:
        """Sets one tensor. An input's rows become the batch. One without rows, such as a rate, holds for `fit` too."""
        super().write(name, value, role)
        if self._dataset and (tensor := self.tensor(name, role)) in self._dataset.whole_inputs:
            self._dataset.whole_inputs[tensor] = conform(value, tensor).copy()

    def run(self, entry: str, times: int = 1) -> None:
        """Starts runs of an entry on the inputs that were last written, and may return before they end.

        `fit` runs on the batch that its data set was given.
        """
        if entry == "fit":
            dataset = self._require_dataset()
            self.resize(dataset.batch)
            self._write(dataset.whole_inputs)
        super().run(entry, times)

    def evaluate(self, data: Inputs | None = None, *, batch: int | None = None) -> dict[str, float]:
        """The loss and the metrics; by default of the model's inline test data, or else of its training data.

        All rows are one batch where memory allows, because a metric such as PSNR is not a mean over rows. Otherwise,
        or with `batch`, the results are means over batches, weighted by their rows.
        """
        entry = self._entry("eval")
        split = "test" if has_split(self.bundle, "test") else "train"
        arrays, rows = self._gather(entry, self._data_or_split(data, entry, split))
        most = None if batch is None else whole("the batch", batch, 1)
        if rows is None:
            return self._score(entry, arrays, most or self.batch, most or self.batch)
        affordable = max(_EVAL_BYTES // max(self._player.bytes_per_row, 1), 1)
        size = min(rows, most or affordable, self._player.batch_limit)
        while True:
            try:
                scores = self._score(entry, arrays, rows, size)
                break
            except OutOfMemoryError:
                if size == 1:
                    raise
                size = (size + 1) // 2
        if size < min(rows, most or rows):
            warn(f"the loss and metrics are means over batches of {size} rows")
        return scores

    def get_weights(self) -> dict[str, Array]:
        """Copies of all parameters and running statistics, by name."""
        return {tensor.name: self._read(tensor) for tensor in self._parameters()}

    def set_weights(self, weights: Inputs, *, partial: bool = False) -> None:
        """A missing, extra or misshapen weight is an error, which leaves the model as it was.

        With `partial`, those that match are set, and an extra or misshapen one is a warning.
        """
        self._set_weights(merge(weights, {}), partial, "the weights do")

    def save_weights(self, path: str | os.PathLike[str]) -> None:
        """Writes safetensors, with the metadata of the file last loaded. The old file stays until the new is whole."""
        _safetensors.write(Path(path), self.get_weights(), self._weights_metadata)

    def load_weights(self, path: str | os.PathLike[str], *, partial: bool = False) -> None:
        """`set_weights` from a safetensors file of any float type, or from a checkpoint of nnc-run's."""
        weights, metadata = _safetensors.read_weights(Path(path))
        for name in (tensor.name for tensor in self._parameters()):
            if name in weights and weights[name].dtype.kind != "f":
                raise ArgumentError(f"{path}: {name!r} is {weights[name].dtype}, not a float")
        self._set_weights(weights, partial, f"{path} does")
        self._weights_metadata = metadata

    def _parameters(self) -> list[Tensor]:
        return [tensor for tensor in self.tensors if tensor.role == "parameter"]

    def _set_weights(self, weights: Inputs, partial: bool, subject: str) -> None:
        arrays, problems = {}, []
        for name, value in weights.items():
            if (tensor := self._by_name.get(("parameter", name))) is None:
                if not name.endswith("num_batches_tracked"):
                    problems.append(f"{name!r} is not a parameter of the model")
            elif (array := as_numbers(value, tensor)).shape != tensor.shape:
                problems.append(f"{name!r} has the shape {shape_text(array.shape)}, not {shape_text(tensor.shape)}")
            else:
                arrays[tensor] = conform(array, tensor)
        if not partial:
            problems += [f"{tensor.name!r} is missing" for tensor in self._parameters() if tensor.name not in weights]
        if problems and not partial:
            raise ArgumentError("\n  ".join([f"{subject} not match the model; partial=True sets what does", *problems]))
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
        start, skipped_before = time.perf_counter(), self._control("skipped")
        done = Progress(step=0, steps=steps, skipped=0, loss=float("nan"), seconds=0.0)
        stretch, in_a_row = 1, 0
        while done.step < steps:
            # Once steps are being skipped, stop just where they could make too many in a row.
            safe = MOST_SKIPPED_IN_A_ROW - in_a_row if done.skipped else steps
            count = min(stretch, steps - done.step, safe)
            lap = time.perf_counter()
            self.run("fit", count)
            self.wait()
            if count == stretch and time.perf_counter() - lap < _SECONDS_BETWEEN_CHECKS:
                stretch *= 2

            skipped = self._control("skipped") - skipped_before
            in_a_row = self._check_skipped() if skipped else 0
            loss = float(self.read("loss", "output"))
            done = Progress(done.step + count, steps, skipped, loss, time.perf_counter() - start)
            if report:
                report(done)
        if done.skipped:
            warn(f"{done.skipped} of {steps} steps were skipped, because their gradient was not finite")
        return done

    def _score(self, entry: Entry, arrays: Mapping[Tensor, Array], rows: int, size: int) -> dict[str, float]:
        """Leaves the model's size as it was, since training would be slower with room for a whole test set."""
        max_batch, batch = self.max_batch or 1, self.batch
        scores: dict[str, float] = {}
        try:
            self.resize(size)
            for first in range(0, rows, size):
                count = min(size, rows - first)
                part = {t: array[first : first + count] if t.has_rows else array for t, array in arrays.items()}
                for name, value in self._call(entry, part, count).items():
                    scores[name] = scores.get(name, 0.0) + float(value) * count / rows
        finally:
            self.resize(max_batch)
            self.batch = batch
        return scores
