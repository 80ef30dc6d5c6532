"""Where arrays lie in memory."""

import os
import sys

import numpy as np

from tilefold.dtypes import Array


def address_of(array: Array) -> int:
    return int(array.ctypes.data)


def overlaps_itself(x: Array) -> bool:
    if x.flags.forc:
        return False
    axes = sorted((abs(stride), size) for stride, size in zip(x.strides, x.shape, strict=True) if size > 1)
    reach = x.itemsize
    for stride, size in axes:
        if stride < x.itemsize:
            return True
        if stride < reach:  # the axes interleave, which only `as_strided` and its like can arrange
            offsets = sum(np.ix_(*(stride * np.arange(size) for stride, size in axes)))
            return bool((np.diff(np.sort(offsets, axis=None)) < x.itemsize).any())
        reach += stride * (size - 1)
    return False


def overlaps(a: Array, b: Array) -> bool:
    """False only if the two surely share no byte. Interleaved views, like a record's fields, do not."""
    return bool(np.may_share_memory(a, b, max_work=10_000))  # type: ignore[arg-type]


def check_fits_in_memory(size: int, what: str) -> None:
    """The system may promise far more than it has, and end the process only once the memory is used."""
    most = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") if hasattr(os, "sysconf") else sys.maxsize
    if size > most:
        raise ValueError(f"{what} would take {size} bytes, and this machine has {most}")
