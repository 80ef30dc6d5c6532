"""The arithmetic of the eight modes: which fold accumulates, and what is done to its total."""

from typing import Literal, NamedTuple

from tilefold.cpu.folds.base import Fold
from tilefold.cpu.folds.extremes import Extreme
from tilefold.cpu.folds.products import FloatProduct, ModerateProduct, WrappingProduct
from tilefold.cpu.folds.saturating import Saturating
from tilefold.cpu.folds.sums import CarefulSum, FloatSum, IntegerSum, Term
from tilefold.dtypes import BOOL, F64, DType, is_float
from tilefold.modes import EXTREMES, ReduceMode

Ending = Literal["convert", "wrap", "divide", "root"]


class Recipe(NamedTuple):
    fold: Fold
    ending: Ending
    result: DType


_SUMS: dict[ReduceMode, tuple[Term, Ending]] = {
    ReduceMode.MEAN: ("plain", "divide"),
    ReduceMode.SUM: ("plain", "convert"),
    ReduceMode.SUMSQUARE: ("square", "convert"),
    ReduceMode.ASUM: ("magnitude", "convert"),
    ReduceMode.L2NORM: ("square", "root"),
}


def recipe(mode: ReduceMode, dtype: DType, result: DType, wraps: bool, skipna: bool, careful: bool) -> Recipe:
    """`wraps` asks for the low 64 bits of an integer sum or product. `careful` answers a doubtful float64 result."""
    skipna = skipna and is_float(dtype)
    if mode in EXTREMES:
        return Recipe(Extreme(dtype, mode == ReduceMode.MAX, skipna), "convert", result)

    if mode == ReduceMode.PROD:
        if wraps:
            return Recipe(WrappingProduct(dtype), "wrap", result)
        if dtype == F64 and not careful:
            return Recipe(ModerateProduct(dtype, skipna), "convert", result)
        if is_float(dtype) or is_float(result):
            return Recipe(FloatProduct(dtype, skipna), "convert", result)
        return Recipe(Saturating(dtype, WrappingProduct(dtype), FloatProduct(dtype)), "convert", result)

    term, ending = _SUMS[mode]
    if is_float(dtype):
        kind = CarefulSum if careful else FloatSum
        return Recipe(kind(dtype, term, skipna, counts=skipna and ending == "divide"), ending, result)
    if dtype == BOOL or (dtype.kind == "u" and term == "magnitude"):  # the same sum, so the same kernels
        term = "plain"
    if wraps or term != "square" or dtype.itemsize < 8:
        return Recipe(IntegerSum(dtype, term), "wrap" if wraps else ending, result)
    if is_float(result) or ending == "root":
        return Recipe(FloatSum(dtype, term), ending, result)
    return Recipe(Saturating(dtype, IntegerSum(dtype, term), FloatSum(dtype, term)), ending, result)
