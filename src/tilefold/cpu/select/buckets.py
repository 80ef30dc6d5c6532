"""Deal a slice's elements into buckets that keep their order, so that many quantiles share the work.

Buckets are even near a sample's median and widen with the distance from it, as floats do, so that neither a large
mean nor a heavy tail crowds them. How well they fit the data changes only the time.
"""

import math
from collections.abc import Callable

from tilefold.cpu.access.copy import element_mover
from tilefold.cpu.access.masks import bits_from
from tilefold.cpu.compiler.markers import helper, inline
from tilefold.cpu.select.job import PICKS, SelectPlan
from tilefold.cpu.select.key_planes import keys_of
from tilefold.cpu.select.steps import split_run
from tilefold.cpu.simd.floats import as_float, load_elements
from tilefold.cpu.simd.memory import load, prefetch, store
from tilefold.cpu.simd.scalars import call, copy_bytes, get, put
from tilefold.cpu.simd.vector import Vec, full, mask_of, minimum, where
from tilefold.dtypes import F32, I32, DType, is_float, signed

_LANES = 16
_DOUBLINGS = 32  # of the distance, to either side
SPARE_BUCKETS = 2  # after the last: one for NaN, and one for hidden elements


def bucket_count(fineness: int) -> int:
    """Each doubling has 2**fineness buckets."""
    return 2 * _DOUBLINGS << fineness


@helper
def find_quartiles(plan: SelectPlan, sample: int, count: int, cells: int, quartiles: int, scratch: int) -> None:
    """Leaves three elements, a word apart."""
    valid = split_run(plan, sample, count, cells, scratch)
    for number in range(3):
        put(quartiles, number, 0)
        if valid:
            index = call(plan.select, cells, count, plan.itemsize, valid * (number + 1) >> 2, valid, scratch + PICKS)
            copy_bytes(quartiles + 8 * number, sample + index * plan.itemsize, plan.itemsize)


def numberer(dtype: DType, swapped: bool, by_key: bool) -> Callable[[int, int, int, int, int, int], None]:
    """With `by_key`, for types of up to 16 bits, each key has its own bucket."""
    itemsize = dtype.itemsize

    @inline
    def begin(quartiles: int) -> tuple[Vec, Vec]:
        low, centre, high = (as_float(load_elements(quartiles + 8 * i, dtype, 0, swapped), dtype) for i in range(3))
        below, above = centre - low, high - centre
        scale = centre.like(1) / where((below > 0) & ((below < above) | (above == 0)), below, above)
        centre, scale = where(abs(centre) < math.inf, centre, 0), where((scale > 0) & (scale < math.inf), scale, 1)
        return full(centre, centre.dtype, _LANES), full(scale, centre.dtype, _LANES)

    @inline
    def number_some(address: int, spread: tuple[Vec, Vec], fineness: int, visible: int, numbers: int) -> None:
        prefetch(address + 1024)
        raw, half = load_elements(address, dtype, _LANES, swapped), full(_DOUBLINGS, I32, _LANES) << fineness
        x = as_float(raw, dtype)
        if by_key:
            found = keys_of(raw, dtype).astype(I32)
        else:
            distance, bits = (x - spread[0]) * spread[1], signed(x.dtype.itemsize)
            size = minimum(abs(distance) + 1, 2.0**_DOUBLINGS * (1 - 2.0**-20)).view(bits) - x.like(1).view(bits)
            steps = (size >> full(23 if x.dtype == F32 else 52, bits, _LANES) - fineness).astype(I32)
            found = half + where(distance < 0, ~steps, steps)
        found = where(x == x, found, half * 2) if is_float(dtype) else found
        store(numbers, where(mask_of(visible, _LANES), found, half * 2 + 1))

    @inline
    def visible_at(bits: int, position: int) -> int:
        return bits_from(bits, position, _LANES)

    def number(address: int, count: int, bits: int, quartiles: int, fineness: int, numbers: int) -> None:
        """Write each element's bucket as an int32. `bits` is 0 if there are no masks."""
        spread = begin(quartiles)
        for at in range(0, count, _LANES):
            start = address + at * itemsize
            if at + _LANES > count:  # a whole vector would reach past the line
                copy_bytes(numbers + 4 * at, start, (count - at) * itemsize)
                start = numbers + 4 * at
            number_some(start, spread, fineness, visible_at(bits, at) if bits else -1, numbers + 4 * at)

    return number


@inline
def bucket_at(numbers: int, position: int) -> int:
    return load(numbers + 4 * position, I32, 0).as_int()


def tally(numbers: int, count: int, counts: int) -> None:
    for position in range(count):
        bucket = bucket_at(numbers, position)
        put(counts, bucket, get(counts, bucket) + 1)


def dealer(itemsize: int) -> Callable[[int, int, int, int, int, int], None]:
    move = element_mover(itemsize)

    def deal(address: int, count: int, numbers: int, counts: int, buckets: int, dealt: int) -> None:
        """Copy the elements in the order of their buckets. Each count becomes the place where its bucket ends."""
        start = 0
        for bucket in range(buckets):
            size = get(counts, bucket)
            put(counts, bucket, start)
            start += size
        for position in range(count):
            bucket = bucket_at(numbers, position)
            place = get(counts, bucket)
            move(dealt + place * itemsize, address + position * itemsize)
            put(counts, bucket, place + 1)

    return deal
