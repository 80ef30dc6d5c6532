"""Rough counts of the cycles that each way of selecting takes for one slice. The planner takes the least.

They follow from the lanes and instructions of the target, with constants that were fitted on Zen 5, for AVX-512 and
AVX2. A choice between them changes only the time.
"""

import math
from typing import NamedTuple

from tilefold.cpu.runtime.target import has_wide_minimum, vector_bytes
from tilefold.cpu.sort import plan as sorting
from tilefold.dtypes import F64, I64, DType, is_float
from tilefold.sizes import ceil_div

_TRANSPOSING = 0.07  # for each byte
_SEARCHING = 3.5  # for each row of a strip, to find the index


class Slices(NamedTuple):
    dtype: DType
    number: int
    length: int
    are_lines: bool  # whether each slice lies along memory, and not across it


def _in_lanes(slices: Slices, per_row: float, has_index: bool) -> float:
    per_row += _SEARCHING * has_index
    per_row += _TRANSPOSING * vector_bytes() * slices.are_lines
    strips = ceil_div(slices.number, sorting.lanes_for(slices.dtype))
    return strips * slices.length * per_row / slices.number


def _of_an_exchange(keys: DType) -> float:
    """Without a minimum of 64-bit integers, an exchange takes a comparison and two blends."""
    return 1.7 if keys.itemsize == 8 and not is_float(keys) and not has_wide_minimum() else 1


def sorted_in_lanes(slices: Slices, has_index: bool) -> float:
    levels = math.log2(max(1, slices.length / 8))
    keys = slices.dtype if slices.dtype != F64 else I64
    return _in_lanes(slices, (9 + 0.6 * levels * levels) * _of_an_exchange(keys), has_index)


def fused_median(slices: Slices, has_index: bool) -> float:
    levels = math.log2(max(1, slices.length / 16))
    return _in_lanes(slices, (5 + 0.55 * levels * levels) * _of_an_exchange(slices.dtype), has_index)


def _as_lines(slices: Slices) -> float:
    return 0 if slices.are_lines else _TRANSPOSING * slices.length * slices.dtype.itemsize


def by_bisection(slices: Slices, ranks: int, interpolates: bool) -> float:
    per_byte = 0.15 + 0.07 * interpolates
    return _as_lines(slices) + ranks * (450 + slices.length * (0.1 + per_byte * slices.dtype.itemsize))


def in_buckets(slices: Slices, ranks: int) -> float:
    return _as_lines(slices) + 3000 + 4 * slices.length + 450 * ranks
