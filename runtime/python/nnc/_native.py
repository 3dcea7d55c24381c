"""Devices and models of the C runtime."""

from __future__ import annotations

import ctypes
import functools
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, cast

from ._bundle import Bundle, as_bundle, choose_seed
from ._cache import cached_bundle
from ._compiler import Defines, Description, Source, flags_for, is_description
from ._errors import INT32_MAX, UINT32_MAX, ArgumentError, BundleError, NoDeviceError, whole
from ._library import BundleFile, DeviceDesc, Handle, ModelDesc, Size, decode, encode, items, library
from ._model import BaseModel
from ._player import DeviceInfo, controls_among
from ._tensors import ROLES, TYPES, Array, Entry, Storage, Tensor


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
    """A model on a device of the C runtime.

    A model file, an ONNX file or a dict is first compiled, for `target` or else for the device, and the result is
    cached. `entries` and `defines` mean what they do for `nnc.compile`.

    It starts from the weights that `nnc-run train` kept with the bundle, if any. Without those, `seed` asks for
    untrained ones.

    `device` is a `Device`, or the name or position of one; by default it is the best of the bundle's API. `variant`,
    `schedule` and `workgroups` mean what they do for nnc-run. `sizes` are the run-time sizes to start with.
    """

    def __init__(
        self,
        bundle: Bundle | Description,
        device: Device | str | int | None = None,
        *,
        seed: int | None = None,
        max_batch: int = 1,
        variant: str | None = None,
        schedule: str | None = None,
        workgroups: int | None = None,
        sizes: Mapping[str, int] | None = None,
        target: str | None = None,
        entries: Iterable[str] = (),
        defines: Defines | None = None,
    ) -> None:
        if is_description(bundle):
            if target is None:
                target, device = _choose_target(device)
            flags = flags_for(target, entries, defines) + variant_flags(target, variant)
            bundle, _ = cached_bundle(Source.of(cast(Description, bundle)), flags)
        elif target or entries or defines:
            raise ArgumentError("target, entries and defines go with a model to compile, and not with a bundle")
        bundle = as_bundle(cast("Bundle | str", bundle))
        sizes = bundle._formulas.change(bundle._formulas.tuned, sizes or {})
        desc = ModelDesc(
            size=ctypes.sizeof(ModelDesc),
            seed=choose_seed(bundle, seed),
            variant=encode(variant),
            schedule=encode(schedule),
            workgroups=0 if workgroups is None else whole("workgroups", workgroups, 1, UINT32_MAX),
            # The session makes the checks, for both players.
            untrained=True,
            unchecked=True,
            sizes=as_c_sizes(sizes),
            size_count=len(sizes),
        )
        opened = device if isinstance(device, Device) else Device(bundle.api, device)
        super().__init__(bundle, _NativePlayer(bundle, opened, desc), max_batch, sizes, untrained=seed is not None)


def _choose_target(device: Device | str | int | None) -> tuple[str, Device | str | int | None]:
    """As `nnc train` does. An API's name stands for its best device."""
    if isinstance(device, Device):
        return device.info.api, device
    if device == "cpu":
        return device, None
    found = devices()
    if device is None or str(device).isdigit():
        return next((info.api for info in found if info.kind == "gpu"), "cpu"), device
    for info in found:
        if device == info.api or str(device).lower() in info.name.lower():
            return info.api, None if device == info.api else device
    raise NoDeviceError(f"no device is called {device!r}; nnc.devices() lists them")


def variant_flags(target: str, variant: str | None = None) -> list[str]:
    """A processor refuses no kernel, so it needs only its best variant."""
    chosen = variant or (_best_cpu_variant() if target == "cpu" else None)
    return [f"--variant={chosen}"] if chosen else []


@functools.cache
def _best_cpu_variant() -> str:
    bundle, _ = cached_bundle(Source(Path("/"), "{inputs: {x: [1]}, model: [relu]}"), ["--target=cpu"])
    with Model(bundle) as model:
        return model.variant


class _NativePlayer:
    room = INT32_MAX

    def __init__(self, bundle: Bundle, device: Device, desc: object) -> None:
        self._c = c = library()
        # In C, a model keeps its device and its bundle alive.
        opened = open_bundle(bundle)
        with device._handle.borrow() as device_pointer, opened.borrow() as bundle_pointer:
            self._handle = Handle("model", c.nnc_model_create, device_pointer, bundle_pointer, desc)
        self._batch = 1
        self._written_rows: dict[Tensor, int] = {}
        self.device_info = device.info
        self.tensors: Sequence[Tensor] = ()
        with self._handle.borrow() as model:
            self._describe(model)

    def _describe(self, model: ctypes.c_void_p) -> None:
        info = self._c.nnc_model_describe(model).contents
        self.variant, self.precision, self.shortfall = map(decode, (info.variant, info.precision, info.shortfall))
        listed = list(items(self._c.nnc_model_tensor, model))
        known = {tensor: tensor for tensor in self.tensors}
        self.tensors = tuple(known.get(tensor, tensor) for tensor in (_tensor(item, listed) for item in listed))
        for tensor, item in zip(self.tensors, listed):
            tensor.shape = _shape(item)
        self.controls: Mapping[str, Tensor] = controls_among(self.tensors)
        entries = [_entry(item, self.tensors) for item in items(self._c.nnc_model_entry, model)]
        self.entries: Mapping[str, Entry] = {entry.name: entry for entry in entries}

    def resize(self, max_batch: int) -> None:
        self._batch = 0
        self._call(self._c.nnc_model_resize, max_batch)
        self._written_rows = {tensor: rows for tensor, rows in self._written_rows.items() if not tensor.has_rows}

    def set_sizes(self, sizes: Mapping[str, int]) -> None:
        shapes = {tensor: tensor.shape for tensor in self._written_rows}
        with self._handle.borrow() as model:
            self._c.nnc_model_set_sizes(model, as_c_sizes(sizes), len(sizes))
            self._describe(model)
        self._written_rows = {t: rows for t, rows in self._written_rows.items() if t.shape == shapes[t]}

    def set_batch(self, rows: int) -> None:
        if rows != self._batch:  # A write to the device may wait for it.
            self._batch = 0
            self._call(self._c.nnc_model_set_batch, rows)
            self._batch = rows

    def set_dataset(self, rows: int, shuffle: bool) -> None:
        self._call(self._c.nnc_model_set_dataset, rows, shuffle)

    def is_shared(self, tensor: Tensor) -> bool:
        return False

    def holds(self, tensor: Tensor, rows: int) -> bool:
        return self._written_rows.get(tensor, 0) >= (rows if tensor.has_rows else 1)

    def write(self, arrays: Mapping[Tensor, Array]) -> None:
        for tensor, array in arrays.items():
            self._copy(self._c.nnc_model_write, tensor, array)
            self._written_rows[tensor] = max(self._written_rows.get(tensor, 0), len(array) if tensor.has_rows else 1)

    def read(self, tensor: Tensor, out: Array) -> None:
        batch = self._batch
        is_partial = batch and tensor.has_rows and tensor.role != "dataset" and len(out) != batch
        try:
            if is_partial:
                self.set_batch(len(out))
            self._copy(self._c.nnc_model_read, tensor, out)
        finally:
            if is_partial:
                self.set_batch(batch)

    def run(self, entry: Entry, times: int) -> None:
        with self._handle.borrow() as model:
            try:
                self._c.nnc_model_run(model, encode(entry.name), times)
            finally:
                if decode(self._c.nnc_model_describe(model).contents.variant) != self.variant:
                    self._describe(model)

    def wait(self) -> None:
        self._call(self._c.nnc_model_wait)

    def close(self) -> None:
        self._handle.close()

    def _copy(self, function: Any, tensor: Tensor, array: Array) -> None:
        self._call(function, ROLES.index(tensor.role), encode(tensor.name), array.ctypes.data, array.nbytes)

    def _call(self, function: Any, *arguments: object) -> None:
        with self._handle.borrow() as model:
            function(model, *arguments)


def open_bundle(bundle: Bundle) -> Handle:
    files = [BundleFile(os.fsencode(name), contents, len(contents)) for name, contents in bundle._files.items()]
    try:
        return Handle("bundle", library().nnc_bundle_open_memory, (BundleFile * len(files))(*files), len(files))
    except BundleError as problem:
        raise BundleError(f"{bundle.folder}: {problem}") from None


def _device_info(info: Any) -> DeviceInfo:
    return DeviceInfo(decode(info.api), decode(info.name), ("gpu", "cpu", "software")[info.kind], info.units)


def as_c_sizes(sizes: Mapping[str, int]) -> Any:
    return (Size * len(sizes))(*(Size(encode(name), value) for name, value in sizes.items()))


def _shape(info: Any) -> tuple[int | None, ...]:
    return tuple(None if size < 0 else size for size in info.shape[: info.rank])


def _tensor(info: Any, others: Sequence[Any]) -> Tensor:
    shape, storage = _shape(info), None
    names = info.axes[: info.rank] if info.axes else []
    axes = tuple(size if name is None else decode(name) for size, name in zip(shape, names))
    if info.storage:
        stored = info.storage.contents
        storage = Storage(stored.bits, tuple(stored.shape[: stored.rank]), decode(others[stored.scales].name))
    return Tensor(decode(info.name), ROLES[info.role], TYPES[info.type], shape, axes, storage)


def _entry(info: Any, tensors: Sequence[Tensor]) -> Entry:
    reads = tuple(tensors[i] for i in info.reads[: info.read_count])
    writes = tuple(tensors[i] for i in info.writes[: info.write_count])
    return Entry(
        decode(info.name), reads, writes, info.batch_limit, info.bytes_per_row, info.chunk_passes, info.chunk_limit
    )
