"""Which fold and ending compute a statistic, given the types that it goes from and to."""

from typing import NamedTuple

from tilefold.cpu.fold import endings
from tilefold.cpu.fold.counting import ValidCount
from tilefold.cpu.fold.endings import Ending, Recipe
from tilefold.cpu.fold.extremes import Extreme, LargestMagnitude
from tilefold.cpu.fold.products import FloatProduct, ModerateProduct, WrappingProduct
from tilefold.cpu.fold.saturating import Saturating
from tilefold.cpu.fold.sums import CarefulSum, FloatSum, IntegerSum, Term
from tilefold.dtypes import BOOL, F64, I64, DType, is_float


class Need(NamedTuple):
    """What a call asks of the arithmetic."""

    source: DType
    result: DType
    surely_fits: bool  # whether the result is an integer whose low 64 bits are known to be all of it
    skips_nan: bool
    careful: bool  # whether the usual recipe gave a doubtful result: see `Fold.doubtful`


def count(source: DType) -> Recipe:
    return Recipe(ValidCount(source), endings.low_word, I64)


def extreme(largest: bool, need: Need) -> Recipe:
    return Recipe(Extreme(need.source, largest, need.skips_nan), endings.extreme, need.result)


def largest_magnitude(need: Need) -> Recipe:
    return Recipe(LargestMagnitude(need.source, need.skips_nan), endings.convert, need.result)


def product(need: Need) -> Recipe:
    source = need.source
    result = need.result
    if need.surely_fits:
        return Recipe(WrappingProduct(source), endings.low_word, result)
    if source == F64 and not need.careful:
        return Recipe(ModerateProduct(source, need.skips_nan), endings.convert, result)
    if is_float(source) or is_float(result):
        return Recipe(FloatProduct(source, need.skips_nan), endings.convert, result)
    return Recipe(Saturating(source, WrappingProduct(source), FloatProduct(source)), endings.convert, result)


def sum_of(term: Term, ending: Ending, need: Need) -> Recipe:
    """Choose how to add up the elements, their magnitudes or their squares."""
    source = need.source
    result = need.result
    if is_float(source):
        kind = CarefulSum if need.careful else FloatSum
        counts = need.skips_nan and ending is endings.mean
        return Recipe(kind(source, term, skipna=need.skips_nan, counts=counts), ending, result)
    if source == BOOL or (source.kind == "u" and term == "magnitude"):
        term = "plain"  # The sum is the same, so it can share the kernels.
    if need.surely_fits:
        return Recipe(IntegerSum(source, term), endings.low_word, result)
    if term != "square" or source.itemsize < 8:
        return Recipe(IntegerSum(source, term), ending, result)
    # The squares of 64-bit integers are too wide for an exact total.
    if is_float(result) or ending is endings.root:
        return Recipe(FloatSum(source, term), ending, result)
    return Recipe(Saturating(source, IntegerSum(source, term), FloatSum(source, term)), ending, result)
