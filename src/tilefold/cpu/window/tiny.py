"""Medians in a window of a few elements, with no masks: sort each window afresh, neighbours in neighbouring lanes.

The window slides along the contiguous axis. A stretch of each line becomes keys, and unaligned loads make the windows.
"""

from collections.abc import Callable
from typing import NamedTuple

from tilefold.cpu.compiler.markers import inline
from tilefold.cpu.runtime.scratch import job_regions
from tilefold.cpu.runtime.target import vector_bytes
from tilefold.cpu.simd.floats import load_elements
from tilefold.cpu.simd.memory import load, prefetch, store
from tilefold.cpu.simd.scalars import get
from tilefold.cpu.simd.vector import Vec, any_lane, full, maximum, minimum, where
from tilefold.cpu.sort import networks
from tilefold.cpu.sort.keys import nan_key, to_elements, to_keys
from tilefold.cpu.window.picking import Picking, Settings
from tilefold.cpu.window.staging import ABSENT, CONSTANT, Geometry, offset_of, within
from tilefold.dtypes import F64, I32, DType, integer_range, is_float, signed, unsigned

MOST_ELEMENTS = 49
STRETCH = 1024
_PITCH = 8 * (STRETCH + MOST_ELEMENTS) // 64 * 64 + 192 | 64

KEYS = job_regions().take(MOST_ELEMENTS * _PITCH)


class TinyPlan(NamedTuple):
    geometry: Geometry
    strides: int
    out_strides: int
    items_per_task: int
    min_count: int
    nothing: int
    edge_bits: int  # the element that lies outside the input, if the edges are constant


def slider(
    dtype: DType, swapped: bool, covered: tuple[tuple[bool, ...], ...], picking: Picking
) -> Callable[[TinyPlan, int, int, int], int]:
    """Make the kernel. `covered` tells which steps the window covers, for each member of its column.

    An integer has no key for a missing element, so its edges must not shrink.
    """
    itemsize = dtype.itemsize
    key_type = signed(itemsize)
    result_size = picking.result.itemsize
    has_nan = is_float(dtype)
    lanes = vector_bytes() // itemsize
    column = len(covered)
    window = len(covered[0])
    offsets = [
        member * _PITCH + step * itemsize for member in range(column) for step in range(window) if covered[member][step]
    ]
    width = len(offsets)

    @inline
    def lowest() -> Vec:
        return full(integer_range(key_type)[0], key_type, lanes)

    @inline
    def convert(target: int, address: int, highest: Vec) -> Vec:
        prefetch(address + 512)
        keys = to_keys(load_elements(address, dtype, lanes, swapped), dtype)
        store(target, keys)
        return maximum(highest, keys)

    @inline
    def convert_one(target: int, address: int) -> int:
        key = to_keys(load_elements(address, dtype, 1, swapped), dtype)
        store(target, key)
        return any_lane(key == nan_key(dtype))

    @inline
    def hide(target: int) -> None:
        store(target, full(nan_key(dtype), key_type, 1))

    @inline
    def convert_constant(target: int, bits: int) -> int:
        """`target` holds the element for a moment, so that it is read as the input's own are."""
        store(target, full(bits, unsigned(itemsize), 1))
        key = to_keys(load_elements(target, dtype, 1, False), dtype)
        store(target, key)
        return any_lane(key == nan_key(dtype))

    @inline
    def any_missing(highest: Vec) -> int:
        return any_lane(highest == nan_key(dtype))

    def picker(is_whole: bool) -> Callable[[int, Settings, int], None]:
        """In a whole window the ranks are known, so most of the network is never computed."""

        @inline
        def pick(keys: int, settings: Settings, target: int) -> None:
            given = [load(keys + offset, key_type, lanes) for offset in offsets]
            ordered = networks.in_order(given, lambda a, b: (minimum(a, b), maximum(a, b)))
            counts, lower, upper = full(width, I32, lanes), ordered[(width - 1) // 2], ordered[width // 2]
            if not is_whole:
                valid = full(0, key_type, lanes)
                for key in given:
                    valid = where(key != nan_key(dtype), valid + 1, valid)
                counts, lower, upper = valid.astype(I32), ordered[0], ordered[0]
                for rank in range(1, width // 2 + 1):
                    lower, upper = (
                        where(valid > 2 * rank, ordered[rank], lower),
                        where(valid >= 2 * rank, ordered[rank], upper),
                    )
            pair = to_elements(lower, dtype), to_elements(upper, dtype)
            if is_whole and width % 2 and picking.result == dtype:
                store(target, pair[0])
            else:
                store(target, picking.finish(pair, full(0.5, F64, lanes), counts, dtype, settings))

        return pick

    pick_whole, pick_any = picker(True), picker(False)

    def slide(plan: TinyPlan, arrays: int, task: int, scratch: int) -> int:
        """The arrays are the result and the input. A line has a vector's length at least."""
        geometry, data, settings = plan.geometry, get(arrays, 1), (0, plan.min_count, plan.nothing)
        length, per_series = geometry.length, geometry.items // geometry.series
        for item in range(task * plan.items_per_task, min((task + 1) * plan.items_per_task, geometry.items)):
            series, stretch = divmod(item, per_series)
            stop = min((stretch + 1) * STRETCH, length)
            first = min(stretch * STRETCH, stop - lanes)
            start, end, highest, missing = first - geometry.before, stop - geometry.before + window - 1, lowest(), 0
            for member in range(column):
                offset, keys = (
                    offset_of(geometry, plan.strides, series, member),
                    scratch + KEYS + member * _PITCH - start * itemsize,
                )
                low, high = max(start, 0), min(end, length)
                high = low if offset == ABSENT else high
                for step in range(low, high, lanes):
                    at = min(step, high - lanes)
                    highest = convert(keys + at * itemsize, data + offset + at * itemsize, highest)
                at = start if start < low else high
                while at < end:
                    position = within(at, length, geometry.edges)
                    if position >= 0 and offset != ABSENT:
                        missing |= convert_one(keys + at * itemsize, data + offset + position * itemsize)
                    elif geometry.edges == CONSTANT:
                        missing |= convert_constant(keys + at * itemsize, plan.edge_bits)
                    else:
                        hide(keys + at * itemsize)
                        missing = 1
                    at = high if at + 1 == low else at + 1
            out = get(arrays, 0) + offset_of(geometry, plan.out_strides, series, geometry.centre)
            is_gappy = has_nan and (missing or any_missing(highest))
            for step in range(first, stop, lanes):
                at = min(step, stop - lanes)
                if is_gappy:
                    pick_any(scratch + KEYS + (at - first) * itemsize, settings, out + at * result_size)
                else:
                    pick_whole(scratch + KEYS + (at - first) * itemsize, settings, out + at * result_size)
        return 0

    return slide
