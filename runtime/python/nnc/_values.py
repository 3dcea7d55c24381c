"""Finds the elements that a model must not train on, or give as results."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ._fields import Field
from ._tensors import Array, Tensor, widen_bf16


@dataclass(frozen=True)
class Bound:
    """Elements of an input that are labels or indices."""

    below: float
    is_label: bool
    count: int
    line: int
    elements: tuple[slice, ...]  # Of a flat row.

    def __str__(self) -> str:
        user = f"line {self.line} of the model" if self.line else "the model"
        use = f"a label of {self.count} classes" if self.is_label else f"an index into {self.count} rows"
        advice = "classes from 0, or give the model more" if self.is_label else "rows from 0, or make the table larger"
        return f"{user} takes it as {use}, so it must be below {self.below:.10g}; number the {advice}"


def read_bounds(field: Field) -> dict[str, list[Bound]]:
    """By the name of the input."""
    bounds: dict[str, list[Bound]] = {}
    for item in field.elements():
        elements = tuple(map(_read_slice, item["elements"].elements())) if "elements" in item else (slice(None),)
        is_label, line = item["use"].text() == "label", item.get("line", 0).number()
        bound = Bound(item["below"].real(), is_label, item["count"].number(0, 2**63), line, elements)
        bounds.setdefault(item["input"].text(), []).append(bound)
    return bounds


def bounds_fault(tensor: Tensor, array: Array, bounds: Iterable[Bound]) -> str | None:
    for bound in bounds:
        rows = _flat_rows(tensor, array)
        for part in bound.elements:
            # As f64, to which every element converts exactly. A NaN is below nothing.
            if not (fits := np.less(rows[:, part], bound.below, signature="dd->?")).all():
                row, column = np.unravel_index(np.argmin(fits), fits.shape)
                return f"{_describe(tensor, rows, int(row), range(rows.shape[1])[part][column])}, but {bound}"
    return None


def training_fault(tensor: Tensor, array: Array, bounds: Iterable[Bound]) -> str | None:
    rows = _flat_rows(tensor, array)
    if rows.dtype.kind == "f" and not (finite := np.isfinite(rows)).all():
        place = _describe(tensor, rows, *divmod(int(np.argmin(finite)), rows.shape[1]))
        return f"{place}, and training needs finite numbers; drop the row, or fill in the value"
    return bounds_fault(tensor, array, bounds)


def overflow_fault(tensor: Tensor, array: Array) -> str | None:
    rows = _flat_rows(tensor, array)
    if rows.dtype.kind != "f" or not (nans := np.isnan(rows)).any():
        return None
    return f"{tensor} is NaN{_position(tensor, *divmod(int(np.argmax(nans)), rows.shape[1]))}"


def _read_slice(field: Field) -> slice:
    if len(parts := field.elements()) != 3:
        field.reject("must have three items: a first position, a count and a step")
    first, count, step = parts[0].number(), parts[1].number(1), parts[2].number(1)
    return slice(first, first + count * step, step)


def _width(tensor: Tensor) -> int:
    return math.prod(tensor.shape_with(1))


def _flat_rows(tensor: Tensor, array: Array) -> Array:
    is_bits = tensor.type == "bf16" and array.dtype.kind == "u"
    return (widen_bf16(array) if is_bits else array).reshape(-1, _width(tensor))


def _position(tensor: Tensor, row: int, column: int) -> str:
    parts = [f"row {row}"] * tensor.has_rows + [f"element {column}"] * (_width(tensor) > 1)
    return f" in {', '.join(parts)}" if parts else ""


def _describe(tensor: Tensor, rows: Array, row: int, column: int) -> str:
    value = float(rows[row, column])
    text = "NaN" if math.isnan(value) else f"{value:.10g}"
    return f"the input {tensor.name!r} has {text}{_position(tensor, row, column)}"
