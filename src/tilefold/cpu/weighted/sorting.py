"""Slices that fit a thread's scratch: sort the elements with their weights, and add those up in order."""

from collections.abc import Callable
from typing import NamedTuple

from tilefold.cpu.access.layout import Cuts, Walk
from tilefold.cpu.access.offsets import locate, piece
from tilefold.cpu.compiler.markers import helper, inline
from tilefold.cpu.simd.memory import load, store
from tilefold.cpu.simd.scalars import call, get, put, put_byte
from tilefold.cpu.simd.vector import Vec, any_lane, full
from tilefold.cpu.sort.keys import nan_key
from tilefold.cpu.weighted.picking import picked
from tilefold.cpu.weighted.reading import OWN_ARRAYS, PANEL, STAGED_WEIGHTS, WORK, Reading, key_reader, read_panel
from tilefold.dtypes import F64, DType, is_float

QUANTILES, VALUES_OUT, EMPTY_OUT = range(OWN_ARRAYS, OWN_ARRAYS + 3)  # a job's further arrays


class SortingPlan(NamedTuple):
    reading: Reading
    tiles: Cuts
    sort: int
    quantiles: int
    quantile_stride: int
    values: Walk
    empty: Walk


@inline
def _no_weight() -> Vec:
    return full(0, F64, 1)


@inline
def _accumulate(total: Vec, weight: int) -> Vec:
    """Replace a weight with the sum of those up to it."""
    total = total + load(weight, F64, 1)
    store(weight, total)
    return total


@inline
def _falls_short(weight_so_far: int, total: Vec, q: int) -> int:
    """Dividing first, as NumPy does, gives its answer where a share lies within rounding of `q`."""
    share = load(q, F64, 1)
    # The largest element must be the quantile at 1, however little it weighs.
    return any_lane((load(weight_so_far, F64, 1) / total < share) | (share == 1))


@helper
def _first_to_reach(sums: int, count: int, total: Vec, q: int) -> int:
    low = 0
    high = count - 1
    while low < high:
        middle = (low + high) >> 1
        if _falls_short(sums + 8 * middle, total, q):
            low = middle + 1
        else:
            high = middle
    return low


def selector(dtype: DType, result: DType, skipna: bool) -> Callable[[SortingPlan, int, int, int], int]:
    itemsize = dtype.itemsize
    key_at = key_reader(dtype)
    no_key = nan_key(dtype) if is_float(dtype) else 0

    @inline
    def leave(target: int, key: int, is_nan: int) -> None:
        store(target, picked(key, is_nan, dtype, result))

    def select(plan: SortingPlan, arrays: int, tile: int, scratch: int) -> int:
        length = plan.reading.source.positions.size
        keys = scratch + WORK
        weights = keys + 8 * length
        top, lines = piece(plan.tiles, tile)
        read_panel(plan.reading, arrays, top, lines, 0, length, scratch)
        for line in range(lines):
            address = get(scratch + PANEL, line)
            count = 0
            is_spoiled = 0
            for at in range(length):
                # As an integer, the weight of a hidden element is negative.
                weight = get(scratch + STAGED_WEIGHTS, line * length + at)
                key, is_nan = key_at(address + at * itemsize)
                put(keys, count, ~key)  # The sort puts the highest first.
                put(weights, count, weight)
                count += (weight > 0) & (not is_nan)
                is_spoiled |= (weight > 0) & is_nan & (not skipna)
            put_byte(get(arrays, EMPTY_OUT) + locate(plan.empty, top + line), not (count or is_spoiled))
            total = _no_weight()
            if count:
                call(plan.sort, keys, weights, count, weights + 8 * length, arrays)
            for at in range(count):
                total = _accumulate(total, weights + 8 * at)
            target = get(arrays, VALUES_OUT) + locate(plan.values, top + line)
            for quantile in range(plan.quantiles):
                key = no_key
                if count:
                    key = ~get(keys, _first_to_reach(weights, count, total, get(arrays, QUANTILES) + 8 * quantile))
                leave(target + quantile * plan.quantile_stride, key, is_spoiled or not count)
        return 0

    return select
