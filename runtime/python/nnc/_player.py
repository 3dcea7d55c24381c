"""The back half of a model: what the C runtime and the wgpu-py player each do in their own way."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from ._tensors import Array, Entry, Tensor


@dataclass(frozen=True)
class DeviceInfo:
    """A `software` device is a GPU API emulated on the CPU. `units` counts or estimates multiprocessors or cores."""

    api: str
    name: str
    kind: Literal["gpu", "cpu", "software"]
    units: int


class Player(Protocol):
    """Each call means what its namesake in nnc/runtime.h does. Arguments are checked and arrays are dense already."""

    device_info: DeviceInfo
    variant: str
    precision: str
    tensors: Sequence[Tensor]
    entries: Mapping[str, Entry]
    bytes_per_row: int

    @property
    def batch_limit(self) -> int: ...

    def resize(self, max_batch: int) -> None: ...

    def set_batch(self, rows: int) -> None: ...

    def set_dataset(self, rows: int, shuffle: bool) -> None: ...

    def is_shared(self, tensor: Tensor) -> bool:
        """Whether the host has the tensor's buffer, and so may fill it on the device."""

    def write(self, arrays: Mapping[Tensor, Array]) -> None: ...

    def read(self, tensor: Tensor, out: Array) -> None: ...

    def run(self, entry: Entry, times: int) -> None: ...

    def wait(self) -> None: ...

    def close(self) -> None: ...
