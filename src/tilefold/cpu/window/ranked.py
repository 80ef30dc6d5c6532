"""The statistics that a wide window reads from its marks: quantiles, the MAD and the trimmed mean."""

import math
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from tilefold.cpu.compiler.markers import helper, inline
from tilefold.cpu.robust.columns import halfway
from tilefold.cpu.simd.floats import as_float, from_float
from tilefold.cpu.simd.memory import load, store
from tilefold.cpu.simd.scalars import get, lowest_bit
from tilefold.cpu.simd.vector import Vec, any_lane, full, lanes_between, maximum, minimum, shuffle, where
from tilefold.cpu.sort.keys import to_elements
from tilefold.cpu.window.folds import unless_too_few
from tilefold.cpu.window.marks import Marks, key_at, key_of, place_of
from tilefold.cpu.window.picking import Picking, Settings
from tilefold.dtypes import F64, I32, I64, DType, signed

NOTES_BYTES_PER_WORD = 32  # A statistic may keep this much for each word of marks. It starts as zeros.


class Ranked(NamedTuple):
    """The two parts of a statistic, as functions that kernels can call."""

    # Takes the marks, the address of the notes, the count of marks and the settings. It gives one lane.
    result_of: Callable[[Marks, int, int, Settings], Vec]
    # Takes the marks, the address of the notes, and a place whose mark has just changed.
    note_change: Callable[[Marks, int, int], None]


RankedKernel: TypeAlias = Callable[[DType, Picking], Ranked]  # takes the input's type


@inline
def _note_nothing(marks: Marks, notes: int, place: int) -> None:
    pass


def _element(key_address: int, dtype: DType) -> Vec:
    """Read a sorted key. The keys are inverted, since the sort puts the highest first."""
    key = ~load(key_address, I64, 1)
    return to_elements(key.astype(signed(dtype.itemsize)), dtype)


def _number(key_address: int, dtype: DType) -> Vec:
    return as_float(_element(key_address, dtype), dtype).astype(F64)


def _parameter(settings: Settings) -> Vec:
    return full(settings[0], I64, 1).view(F64)


def _rounded(value: Vec, count: int, result: DType, settings: Settings) -> Vec:
    _, min_count, nothing = settings
    return unless_too_few(from_float(value, result), full(count, I32, 1), result, min_count, nothing)


def quantile(dtype: DType, picking: Picking) -> Ranked:
    @inline
    def wanted_ranks(count: int, settings: Settings) -> tuple[int, int, Vec]:
        lower, upper, weight = picking.placed(full(count, I32, 1), settings)
        return lower.as_int(), upper.as_int(), weight

    @inline
    def finish(lower_key: int, upper_key: int, weight: Vec, count: int, settings: Settings) -> Vec:
        pair = _element(lower_key, dtype), _element(upper_key, dtype)
        return picking.finish(pair, weight, full(count, I32, 1), dtype, settings)

    @helper
    def result_of(marks: Marks, notes: int, count: int, settings: Settings) -> Vec:
        lower, upper, weight = wanted_ranks(count, settings)
        lower_key = key_of(marks, lower) if count else key_at(marks, 0)  # Any key will do for an empty window.
        upper_key = key_of(marks, upper) if upper > lower else lower_key
        return finish(lower_key, upper_key, weight, count, settings)

    return Ranked(result_of, _note_nothing)


def mad(dtype: DType, picking: Picking) -> Ranked:
    """The half of the elements that is nearest the median is a run of neighbouring ranks. Bisection finds its start."""

    @inline
    def of_nothing(settings: Settings) -> Vec:
        return _rounded(full(math.nan, F64, 1), 0, picking.result, settings)

    @inline
    def middle_of(lower_key: int, upper_key: int) -> Vec:
        return halfway(_number(lower_key, dtype), _number(upper_key, dtype))

    @inline
    def is_farther(low_key: int, high_key: int, median: Vec) -> int:
        return any_lane(median - _number(low_key, dtype) > _number(high_key, dtype) - median)

    @inline
    def finish(ends: tuple[int, int], beyond: tuple[int, int], median: Vec, count: int, settings: Settings) -> Vec:
        """The two middle distances are the larger at the run's `ends`, and the smaller just `beyond` them."""
        lower = maximum(*(abs(_number(key, dtype) - median) for key in ends))
        upper = minimum(*(abs(_number(key, dtype) - median) for key in beyond))
        distance = where(abs(median) < math.inf, halfway(lower, maximum(lower, upper)), math.nan)
        return _rounded(distance * _parameter(settings), count, picking.result, settings)

    @helper
    def result_of(marks: Marks, notes: int, count: int, settings: Settings) -> Vec:
        if not count:
            return of_nothing(settings)
        lower_key = key_of(marks, (count - 1) >> 1)
        median = middle_of(lower_key, lower_key if count & 1 else key_of(marks, count >> 1))
        run = (count + 1) >> 1
        start = 0
        last_start = count - run
        while start < last_start:
            middle = (start + last_start) >> 1
            if is_farther(key_of(marks, middle), key_of(marks, middle + run), median):
                start = middle + 1
            else:
                last_start = middle
        ends = key_of(marks, start), key_of(marks, start + run - 1)
        beyond = ends  # An odd count has only one middle distance.
        if not count & 1:
            before = start - 1 if start else start + run
            after = start + run if start + run < count else before
            beyond = key_of(marks, before), key_of(marks, after)
        return finish(ends, beyond, median, count, settings)

    return Ranked(result_of, _note_nothing)


_SUM_BYTES = 16  # A sum has two float64 lanes: the plain one, and one scaled down in case that overflows.
_SCALED_DOWN = 2.0**-40


def trimmed_mean(dtype: DType, picking: Picking) -> Ranked:
    """The notes are a binary tree of sums, whose leaves are those of the marked elements in each word.

    A sum that changes is added up afresh. Nothing is subtracted, so an element leaves no trace once it is out.
    """

    @inline
    def no_sum() -> Vec:
        return full(0, F64, 2)

    @inline
    def plus_element(total: Vec, key: int) -> Vec:
        twice = shuffle(_number(key, dtype), [0, 0])
        return total + where(lanes_between(0, 1, 2), twice, twice * _SCALED_DOWN)

    @inline
    def plus_node(total: Vec, tree: int, node: int) -> Vec:
        return total + load(tree + node * _SUM_BYTES, F64, 2)

    @inline
    def set_node(tree: int, node: int, total: Vec) -> None:
        store(tree + node * _SUM_BYTES, total)

    @helper
    def plus_word(total: Vec, marks: Marks, word: int, wanted_bits: int) -> Vec:
        bits = get(marks[0], word) & wanted_bits
        while bits:
            total = plus_element(total, key_at(marks, 64 * word + lowest_bit(bits)))
            bits &= bits - 1
        return total

    @helper
    def note_change(marks: Marks, tree: int, place: int) -> None:
        word = place >> 6
        node = marks[2] + word
        total = plus_word(no_sum(), marks, word, -1)
        while node:
            set_node(tree, node, total)
            total = plus_node(total, tree, node ^ 1)
            node >>= 1

    @helper
    def sum_between(marks: Marks, tree: int, first: int, last: int) -> Vec:
        """Sum the marked elements from place `first` to place `last`."""
        from_first = -1 << (first & 63)
        up_to_last = (2 << (last & 63)) - 1
        if first >> 6 == last >> 6:
            return plus_word(no_sum(), marks, first >> 6, from_first & up_to_last)
        total = plus_word(no_sum(), marks, first >> 6, from_first)
        total = plus_word(total, marks, last >> 6, up_to_last)
        # Climb from both sides of the words in between, and take each node that lies wholly inside.
        left = marks[2] + (first >> 6) + 1
        right = marks[2] + (last >> 6)
        while left < right:
            if left & 1:
                total = plus_node(total, tree, left)
            if right & 1:
                total = plus_node(total, tree, right - 1)
            left = (left + 1) >> 1
            right >>= 1
        return total

    @inline
    def number_cut(count: int, settings: Settings) -> int:
        return (full(count, I32, 1).astype(F64) * _parameter(settings)).astype(I32).as_int()

    @inline
    def finish(total: Vec, kept: int, count: int, settings: Settings) -> Vec:
        means = total / full(kept, I32, 2).astype(F64)
        plain = shuffle(means, [0])
        mean = where(abs(plain) < math.inf, plain, shuffle(means, [1]) / _SCALED_DOWN)
        return _rounded(mean, count, picking.result, settings)

    @helper
    def result_of(marks: Marks, tree: int, count: int, settings: Settings) -> Vec:
        cut = number_cut(count, settings)
        total = no_sum()
        if count:
            total = sum_between(marks, tree, place_of(marks, cut), place_of(marks, count - 1 - cut))
        return finish(total, count - 2 * cut, count, settings)

    return Ranked(result_of, note_change)
