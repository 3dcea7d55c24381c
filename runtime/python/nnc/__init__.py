"""Compiles, runs and trains models, on NumPy arrays and any others that have DLPack.

    with nnc.Model("xor.yaml") as model:
        model.fit({"x": x, "y": y})
        outputs = model.infer(x=x)

`Model` runs a bundle of any target through the C runtime. `nnc.webgpu.Model` runs a webgpu bundle on a wgpu-py device
of yours. What both can do is in `BaseModel`. `nnc.torch` has the ways from and into PyTorch.
"""

import importlib
from types import ModuleType

from ._bundle import Bundle, TrainSettings
from ._compiler import compile
from ._errors import (
    ArgumentError,
    BundleError,
    CompileError,
    DeviceError,
    DivergedError,
    Error,
    NoDeviceError,
    NotFiniteError,
    OutOfMemoryError,
)
from ._model import BaseModel, Progress
from ._native import Device, Model, devices, missing_apis
from ._player import DeviceInfo
from ._tensors import Entry, Role, Storage, Tensor

__version__ = "0.1.0"

__all__ = [
    "ArgumentError",
    "BaseModel",
    "Bundle",
    "BundleError",
    "CompileError",
    "Device",
    "DeviceError",
    "DeviceInfo",
    "DivergedError",
    "Entry",
    "Error",
    "Model",
    "NoDeviceError",
    "NotFiniteError",
    "OutOfMemoryError",
    "Progress",
    "Role",
    "Storage",
    "Tensor",
    "TrainSettings",
    "compile",
    "devices",
    "missing_apis",
]


def __getattr__(name: str) -> ModuleType:
    """PyTorch takes seconds to import, so `nnc.torch` is loaded at its first use."""
    if name != "torch":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return importlib.import_module(".torch", __name__)
