"""The DSP's eight reductions, `absmax`, `average` and `count`."""

import math
from functools import partial

from tilefold.core.arguments import as_number
from tilefold.core.call import Call
from tilefold.core.elements import element_bits
from tilefold.core.gradient import Gradient
from tilefold.core.methods import Counting, Folding, GpuFold, method_of
from tilefold.core.statistic import Option, Options, Output, Scale, Statistic
from tilefold.cpu.fold import endings, recipes, weighted
from tilefold.dtypes import BOOL, DType, integer_range, is_float, unsigned
from tilefold.stats import gradients
from tilefold.stats.common import COUNTS, FILL_VALUE, SKIPNA, an_element, like_a_mean, like_a_sum

_INITIAL = Option(
    "initial",
    float,
    None,
    lambda number: None if number is None else as_number(number, "initial"),
    "One more element for every slice.",
    check=lambda number, call: element_bits(number, call.source, "initial"),
)


def _zero(dtype: DType) -> float:
    return 0


def _lowest(dtype: DType) -> float:
    return -math.inf if is_float(dtype) else integer_range(dtype)[0]


def _highest(dtype: DType) -> float:
    return math.inf if is_float(dtype) else integer_range(dtype)[1]


def _like_a_magnitude(source: DType, options: Options) -> DType:
    return source if is_float(source) or source == BOOL else unsigned(source.itemsize)


def _range_of_sum(lowest: int, highest: int, length: int) -> tuple[int, int]:
    return lowest * length, highest * length


def _range_of_magnitudes(power: int, lowest: int, highest: int, length: int) -> tuple[int, int]:
    return 0, max(-lowest, highest) ** power * length


def _range_of_product(lowest: int, highest: int, length: int) -> tuple[int, int]:
    most = max(-lowest, highest) ** min(length, 65)  # 65 factors of 2 or more outgrow every type already
    return -most if lowest < 0 else 0, most


def _initial_bits(call: Call) -> int:
    if call.initial is None:
        return method_of(call, Folding).neutral_bits(call) or 0
    return element_bits(call.initial, call.source, "initial")


MEAN = Statistic(
    "mean",
    "The arithmetic mean",
    Folding(
        partial(recipes.sum_of, "plain", endings.mean), _zero, needs_counts=True, on_gpu=GpuFold("sum", ending="mean")
    ),
    (Output(like_a_mean, math.nan, Scale.SAME_RANGE),),
    (SKIPNA, FILL_VALUE),
    gradient=Gradient(lambda back: back.slope / back.counts.clamp(min=1), reads="shape"),
)
MAX = Statistic(
    "max",
    "The largest element",
    Folding(partial(recipes.extreme, True), _lowest, _initial_bits, on_gpu=GpuFold("largest")),
    (Output(an_element, math.nan, Scale.SAME_RANGE),),
    (SKIPNA, _INITIAL, FILL_VALUE),
    needs_elements=True,
    gradient=Gradient(partial(gradients.of_extreme, "max")),
)
MIN = Statistic(
    "min",
    "The smallest element",
    Folding(partial(recipes.extreme, False), _highest, _initial_bits, on_gpu=GpuFold("smallest")),
    (Output(an_element, math.nan, Scale.SAME_RANGE),),
    (SKIPNA, _INITIAL, FILL_VALUE),
    needs_elements=True,
    gradient=Gradient(partial(gradients.of_extreme, "min")),
)
PROD = Statistic(
    "prod",
    "The product",
    Folding(recipes.product, lambda dtype: 1, on_gpu=GpuFold("product")),
    (Output(like_a_sum, 1, Scale.OTHER_UNIT, integer_range=_range_of_product),),
    (SKIPNA,),
    gradient=Gradient(gradients.of_product),
)
SUM = Statistic(
    "sum",
    "The sum",
    Folding(partial(recipes.sum_of, "plain", endings.convert), _zero, on_gpu=GpuFold("sum")),
    (Output(like_a_sum, 0, Scale.SAME_UNIT, integer_range=_range_of_sum),),
    (SKIPNA,),
    gradient=Gradient(lambda back: back.slope, reads="shape"),
)
SUMSQUARE = Statistic(
    "sumsquare",
    "The sum of squares",
    Folding(partial(recipes.sum_of, "square", endings.convert), _zero, on_gpu=GpuFold("sum", "square")),
    (Output(like_a_sum, 0, Scale.OTHER_UNIT, integer_range=partial(_range_of_magnitudes, 2)),),
    (SKIPNA,),
    gradient=Gradient(lambda back: 2 * back.slope * back.values),
)
ASUM = Statistic(
    "asum",
    "The sum of absolute values",
    Folding(partial(recipes.sum_of, "magnitude", endings.convert), _zero, on_gpu=GpuFold("sum", "magnitude")),
    (Output(like_a_sum, 0, Scale.SAME_UNIT, integer_range=partial(_range_of_magnitudes, 1)),),
    (SKIPNA,),
    gradient=Gradient(lambda back: back.slope * back.values.sign()),
)
L2NORM = Statistic(
    "l2norm",
    "The square root of the sum of squares",
    Folding(partial(recipes.sum_of, "square", endings.root), _zero, on_gpu=GpuFold("sum", "square", "root")),
    (Output(like_a_mean, 0, Scale.SAME_UNIT),),
    (SKIPNA,),
    gradient=Gradient(gradients.of_norm),
)
ABSMAX = Statistic(
    "absmax",
    "The largest absolute value",
    Folding(recipes.largest_magnitude, _zero, on_gpu=GpuFold("largest", "magnitude")),
    (Output(_like_a_magnitude, 0, Scale.SAME_UNIT),),
    (SKIPNA, FILL_VALUE),
    gradient=Gradient(gradients.of_largest_magnitude),
)
AVERAGE = Statistic(
    "average",
    "The weighted mean",
    Folding(weighted.recipe, is_weighted=True),
    (Output(like_a_mean, math.nan, Scale.SAME_RANGE),),
    (SKIPNA, FILL_VALUE),
    takes_weights=True,
    takes_na_as_nan=True,
    gradient=Gradient(gradients.of_average, reads="shape", of_weights=gradients.of_average_in_weights),
)
COUNT = Statistic(
    "count",
    "The number of elements that are not NaN",
    Counting(),
    (COUNTS,),
    fixed={"skipna": True},
    takes_dtype=False,
)
