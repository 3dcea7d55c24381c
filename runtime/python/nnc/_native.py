"""Devices and models of the C runtime."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Mapping, Sequence
from typing import Any

from ._bundle import Bundle, as_bundle, choose_seed
from ._errors import UINT32_MAX, whole
from ._library import DeviceDesc, Handle, ModelDesc, decode, encode, items, library
from ._model import BaseModel
from ._player import DeviceInfo
from ._tensors import ROLES, TYPES, Array, Entry, Tensor


def devices() -> list[DeviceInfo]:
    """The devices of this machine, best first."""
    with Handle("device_list", library().nnc_device_list_create).borrow() as found:
        return [_device_info(info) for info in items(library().nnc_device_list_device, found)]


def missing_apis() -> dict[str, str]:
    """Each API that has no device here, and why."""
    with Handle("device_list", library().nnc_device_list_create).borrow() as found:
        return {decode(item.api): decode(item.reason) for item in items(library().nnc_device_list_missing, found)}


class Device:
    """An open device, for several models to share. Closing it leaves them running.

    `name` is part of the device's name, or its position among those of the API; by default it is the best. `validate`
    loads Vulkan's validation layer, and makes an error of whatever that says.
    """

    def __init__(self, api: str, name: str | int | None = None, *, validate: bool = False) -> None:
        desc = DeviceDesc(ctypes.sizeof(DeviceDesc), encode(api), encode(None if name is None else str(name)), validate)
        self._handle = Handle("device", library().nnc_device_open, desc)
        with self._handle.borrow() as device:
            self.info = _device_info(library().nnc_device_describe(device).contents)

    def close(self) -> None:
        self._handle.close()

    def __enter__(self) -> Device:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<nnc.Device {self.info.api}: {self.info.name}>"


class Model(BaseModel):
    """A bundle on a device of the C runtime, with weights drawn from `seed`, which is by default the model's.

    `device` is a `Device`, or the name or position of one; by default it is the best of the bundle's API. `variant`,
    `schedule` and `workgroups` mean what they do for nnc-run.
    """

    def __init__(
        self,
        bundle: Bundle | str | os.PathLike[str],
        device: Device | str | int | None = None,
        *,
        seed: int | None = None,
        max_batch: int = 1,
        variant: str | None = None,
        schedule: str | None = None,
        workgroups: int | None = None,
    ) -> None:
        bundle = as_bundle(bundle)
        desc = ModelDesc(
            size=ctypes.sizeof(ModelDesc),
            seed=choose_seed(bundle, seed),
            variant=encode(variant),
            schedule=encode(schedule),
            workgroups=0 if workgroups is None else whole("workgroups", workgroups, 1, UINT32_MAX),
        )
        opened = device if isinstance(device, Device) else Device(bundle.api, device)
        super().__init__(bundle, _NativePlayer(bundle, opened, desc), max_batch)


class _NativePlayer:
    def __init__(self, bundle: Bundle, device: Device, desc: object) -> None:
        self._c = c = library()
        # In C, a model keeps its device and its bundle alive.
        opened = Handle("bundle", c.nnc_bundle_open, os.fsencode(bundle.folder))
        with device._handle.borrow() as device_pointer, opened.borrow() as bundle_pointer:
            self._handle = Handle("model", c.nnc_model_create, device_pointer, bundle_pointer, desc)
        self._batch = 1
        self.device_info = device.info
        with self._handle.borrow() as model:
            info = c.nnc_model_describe(model).contents
            self.variant, self.precision = decode(info.variant), decode(info.precision)
            self.batch_limit: int = info.batch_limit
            self.bytes_per_row: int = info.bytes_per_row
            self.tensors: Sequence[Tensor] = tuple(map(_tensor, items(c.nnc_model_tensor, model)))
            entries = [_entry(item, self.tensors) for item in items(c.nnc_model_entry, model)]
        self.entries: Mapping[str, Entry] = {entry.name: entry for entry in entries}

    def resize(self, max_batch: int) -> None:
        self._batch = 0
        self._call(self._c.nnc_model_resize, max_batch)

    def set_batch(self, rows: int) -> None:
        if rows != self._batch:  # A write to the device may wait for it.
            self._batch = 0
            self._call(self._c.nnc_model_set_batch, rows)
            self._batch = rows

    def set_dataset(self, rows: int, shuffle: bool) -> None:
        self._call(self._c.nnc_model_set_dataset, rows, shuffle)

    def is_shared(self, tensor: Tensor) -> bool:
        return False

    def write(self, arrays: Mapping[Tensor, Array]) -> None:
        for tensor, array in arrays.items():
            self._copy(self._c.nnc_model_write, tensor, array)

    def read(self, tensor: Tensor, out: Array) -> None:
        self._copy(self._c.nnc_model_read, tensor, out)

    def run(self, entry: Entry, times: int) -> None:
        self._call(self._c.nnc_model_run, encode(entry.name), times)

    def wait(self) -> None:
        self._call(self._c.nnc_model_wait)

    def close(self) -> None:
        self._handle.close()

    def _copy(self, function: Any, tensor: Tensor, array: Array) -> None:
        self._call(function, ROLES.index(tensor.role), encode(tensor.name), array.ctypes.data, array.nbytes)

    def _call(self, function: Any, *arguments: object) -> None:
        with self._handle.borrow() as model:
            function(model, *arguments)


def _device_info(info: Any) -> DeviceInfo:
    return DeviceInfo(decode(info.api), decode(info.name), ("gpu", "cpu", "software")[info.kind], info.units)


def _tensor(info: Any) -> Tensor:
    shape = tuple(None if size < 0 else size for size in info.shape[: info.rank])
    return Tensor(decode(info.name), ROLES[info.role], TYPES[info.type], shape)


def _entry(info: Any, tensors: Sequence[Tensor]) -> Entry:
    reads, writes = info.reads[: info.read_count], info.writes[: info.write_count]
    return Entry(decode(info.name), tuple(tensors[i] for i in reads), tuple(tensors[i] for i in writes))
