"""View the arrays of libraries that speak DLPack, such as JAX, as NumPy arrays. That includes bfloat16."""

from __future__ import annotations

import ctypes
from contextlib import suppress
from typing import TYPE_CHECKING, Protocol

import numpy as np

from tilefold.dtypes import Array, bfloat16

if TYPE_CHECKING:
    from typing_extensions import CapsuleType

# These numbers and layouts are those of dlpack.h.
_CPU = 1
_HOST_DEVICES = _CPU, 3, 11  # plain memory, and the page-locked memory of CUDA and of ROCm
_UINT = 1
_BFLOAT = 4
_POINTER_BYTES = ctypes.sizeof(ctypes.c_void_p)
_VERSIONED_HEADER_BYTES = 16 + 2 * _POINTER_BYTES  # the version, the owner, the deleter and the flags
_TYPE_CODE_OFFSET = _POINTER_BYTES + 12  # after a tensor's address, device and rank

_REFUSALS = BufferError, RuntimeError, TypeError, ValueError  # what libraries raise for what they cannot export


class Exporter(Protocol):
    def __dlpack_device__(self) -> tuple[int, int]: ...
    def __dlpack__(self, **options: object) -> CapsuleType: ...


def as_array(x: Exporter, name: str) -> Array:
    """View `x` in place if its library allows that, and otherwise let it convert itself."""
    device = _device_of(x)
    if device not in _HOST_DEVICES:
        raise TypeError(f"{name} is on a device that tilefold cannot serve ({device!r}); move it to the CPU yourself")
    with suppress(*_REFUSALS):
        return np.from_dlpack(x)
    with suppress(*_REFUSALS):
        return np.from_dlpack(_Relabelled(x)).view(bfloat16())
    return np.asanyarray(x)


def _device_of(x: Exporter) -> int | str:
    try:
        return x.__dlpack_device__()[0]
    except _REFUSALS:
        # A JAX array that is spread over several devices cannot name one, but it lists them.
        devices = x.devices() if hasattr(x, "devices") else ()
        return _CPU if all(device.platform == "cpu" for device in devices) else "several"


class _Relabelled:
    """Offers bfloat16 data as uint16, which NumPy's importer takes."""

    def __init__(self, source: Exporter) -> None:
        self._source = source

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._source.__dlpack_device__()

    def __dlpack__(self, **options: object) -> CapsuleType:
        capsule = self._source.__dlpack__(**options)
        type_code = ctypes.c_uint8.from_address(_tensor_address(capsule) + _TYPE_CODE_OFFSET)
        if type_code.value != _BFLOAT:
            raise BufferError("not bfloat16")
        type_code.value = _UINT
        return capsule


def _tensor_address(capsule: object) -> int:
    """Find the `DLTensor` in a capsule."""
    api = ctypes.pythonapi
    name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", api))
    pointer_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(("PyCapsule_GetPointer", api))
    name = name_of(capsule)
    address: int = pointer_of(capsule, name)
    if name != b"dltensor_versioned":
        return address
    major_version = ctypes.c_uint32.from_address(address).value
    if major_version != 1:
        raise BufferError("an unknown major version of DLPack")
    return address + _VERSIONED_HEADER_BYTES
