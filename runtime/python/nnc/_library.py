"""nnc/runtime.h for ctypes. The library is loaded at its first use, so `nnc.webgpu` works without it."""

from __future__ import annotations

import ctypes
import functools
import os
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from ctypes import POINTER, c_bool, c_char_p, c_int, c_int64, c_size_t, c_uint32, c_uint64, c_void_p
from importlib import resources
from typing import Any

from ._errors import ArgumentError, BundleError, DeviceError, Error, NoDeviceError, OutOfMemoryError, warn

_FILE = "libnnc-runtime.so"
_ERRORS = {1: ArgumentError, 2: BundleError, 3: NoDeviceError, 4: OutOfMemoryError, 5: DeviceError}


def _struct(name: str, /, **fields: Any) -> Any:
    return type(name, (ctypes.Structure,), {"_fields_": list(fields.items())})


# A struct may end before the header's does: descriptors carry their size, and the others are read through pointers.
DeviceDesc = _struct("nnc_device_desc", size=c_size_t, api=c_char_p, name=c_char_p, validate=c_bool)
Size = _struct("nnc_size", name=c_char_p, value=c_uint32)
ModelDesc = _struct(
    "nnc_model_desc",
    size=c_size_t,
    max_batch=c_uint32,
    seed=c_uint32,
    variant=c_char_p,
    workgroups=c_uint32,
    poison=c_bool,
    schedule=c_char_p,
    untrained=c_bool,
    unchecked=c_bool,
    on_kernel_loaded=c_void_p,
    user=c_void_p,
    sizes=POINTER(Size),
    size_count=c_size_t,
)
LaunchDesc = _struct(
    "nnc_launch_desc",
    size=c_size_t,
    entry=c_char_p,
    batch=c_uint32,
    sizes=POINTER(Size),
    size_count=c_size_t,
    addresses=POINTER(c_uint64),
    address_count=c_size_t,
    stream=c_void_p,
)
BundleFile = _struct("nnc_bundle_file", name=c_char_p, bytes=c_char_p, size=c_size_t)
_DeviceInfo = _struct("nnc_device_info", api=c_char_p, name=c_char_p, kind=c_int, units=c_uint32)
_MissingApi = _struct("nnc_missing_api", api=c_char_p, reason=c_char_p)
_ModelInfo = _struct(
    "nnc_model_info",
    variant=c_char_p,
    precision=c_char_p,
    batch_limit=c_uint32,
    bytes_per_row=c_uint64,
    device_bytes=c_uint64,
    dataset_bytes=c_uint64,
    shortfall=c_char_p,
)
_StorageInfo = _struct("nnc_storage_info", bits=c_uint32, rank=c_size_t, shape=POINTER(c_int64), scales=c_size_t)
_TensorInfo = _struct(
    "nnc_tensor_info",
    name=c_char_p,
    role=c_int,
    type=c_int,
    rank=c_size_t,
    shape=POINTER(c_int64),
    axes=POINTER(c_char_p),
    storage=POINTER(_StorageInfo),
)
_EntryInfo = _struct(
    "nnc_entry_info",
    name=c_char_p,
    dispatch_count=c_size_t,
    read_count=c_size_t,
    reads=POINTER(c_size_t),
    write_count=c_size_t,
    writes=POINTER(c_size_t),
    schedule=c_char_p,
    batch_limit=c_uint32,
    bytes_per_row=c_uint64,
    chunk_passes=c_uint32,
    chunk_limit=c_uint32,
)

_OUT = POINTER(c_void_p)
# The arguments of the calls that return an error.
_FALLIBLE: dict[str, list[Any]] = {
    "nnc_bundle_open_memory": [POINTER(BundleFile), c_size_t, _OUT],
    "nnc_device_list_create": [_OUT],
    "nnc_device_open": [POINTER(DeviceDesc), _OUT],
    "nnc_model_create": [c_void_p, c_void_p, POINTER(ModelDesc), _OUT],
    "nnc_model_set_batch": [c_void_p, c_uint32],
    "nnc_model_set_sizes": [c_void_p, POINTER(Size), c_size_t],
    "nnc_model_resize": [c_void_p, c_uint32],
    "nnc_model_set_dataset": [c_void_p, c_uint32, c_bool],
    "nnc_model_write": [c_void_p, c_int, c_char_p, c_void_p, c_size_t],
    "nnc_model_read": [c_void_p, c_int, c_char_p, c_void_p, c_size_t],
    "nnc_model_run": [c_void_p, c_char_p, c_uint64],
    "nnc_model_wait": [c_void_p],
    "nnc_launcher_create": [c_void_p, c_void_p, _OUT],
    "nnc_launcher_run": [c_void_p, POINTER(LaunchDesc)],
}
# The result and the arguments of the others.
_INFALLIBLE: dict[str, tuple[Any, list[Any]]] = {
    "nnc_error_code": (c_int, [c_void_p]),
    "nnc_error_message": (c_char_p, [c_void_p]),
    "nnc_device_list_device": (POINTER(_DeviceInfo), [c_void_p, c_size_t]),
    "nnc_device_list_missing": (POINTER(_MissingApi), [c_void_p, c_size_t]),
    "nnc_device_describe": (POINTER(_DeviceInfo), [c_void_p]),
    "nnc_model_describe": (POINTER(_ModelInfo), [c_void_p]),
    "nnc_model_tensor": (POINTER(_TensorInfo), [c_void_p, c_size_t]),
    "nnc_model_entry": (POINTER(_EntryInfo), [c_void_p, c_size_t]),
    "nnc_launcher_variant": (c_char_p, [c_void_p]),
    **{
        f"nnc_{kind}_destroy": (None, [c_void_p])
        for kind in ("error", "bundle", "device_list", "device", "model", "launcher")
    },
}


@functools.cache
def library() -> ctypes.CDLL:
    try:
        loaded = ctypes.CDLL(str(resources.files("nnc") / _FILE))
    except OSError as problem:
        raise NoDeviceError(f"the C runtime does not load, so only nnc.webgpu can run a model: {problem}") from None
    for name, arguments in _FALLIBLE.items():
        function = getattr(loaded, name)
        function.restype, function.argtypes, function.errcheck = c_void_p, arguments, _raise_error
    for name, signature in _INFALLIBLE.items():
        function = getattr(loaded, name)
        function.restype, function.argtypes = signature
    # pip shows nothing of a build that succeeds.
    if (notice := resources.files("nnc") / "left_out.txt").is_file():
        warn(notice.read_text().strip())
    return loaded


def _raise_error(error: int | None, *_: object) -> None:
    if error:
        code, message = library().nnc_error_code(error), library().nnc_error_message(error)
        library().nnc_error_destroy(error)
        raise _ERRORS.get(code, Error)(decode(message))


def encode(text: str | None) -> bytes | None:
    if text is not None and "\0" in text:
        raise ArgumentError(f"{text!r} holds a null character")
    return None if text is None else text.encode(errors="backslashreplace")


def decode(text: bytes) -> str:
    return text.decode(errors="replace")


def items(get: Callable[[c_void_p, int], Any], owner: c_void_p) -> Iterator[Any]:
    """What a function gives for each index, until it gives NULL."""
    index = 0
    while pointer := get(owner, index):
        yield pointer.contents
        index += 1


class Handle:
    """Owns a C object, and destroys it once: when it is closed or collected, or when the interpreter exits.

    ctypes lets other threads run during a call, so a lock keeps them from destroying an object that is in use. A forked
    child has none of the runtime's or the driver's threads, so there the object is neither used nor destroyed.
    """

    def __init__(self, kind: str, create: Callable[..., None], *arguments: object) -> None:
        self._kind = kind
        self._pointer = c_void_p()
        self._lock = threading.Lock()
        self._process = os.getpid()
        destroy = getattr(library(), f"nnc_{kind}_destroy")
        self.close = weakref.finalize(self, self._destroy, destroy, self._pointer, self._lock, self._process)
        create(*arguments, self._pointer)

    @contextmanager
    def borrow(self) -> Iterator[c_void_p]:
        if os.getpid() != self._process:
            raise ArgumentError(f"the {self._kind} belongs to the process that this one was forked from")
        with self._lock:
            if not self._pointer:
                raise ArgumentError(f"the {self._kind} is closed")
            yield self._pointer

    @staticmethod
    def _destroy(destroy: Callable[[int | None], None], pointer: c_void_p, lock: threading.Lock, process: int) -> None:
        if os.getpid() == process:
            with lock:
                address, pointer.value = pointer.value, None
                destroy(address)
