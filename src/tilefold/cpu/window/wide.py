"""Ranks in a wide window, in logarithmic time: sort a stretch once, and mark which of its ranks are in the window.

The marks are bits. A Fenwick tree counts them by the word, and so finds the n-th.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

from tilefold.cpu.compiler.markers import helper, inline
from tilefold.cpu.robust.columns import halfway
from tilefold.cpu.runtime.workers import must_stop
from tilefold.cpu.simd.floats import as_float, from_float
from tilefold.cpu.simd.memory import load, store
from tilefold.cpu.simd.scalars import call, count_bits, get, put
from tilefold.cpu.simd.vector import Vec, any_lane, full, maximum, minimum, where
from tilefold.cpu.sort.keys import to_elements, to_keys
from tilefold.cpu.window.folds import unless_too_few
from tilefold.cpu.window.picking import Picking, Settings
from tilefold.cpu.window.staging import Elements, Staged, places_of
from tilefold.dtypes import F64, I32, I64, signed

Marks = tuple[int, int, int, int]  # the bits, the tree, its number of words (a power of two), and the sorted keys


class WidePlan(NamedTuple):
    staged: Staged
    sort: int  # of the keys and their rows; those two lists are the arithmetic's own memory
    spare: int  # this and the next three are offsets in the workspace
    ranks: int  # of each row, or -1
    bits: int
    tree: int
    words: int


@helper
def flip(marks: Marks, rank: int, change: int) -> int:
    """Returns the change in the count."""
    if rank < 0:
        return 0
    bits, tree, words, _ = marks
    put(bits, rank >> 6, get(bits, rank >> 6) ^ 1 << (rank & 63))
    node = (rank >> 6) + 1
    while node < words:
        put(tree, node, get(tree, node) + change)
        node += node & -node
    return change


@helper
def key_of(marks: Marks, number: int) -> int:
    """The address of the window's key of this rank."""
    bits, tree, step, keys = marks
    node = 0
    while step > 1:
        step >>= 1
        below = get(tree, node + step)
        is_past = -(below <= number)
        node, number = node + (step & is_past), number - (below & is_past)
    word, bit = get(bits, node), 0
    for level in range(6):
        below = count_bits(word >> bit & (1 << (32 >> level)) - 1)
        is_past = -(below <= number)
        bit, number = bit + (32 >> level & is_past), number - (below & is_past)
    return keys + 8 * (64 * node + bit)


def slider(rows: Elements, picking: Picking, is_mad: bool) -> Callable[[WidePlan, int, int], int]:
    dtype, result, result_bytes = rows.dtype, picking.result, picking.result.itemsize

    @inline
    def inverted_key(places: tuple[int, int, int], row: int) -> tuple[int, int]:
        """The sort puts the highest first."""
        raw, valid = rows.read(places, row)
        return (~to_keys(raw, dtype)).as_int(), any_lane(valid)

    def element(address: int) -> Vec:
        return to_elements((~load(address, I64, 1)).astype(signed(dtype.itemsize)), dtype)

    @inline
    def number(address: int) -> Vec:
        return as_float(element(address), dtype).astype(F64)

    @inline
    def place(count: int, settings: Settings) -> tuple[int, int, Vec]:
        lower, upper, weight = picking.placed(full(count, I32, 1), settings)
        return lower.as_int(), upper.as_int(), weight

    @inline
    def finish(pair: tuple[int, int], weight: Vec, count: int, settings: Settings) -> Vec:
        found = element(pair[0]), element(pair[1])
        return picking.finish(found, weight, full(count, I32, 1), dtype, settings)

    @inline
    def middle_of(pair: tuple[int, int]) -> Vec:
        return halfway(number(pair[0]), number(pair[1]))

    @inline
    def is_farther(low: int, high: int, median: Vec) -> int:
        return any_lane(median - number(low) > number(high) - median)

    @inline
    def finish_mad(ends: tuple[int, int], beyond: tuple[int, int], median: Vec, count: int, settings: Settings) -> Vec:
        lower = maximum(*(abs(number(end) - median) for end in ends))
        upper = minimum(*(abs(number(end) - median) for end in beyond))
        found = where(abs(median) < math.inf, halfway(lower, maximum(lower, upper)), math.nan)
        values = from_float(found * full(settings[0], I64, 1).view(F64), result)
        return unless_too_few(values, full(count, I32, 1), result, *settings[1:])

    @helper
    def mad(marks: Marks, pair: tuple[int, int], count: int, settings: Settings) -> Vec:
        """The nearer half of the elements is a window of neighbouring ranks, whose start bisection finds."""
        median, size = middle_of(pair), count + 1 >> 1
        low, high = 0, count - size
        while low < high:
            middle = low + high >> 1
            if is_farther(key_of(marks, middle), key_of(marks, middle + size), median):
                low = middle + 1
            else:
                high = middle
        ends = beyond = key_of(marks, low), key_of(marks, low + size - 1)
        if not count & 1:
            before = low - 1 if low else low + size
            beyond = key_of(marks, before), key_of(marks, low + size if low + size < count else before)
        return finish_mad(ends, beyond, median, count, settings)

    @inline
    def leave(target: int, values: Vec) -> None:
        store(target, values)

    def slide(plan: WidePlan, workspace: int, arrays: int) -> int:
        staged, geometry, places = plan.staged, plan.staged.geometry, places_of(plan.staged, workspace)
        column, width, steps = (
            geometry.column,
            geometry.window * geometry.column,
            geometry.stretch + geometry.window - 1,
        )
        ranks, stored = workspace + plan.ranks, 0
        marks = workspace + plan.bits, workspace + plan.tree, plan.words, workspace + staged.own
        origins = marks[3] + 8 * steps * column
        for row in range(steps * column):
            if must_stop(arrays, row):
                return 1
            key, is_valid = inverted_key(places, row)
            put(marks[3], stored, key)
            put(origins, stored, row)
            put(ranks, row, -1)
            stored += is_valid
        call(plan.sort, marks[3], origins, stored, workspace + plan.spare, arrays)
        for rank in range(stored):
            if must_stop(arrays, rank):
                return 1
            put(ranks, get(origins, rank), rank)
        for word in range(plan.words):
            put(marks[0], word, 0)
            put(marks[1], word, 0)
        settings, count, target = (staged.parameter, staged.min_count, staged.nothing), 0, workspace + staged.results
        for step in range(steps):
            for row in range(step * column, (step + 1) * column):
                if must_stop(arrays, row):
                    return 1
                count += flip(marks, get(ranks, row), 1) + flip(
                    marks, get(ranks, row - width) if row >= width else -1, -1
                )
            if step >= geometry.window - 1:
                lower, upper, weight = place(count, settings)
                first = key_of(marks, lower) if count else marks[3]
                pair = first, key_of(marks, upper) if upper > lower else first
                if is_mad:
                    leave(
                        target,
                        mad(marks, pair, count, settings) if count else finish_mad(pair, pair, weight, 0, settings),
                    )
                else:
                    leave(target, finish(pair, weight, count, settings))
                target += result_bytes
        return 0

    return slide
