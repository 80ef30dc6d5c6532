"""The range of addresses that sdk/c/embed.c reserves, and how it is divided. None of it is accessible at first."""

import ctypes
import mmap

import numpy as np

from tilefold.dtypes import Array

device = range(0)  # stays inaccessible, since a device's data is kept elsewhere
pinned = range(0)  # holds the blocks from aclrtMallocHost
shadow = range(0)  # has one byte for each pinned byte; see pinned.py

_libc = ctypes.CDLL(None)
_NO_ACCESS = 0


def divide(start: int, size: int) -> None:
    global device, pinned, shadow
    device = range(start, start + size // 2)
    pinned = range(device.stop, device.stop + size // 4)
    shadow = range(pinned.stop, pinned.stop + size // 4)
    # The program looks up the shadow of any address in the pinned range, allocated or not.
    _protect(shadow.start, len(shadow), mmap.PROT_READ)


def shadow_of(address: int) -> int:
    return address - pinned.start + shadow.start


def _protect(address: int, size: int, access: int) -> None:
    if _libc.mprotect(ctypes.c_void_p(address), ctypes.c_size_t(size), access):
        raise MemoryError(f"cannot map {size} bytes")


def open_pinned(address: int, size: int) -> None:
    for start in (shadow_of(address), address):
        _protect(start, size, mmap.PROT_READ | mmap.PROT_WRITE)


def close_pinned(address: int, size: int) -> None:
    """Give a block's pages back. Host code that still touches them then crashes, which embed.c reports."""
    for start, access in ((address, _NO_ACCESS), (shadow_of(address), mmap.PROT_READ)):
        _protect(start, size, access)
        _libc.madvise(ctypes.c_void_p(start), ctypes.c_size_t(size), mmap.MADV_DONTNEED)


class _RawMemory:
    def __init__(self, address: int, size: int) -> None:
        self.__array_interface__ = {"version": 3, "data": (address, False), "shape": (size,), "typestr": "|u1"}


def bytes_at(address: int, size: int) -> Array:
    """View the process's own memory, with no check."""
    return np.asarray(_RawMemory(address, size))
