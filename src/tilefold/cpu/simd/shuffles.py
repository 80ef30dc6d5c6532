"""Rearrangements, built from moves within 16-byte groups, which every instruction set does in one step."""

from collections.abc import Sequence

from tilefold.cpu.simd.vector import Vec, shuffle
from tilefold.dtypes import U8, unsigned

GROUP_BYTES = 16


def concatenate(parts: Sequence[Vec]) -> Vec:
    """Join a power-of-two number of like vectors."""
    if len(parts) == 1:
        return parts[0]
    half = len(parts) // 2
    low, high = concatenate(parts[:half]), concatenate(parts[half:])
    return shuffle(low, range(2 * low.lanes), high)


def halves(x: Vec) -> tuple[Vec, Vec]:
    return shuffle(x, range(x.lanes // 2)), shuffle(x, range(x.lanes // 2, x.lanes))


def _interleavings(side: int, lanes: int) -> list[list[int]]:
    """The orders that alternate two vectors' lanes, from the lower and from the upper half of each group."""
    return [
        [group + start + i // 2 + i % 2 * lanes for group in range(0, lanes, side) for i in range(side)]
        for start in (0, side // 2)
    ]


def transpose_groups(rows: Sequence[Vec]) -> list[Vec]:
    """Transpose the square that each 16-byte group forms across `rows`."""
    side = len(rows)
    interleavings = _interleavings(side, rows[0].lanes)
    for _ in range(side.bit_length() - 1):
        rows = [shuffle(rows[i], order, rows[i + side // 2]) for i in range(side // 2) for order in interleavings]
    return list(rows)


def byte_planes(parts: Sequence[Vec]) -> list[Vec]:
    """Split integers into one vector per byte, the most significant first.

    There is a part per byte of the type. Group g of a plane takes its lanes from group g of each part in turn.
    """
    size = len(parts)
    if size == 1:
        return [parts[0].view(U8)]
    groups = range(0, parts[0].lanes * size, GROUP_BYTES)
    by_byte = [group + at for group in groups for byte in range(size) for at in range(byte, GROUP_BYTES, size)]
    rows = [shuffle(part.view(U8), by_byte).view(unsigned(GROUP_BYTES // size)) for part in parts]
    return [plane.view(U8) for plane in reversed(transpose_groups(rows))]


def join_planes(planes: Sequence[Vec]) -> list[Vec]:
    """Undoes `byte_planes`."""
    if len(planes) == 1:
        return list(planes)
    half, wider = len(planes) // 2, unsigned(len(planes))
    joined = []
    for high, low in zip(join_planes(planes[:half]), join_planes(planes[half:]), strict=True):
        joined += [shuffle(low, order, high).view(wider) for order in _interleavings(GROUP_BYTES // half, low.lanes)]
    return joined
