"""Read and write the C program's own memory, after checking that it is there."""

import ctypes
import mmap
import os
from typing import Any

from tilefold.acl.runtime import address_space
from tilefold.acl.status import Cause, Fault, Refusal

_is_mapped = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int)(
    ("msync", ctypes.CDLL(None))
)
_MS_ASYNC = 1  # does nothing, but fails on a range with a hole


class Caller(ctypes.Structure):
    """The calling thread's status, context and error message, laid out as in sdk/c/embed.c."""

    _fields_ = (("status", ctypes.c_int64), ("context", ctypes.c_int64), ("message", ctypes.c_char * 1024))


def check_not_null(name: str, address: int) -> None:
    if not address:
        raise Refusal(f"{name} is a null pointer", Cause.NULL)


def check_host(name: str, address: int, size: int) -> None:
    check_not_null(name, address)
    if address < address_space.device.stop and address + size > address_space.device.start:
        raise Fault(f"{name} is {address:#x}, which is device memory; it must be host memory")
    lead = address % mmap.PAGESIZE
    if address + size >> 63 or _is_mapped(address - lead, lead + size, _MS_ASYNC):
        raise Fault(f"{name} is {address:#x}, where the program has no {size} bytes of memory")


def at(name: str, address: int, kind: Any = ctypes.c_uint64) -> Any:
    """A ctypes value at a host address. A bad address is refused, so call this before changing any state."""
    check_host(name, address, ctypes.sizeof(kind))
    return kind.from_address(address)


def string_at(name: str, address: int) -> str:
    check_host(name, address, 1)
    return os.fsdecode(ctypes.string_at(address))


def signed(word: int) -> int:
    return word - (word >> 63 << 64)
