"""Where arrays lie in memory."""

import os
import sys

import numpy as np

from tilefold.dtypes import Array

_MOST_CANDIDATES = 10_000  # for an overlap that NumPy examines, before it gives up and assumes one


def address_of(array: Array) -> int:
    return int(array.ctypes.data)


def overlaps_itself(x: Array) -> bool:
    """Tell whether two elements of an array share a byte."""
    if x.flags.forc:  # It is contiguous.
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
    """Tell whether two arrays may share a byte. Interleaved views, like a record's fields, are seen not to."""
    return bool(np.may_share_memory(a, b, max_work=_MOST_CANDIDATES))  # type: ignore[arg-type]


def check_fits_in_memory(size: int, what: str) -> None:
    """Refuse a hopeless size. The system may promise far more than it has, and end the process once that is used."""
    most = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") if hasattr(os, "sysconf") else sys.maxsize
    if size > most:
        raise ValueError(f"{what} would take {size} bytes, and this machine has {most}")
