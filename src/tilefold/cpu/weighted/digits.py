"""Longer slices: settle each wanted key a few bits at a time, by adding up the weights for each value of those bits."""

from collections.abc import Callable
from typing import NamedTuple

from tilefold.cpu.access.layout import Cuts
from tilefold.cpu.access.offsets import piece
from tilefold.cpu.compiler.markers import helper, inline
from tilefold.cpu.runtime.workers import must_stop
from tilefold.cpu.simd.memory import load, store
from tilefold.cpu.simd.scalars import get
from tilefold.cpu.weighted.picking import picked
from tilefold.cpu.weighted.reading import OWN_ARRAYS, PANEL, STAGED_WEIGHTS, Reading, key_reader, read_panel
from tilefold.dtypes import F64, DType

DIGIT_BITS = 11
DIGITS = 1 << DIGIT_BITS
SLOTS = DIGITS + 1  # The last of a table has the weight of the NaNs.

# A job's further arrays. PREFIXES has the leading bits that are settled, in ascending order, and TABLES has a table for
# each task and prefix.
STATE, PREFIXES, TABLES = range(OWN_ARRAYS, OWN_ARRAYS + 3)
SLICE, PREFIX_COUNT, SHIFT, WIDTH = range(4)  # words of the state; the digit has WIDTH bits, and SHIFT lie below it


class DigitPlan(NamedTuple):
    reading: Reading
    parts: Cuts
    parts_per_task: int


@inline
def _add(total: int, weight: int) -> None:
    store(total, load(total, F64, 1) + load(weight, F64, 1))


@helper
def _place_among(prefixes: int, count: int, prefix: int) -> int:
    """Give the place of the last prefix that is no larger, or 0."""
    place = 0
    while count > 1:
        half = count >> 1
        place += half & -(get(prefixes, place + half) <= prefix)
        count -= half
    return place


def weigher(dtype: DType) -> Callable[[DigitPlan, int, int, int], int]:
    """Keys are signed, so the prefixes of the first pass are -1 and 0."""
    itemsize = dtype.itemsize
    key_at = key_reader(dtype)

    def weigh(plan: DigitPlan, arrays: int, task: int, scratch: int) -> int:
        state = get(arrays, STATE)
        prefixes = get(arrays, PREFIXES)
        prefix_count = get(state, PREFIX_COUNT)
        shift = get(state, SHIFT)
        width = get(state, WIDTH)
        tables = get(arrays, TABLES) + 8 * SLOTS * prefix_count * task
        for part in range(task * plan.parts_per_task, min((task + 1) * plan.parts_per_task, plan.parts.pieces)):
            if must_stop(arrays, 0):
                return 1
            first, count = piece(plan.parts, part)
            read_panel(plan.reading, arrays, get(state, SLICE), 1, first, count, scratch)
            address = get(scratch + PANEL, 0)
            for at in range(count):
                weight = scratch + STAGED_WEIGHTS + 8 * at
                if get(weight, 0) <= 0:  # As an integer, the weight of a hidden element is negative.
                    continue
                key, is_nan = key_at(address + at * itemsize)
                prefix = key >> (shift + width)
                place = _place_among(prefixes, prefix_count, prefix)
                if is_nan:
                    _add(tables + 8 * DIGITS, weight)
                elif get(prefixes, place) == prefix:
                    _add(tables + 8 * (place * SLOTS + ((key >> shift) & ((1 << width) - 1))), weight)
        return 0

    return weigh


def converter(dtype: DType, result: DType) -> Callable[[int, int, int, int], None]:
    size = result.itemsize

    @inline
    def leave(target: int, key: int, is_nan: int) -> None:
        store(target, picked(key, is_nan, dtype, result))

    def convert(keys: int, count: int, is_nan: int, values: int) -> None:
        for at in range(count):
            leave(values + at * size, get(keys, at), is_nan)

    return convert
