"""Exact sets of Unified Buffer bytes, as bit masks."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from tilefold.dtypes import Array


class Region(NamedTuple):
    """Byte `start + i` belongs if bit i is set. It is never empty: None stands for that."""

    start: int
    stop: int
    bits: int


def _region(start: int, bits: int) -> Region | None:
    return Region(start, start + bits.bit_length(), bits) if bits else None


def _seen_from(region: Region, start: int) -> int:
    return region.bits << region.start - start if region.start >= start else region.bits >> start - region.start


@lru_cache(4096)  # so that a loop's repeated regions are one object, which is compared at once
def rectangle(start: int, pitch: int, rows: int, row_bytes: int) -> Region:
    bits, done = (1 << row_bytes) - 1, 1
    while done < rows:
        more = min(done, rows - done)
        bits, done = bits | bits << more * pitch, done + more
    return Region(start, start + bits.bit_length(), bits)


def common(a: Region, b: Region | None) -> Region | None:
    if a is b:
        return a
    if b is None or a.stop <= b.start or b.stop <= a.start:
        return None
    return _region(a.start, a.bits & _seen_from(b, a.start))


def without(a: Region, b: Region) -> Region | None:
    if a is b:
        return None
    shared = common(a, b)
    return _region(a.start, a.bits ^ shared.bits) if shared else a


def union(a: Region | None, b: Region) -> Region:
    if a is None or a is b:
        return b
    start = min(a.start, b.start)
    return Region(start, max(a.stop, b.stop), _seen_from(a, start) | _seen_from(b, start))


def as_mask(region: Region, start: int, size: int) -> Array:
    """A bool for each of `size` bytes from `start`, which must cover the region."""
    packed = np.frombuffer(_seen_from(region, start).to_bytes(size // 8 + 1, "little"), np.uint8)
    return np.unpackbits(packed, count=size, bitorder="little").view(bool)


def from_mask(mask: Array, start: int) -> Region | None:
    return _region(start, int.from_bytes(np.packbits(mask, bitorder="little").tobytes(), "little"))


def first_byte(region: Region) -> int:
    return region.start + (region.bits & -region.bits).bit_length() - 1
