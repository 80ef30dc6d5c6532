"""Steps on byte planes that both ways of selecting share.

A selection settles one byte of the wanted key at a time, by bisection: each pass counts the candidates under a
threshold. So it takes at most eight passes per byte whatever the data, moves no element, and leaves the ties in their
original order. It keeps two working planes: `gone` marks the elements that are out of the running, and `digits` holds
the current byte, with its top bit flipped for a signed comparison, or the largest value where the element is gone.
"""

from tilefold.cpu.compiler.markers import inline
from tilefold.cpu.select.job import CELL_LANES
from tilefold.cpu.simd.memory import load, store
from tilefold.cpu.simd.vector import Vec, full, maximum, minimum
from tilefold.dtypes import I8, U8

Extent = tuple[Vec, Vec]


@inline
def plane(address: int) -> Vec:
    return load(address, U8, CELL_LANES)


@inline
def every_lane(value: int) -> Vec:
    return full(value, U8, CELL_LANES)


@inline
def gone_after(gone: int, digits: int, low: Vec, high: Vec) -> Vec:
    """Those gone already, and those whose current byte is not from `low` to `high`."""
    return plane(gone) | (plane(digits) - (low ^ 0x80) > high - low).spread(U8)


@inline
def take_up(extent: Extent, byte: int, is_gone: Vec, gone: int, digits: int) -> Extent:
    """Make `byte` the current one, and widen the extent of the candidates' values by it."""
    values = plane(byte)
    store(gone, is_gone)
    store(digits, (values | is_gone) ^ 0x80)
    return minimum(extent[0], values | is_gone), maximum(extent[1], values & ~is_gone)


@inline
def count_under(counts: Vec, digits: int, threshold: Vec) -> Vec:
    return counts - (plane(digits).view(I8) < (threshold ^ 0x80).view(I8)).spread(U8)
