"""A sorted strip as float64, with NaN after each slice's elements, and what a statistic asks of its columns.

A *range* is, in each lane, a first rank and a count of elements.
"""

import math
from typing import NamedTuple

from tilefold.cpu.compiler.markers import helper, inline
from tilefold.cpu.simd.floats import power_of_two
from tilefold.cpu.simd.memory import gather, load
from tilefold.cpu.simd.vector import Vec, across, any_lane, constant, full, maximum, minimum, sqrt, where
from tilefold.dtypes import F64, I32, I64, U64

LANES = 8
ROW_BYTES = 8 * LANES
ROWS_AT_ONCE = 4  # The kernels are given a `length` that is a multiple of this, with rows of NaN to fill it.
MAD_TO_STD = 1.482602218505602  # for normal data

Pair = tuple[Vec, Vec]


class ColumnSettings(NamedTuple):
    """A record of bits, where the values are floats."""

    first: int
    second: int = 0
    passes: int = 0


@inline
def number(bits: int) -> Vec:
    return full(bits, I64, LANES).view(F64)


def row(rows: int, rank: int) -> Vec:
    return load(rows + rank * ROW_BYTES, F64, LANES)


def at(rows: int, ranks: Vec) -> Vec:
    """There is a spare row after the last, and a negative rank counts as 0."""
    return gather(rows, maximum(ranks, 0) * ROW_BYTES + constant(range(0, ROW_BYTES, 8), I32), F64)


def halfway(a: Vec, b: Vec) -> Vec:
    return where(abs(a + b) < math.inf, (a + b) * 0.5, a * 0.5 + b * 0.5)


@inline
def median_of(rows: int, span: Pair) -> Vec:
    first, count = span
    return where(count > 0, halfway(at(rows, first + (count - 1 >> 1)), at(rows, first + (count >> 1))), math.nan)


@inline
def scale_of(rows: int, span: Pair) -> Vec:
    """A power of two that brings the range's largest magnitude near 1, so that no sum or square overflows."""
    largest = maximum(abs(at(rows, span[0])), abs(at(rows, span[0] + span[1] - 1)))
    exponent = (largest.view(U64) >> 52).view(I64) - 1023
    return power_of_two(maximum(minimum(exponent * -1, 1000), -1000))


@inline
def _no_range() -> Pair:
    return (full(0, I64, LANES),) * 2


@inline
def _count_below(below: Vec, rows: int, rank: int, bounds: Pair) -> tuple[Vec, int]:
    """Count a few rows upwards from `rank`. Also tell whether the rows after them may have more."""
    masks = [row(rows, rank + step) < bounds[0] for step in range(ROWS_AT_ONCE)]
    for is_below in masks:
        below = below - is_below.spread(I64)
    return below, any_lane(masks[-1])


@inline
def _count_beyond(beyond: Vec, rows: int, stop: int, bounds: Pair) -> tuple[Vec, int]:
    """Do likewise downwards from `stop`, for what is above the bounds or NaN."""
    masks = [~(row(rows, stop - 1 - step) <= bounds[1]) for step in range(ROWS_AT_ONCE)]
    for is_beyond in masks:
        beyond = beyond - is_beyond.spread(I64)
    return beyond, any_lane(masks[-1])


@inline
def _as_range(below: Vec, beyond: Vec, length: int, bounds: Pair) -> Pair:
    inside = below.like(length) - beyond - below
    return below.astype(I32), where(bounds[0] <= bounds[1], inside, 0).astype(I32)


@helper
def range_within(rows: int, length: int, bounds: Pair) -> Pair:
    """What lies outside the bounds is at the ends of the columns, so the middle rows are seldom read."""
    below, beyond = _no_range()
    for rank in range(0, length, ROWS_AT_ONCE):
        below, has_more = _count_below(below, rows, rank, bounds)
        if not has_more:
            break
    for stop in range(length, 0, -ROWS_AT_ONCE):
        beyond, has_more = _count_beyond(beyond, rows, stop, bounds)
        if not has_more:
            break
    return _as_range(below, beyond, length, bounds)


@inline
def _extent(span: Pair) -> tuple[int, int]:
    return across("max", span[0]).as_int(), across("min", span[0] + span[1]).as_int()


@helper
def rows_in_all(span: Pair) -> tuple[int, int]:
    """Give a stretch of rows, in whole steps, that lies within every lane's range."""
    first, stop = _extent(span)
    first = (first | ROWS_AT_ONCE - 1) + 1  # Leaving out a few more makes the loops' lengths easy to predict.
    return first, max(first, stop & -ROWS_AT_ONCE)


@inline
def _no_sums() -> tuple[Pair, Vec]:
    return (full(0, F64, LANES),) * 2, full(1, F64, LANES)


@inline
def _add_rows(sums: Pair, rows: int, rank: int, bounds: Pair | None, median: Vec, scale: Vec) -> Pair:
    """With no bounds, every element counts."""
    for step in range(ROWS_AT_ONCE):
        x = row(rows, rank + step)
        distance = x * scale - median * scale
        if bounds is not None:
            distance = where((x >= bounds[0]) & (x <= bounds[1]), distance, 0)
        sums = sums[0] + distance, sums[1] + distance * distance
    return sums


@inline
def _finish_sums(sums: Pair, span: Pair, median: Vec, scale: Vec) -> Pair:
    count = span[1].astype(F64)
    offset = sums[0] / count
    return (median * scale + offset) / scale, sqrt(abs(sums[1] - sums[0] * offset) / count) / scale


@helper
def mean_and_std(rows: int, length: int, bounds: Pair, span: Pair, median: Vec, rescales: bool) -> Pair:
    """The median lies within one standard deviation of the mean, so distances from it lose nothing to cancellation."""
    sums, scale = _no_sums()
    if rescales:
        scale = scale_of(rows, span)
    first, stop = rows_in_all(span)
    for rank in range(0, min(first, length), ROWS_AT_ONCE):
        sums = _add_rows(sums, rows, rank, bounds, median, scale)
    for rank in range(first, stop, ROWS_AT_ONCE):
        sums = _add_rows(sums, rows, rank, None, median, scale)
    for rank in range(stop, length, ROWS_AT_ONCE):
        sums = _add_rows(sums, rows, rank, bounds, median, scale)
    return _finish_sums(sums, span, median, scale)


@inline
def _begin_window(span: Pair) -> tuple[Vec, Pair]:
    first, count = span
    size = count + 1 >> 1
    return size, (first, first + count - size)


@inline
def _is_open(starts: Pair) -> int:
    return any_lane(starts[0] < starts[1])


@inline
def _halve(starts: Pair, rows: int, size: Vec, median: Vec) -> Pair:
    low, high = starts
    middle = low + high >> 1
    moves_up = (low < high) & (median - at(rows, middle) > at(rows, middle + size) - median)
    return where(moves_up, middle + 1, low), where(moves_up, high, middle)


@inline
def _finish_window(start: Vec, rows: int, size: Vec, span: Pair, median: Vec) -> Vec:
    first, count = span
    lower = maximum(abs(median - at(rows, start)), abs(at(rows, start + size - 1) - median))
    before = where(start > first, median - at(rows, start - 1), math.inf)
    after = where(start + size < first + count, at(rows, start + size) - median, math.inf)
    found = where((count & 1) == 1, lower, halfway(lower, minimum(abs(before), abs(after))))
    return where(abs(median) < math.inf, found, math.nan)


@helper
def median_distance(rows: int, span: Pair, median: Vec) -> Vec:
    """The nearer half of the elements is a window of neighbouring ranks, whose start bisection finds."""
    size, starts = _begin_window(span)
    while _is_open(starts):
        starts = _halve(starts, rows, size, median)
    return _finish_window(starts[0], rows, size, span, median)
