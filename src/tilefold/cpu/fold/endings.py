"""Endings turn a fold's totals into the elements of a result, rounding once."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from tilefold.cpu.fold.base import Fold, State
from tilefold.cpu.fold.extremes import Extreme
from tilefold.cpu.simd.floats import storage
from tilefold.cpu.simd.vector import Vec, full, maximum
from tilefold.dtypes import DType, is_float, unsigned


class Totals(NamedTuple):
    """What an ending is given: the totals of a few slices, one in each lane."""

    fold: Fold
    state: State
    counts: Vec  # of the elements in each, as float64
    parameter: int  # a word that is known only when the kernel runs


Ending: TypeAlias = Callable[[Totals, DType], Vec]


class Recipe(NamedTuple):
    """All the arithmetic of one statistic, from one type to another."""

    fold: Fold
    ending: Ending
    result: DType
    checks_fit: bool = False  # whether an integer that does not fit the result's type counts as doubtful


def convert(totals: Totals, result: DType) -> Vec:
    """Give the fold's own value."""
    return totals.fold.value(totals.state).convert(result)


def low_word(totals: Totals, result: DType) -> Vec:
    """Give the low 64 bits of an integer that is known to fit them."""
    return totals.state[0]


def mean(totals: Totals, result: DType) -> Vec:
    """Divide by the count. An empty slice gives NaN, or 0 in an integer type."""
    counts = totals.counts if is_float(result) else maximum(totals.counts, 1)
    return totals.fold.value(totals.state).divide(counts, result).convert(result)


def root(totals: Totals, result: DType) -> Vec:
    return totals.fold.value(totals.state).root().convert(result)


def extreme(totals: Totals, result: DType) -> Vec:
    """Give the largest or smallest element. The parameter has the bits of one more element for every slice."""
    fold = totals.fold
    assert isinstance(fold, Extreme)
    initial = full(totals.parameter, unsigned(fold.dtype.itemsize), totals.counts.lanes).view(storage(fold.dtype))
    state = fold.step(totals.state, initial)
    return fold.element(state) if result == fold.dtype else fold.value(state).convert(result)
