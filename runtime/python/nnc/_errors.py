"""What the package raises and warns of."""

from __future__ import annotations

import inspect
import operator
import warnings
from collections.abc import Iterable

INT32_MAX = 2**31 - 1
UINT32_MAX = 2**32 - 1


class Error(Exception):
    """The base of this package's errors. A weights file that cannot be opened gives an `OSError`."""


class ArgumentError(Error, ValueError):
    """An argument, an array or a weights file does not suit the model."""


class CompileError(ArgumentError):
    """The compiler refuses the model, or is not installed."""


class BundleError(Error):
    """The bundle is missing, damaged, or of a later format."""


class NoDeviceError(Error):
    """There is no such device, or it lacks what the bundle needs."""


class OutOfMemoryError(Error, MemoryError):
    """A smaller batch or data set may fit."""


class DeviceError(Error):
    """The device or its driver failed."""


class NotFiniteError(Error):
    """A result overflowed f16."""


class DivergedError(NotFiniteError):
    """`fit` ended at a loss that is not finite, or 100 steps in a row were skipped. The model can still be used."""


def warn(message: str) -> None:
    """Blames the first line outside this package."""
    level, frame = 1, inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").startswith(f"{__package__}."):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, RuntimeWarning, stacklevel=level)


def whole(name: str, value: int, least: int, most: int = INT32_MAX) -> int:
    """Checks an argument that ctypes or a 32-bit word would otherwise wrap."""
    if isinstance(value, bool) or not hasattr(value, "__index__") or not least <= operator.index(value) <= most:
        raise ArgumentError(f"{name} must be a whole number from {least} to {most}, not {value!r}")
    return operator.index(value)


def listed(names: Iterable[str]) -> str:
    return ", ".join(map(repr, names)) or "none"
