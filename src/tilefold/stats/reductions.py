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
from tilefold.dtypes import BOOL, DType, float_info, has_infinity, integer_range, is_float, unsigned
from tilefold.stats import gradients
from tilefold.stats.common import COUNTS, FILL_VALUE, SKIPNA, an_element, like_a_mean, like_a_sum


def _check_initial(number: float, call: Call) -> None:
    element_bits(number, call.source, "initial")
    if not has_infinity(call.source) and abs(number) > float(float_info(call.source).max):
        raise ValueError(f"initial {number!r} does not fit {call.source}, which has no infinity")


_INITIAL = Option(
    "initial",
    kind=float,
    default=None,
    parse=lambda number: None if number is None else as_number(number, "initial"),
    summary="One more element for every slice.",
    check=_check_initial,
)


def _zero(dtype: DType) -> float:
    return 0


def _lowest(dtype: DType) -> float:
    return -math.inf if is_float(dtype) else integer_range(dtype)[0]


def _highest(dtype: DType) -> float:
    return math.inf if is_float(dtype) else integer_range(dtype)[1]


def _like_a_magnitude(source: DType, options: Options) -> DType:
    if is_float(source):
        return like_a_mean(source, options)
    return source if source == BOOL else unsigned(source.itemsize)


# Each of these bounds an integer result, given the bounds of an element and the slices' length.


def _range_of_sum(lowest: int, highest: int, length: int) -> tuple[int, int]:
    return lowest * length, highest * length


def _range_of_magnitudes(power: int, lowest: int, highest: int, length: int) -> tuple[int, int]:
    return 0, max(-lowest, highest) ** power * length


def _range_of_product(lowest: int, highest: int, length: int) -> tuple[int, int]:
    most = max(-lowest, highest) ** min(length, 65)  # 65 factors of 2 or more outgrow every type already
    least = -most if lowest < 0 else 0
    return least, most


def _initial_bits(call: Call) -> int:
    """Give the bits of the element that the ending adds to every slice: `initial`, or else one that changes nothing."""
    if call.initial is None:
        return method_of(call, Folding).neutral_bits(call) or 0
    return element_bits(call.initial, call.source, "initial")


MEAN = Statistic(
    "mean",
    "The arithmetic mean",
    method=Folding(
        partial(recipes.sum_of, "plain", endings.mean),
        neutral=_zero,
        needs_counts=True,
        on_gpu=GpuFold("sum", ending="mean"),
    ),
    outputs=(Output(like_a_mean, of_nothing=math.nan, scale=Scale.SAME_RANGE),),
    options=(SKIPNA, FILL_VALUE),
    gradient=Gradient(lambda back: back.slope / back.counts.clamp(min=1), reads="shape"),
)
MAX = Statistic(
    "max",
    "The largest element",
    method=Folding(partial(recipes.extreme, True), neutral=_lowest, parameter=_initial_bits, on_gpu=GpuFold("largest")),
    outputs=(Output(an_element, of_nothing=math.nan, scale=Scale.SAME_RANGE),),
    options=(SKIPNA, _INITIAL, FILL_VALUE),
    needs_elements=True,
    gradient=Gradient(partial(gradients.of_extreme, "max")),
)
MIN = Statistic(
    "min",
    "The smallest element",
    method=Folding(
        partial(recipes.extreme, False), neutral=_highest, parameter=_initial_bits, on_gpu=GpuFold("smallest")
    ),
    outputs=(Output(an_element, of_nothing=math.nan, scale=Scale.SAME_RANGE),),
    options=(SKIPNA, _INITIAL, FILL_VALUE),
    needs_elements=True,
    gradient=Gradient(partial(gradients.of_extreme, "min")),
)
PROD = Statistic(
    "prod",
    "The product",
    method=Folding(recipes.product, neutral=lambda dtype: 1, on_gpu=GpuFold("product")),
    outputs=(Output(like_a_sum, of_nothing=1, scale=Scale.OTHER_UNIT, integer_range=_range_of_product),),
    options=(SKIPNA,),
    gradient=Gradient(gradients.of_product),
)
SUM = Statistic(
    "sum",
    "The sum",
    method=Folding(partial(recipes.sum_of, "plain", endings.convert), neutral=_zero, on_gpu=GpuFold("sum")),
    outputs=(Output(like_a_sum, of_nothing=0, scale=Scale.SAME_UNIT, integer_range=_range_of_sum),),
    options=(SKIPNA,),
    gradient=Gradient(lambda back: back.slope, reads="shape"),
)
SUMSQUARE = Statistic(
    "sumsquare",
    "The sum of squares",
    method=Folding(
        partial(recipes.sum_of, "square", endings.convert), neutral=_zero, on_gpu=GpuFold("sum", term="square")
    ),
    outputs=(Output(like_a_sum, of_nothing=0, scale=Scale.OTHER_UNIT, integer_range=partial(_range_of_magnitudes, 2)),),
    options=(SKIPNA,),
    gradient=Gradient(lambda back: 2 * back.slope * back.values),
)
ASUM = Statistic(
    "asum",
    "The sum of absolute values",
    method=Folding(
        partial(recipes.sum_of, "magnitude", endings.convert), neutral=_zero, on_gpu=GpuFold("sum", term="magnitude")
    ),
    outputs=(Output(like_a_sum, of_nothing=0, scale=Scale.SAME_UNIT, integer_range=partial(_range_of_magnitudes, 1)),),
    options=(SKIPNA,),
    gradient=Gradient(lambda back: back.slope * back.values.sign()),
)
L2NORM = Statistic(
    "l2norm",
    "The square root of the sum of squares",
    method=Folding(
        partial(recipes.sum_of, "square", endings.root),
        neutral=_zero,
        on_gpu=GpuFold("sum", term="square", ending="root"),
    ),
    outputs=(Output(like_a_mean, of_nothing=0, scale=Scale.SAME_UNIT),),
    options=(SKIPNA,),
    gradient=Gradient(gradients.of_norm),
)
ABSMAX = Statistic(
    "absmax",
    "The largest absolute value",
    method=Folding(recipes.largest_magnitude, neutral=_zero, on_gpu=GpuFold("largest", term="magnitude")),
    outputs=(Output(_like_a_magnitude, of_nothing=0, scale=Scale.SAME_UNIT),),
    options=(SKIPNA, FILL_VALUE),
    gradient=Gradient(gradients.of_largest_magnitude),
)
AVERAGE = Statistic(
    "average",
    "The weighted mean",
    method=Folding(weighted.recipe, is_weighted=True),
    outputs=(Output(like_a_mean, of_nothing=math.nan, scale=Scale.SAME_RANGE),),
    options=(SKIPNA, FILL_VALUE),
    takes_weights=True,
    takes_na_as_nan=True,
    gradient=Gradient(gradients.of_average, reads="shape", of_weights=gradients.of_average_in_weights),
)
COUNT = Statistic(
    "count",
    "The number of elements that are not NaN",
    method=Counting(),
    outputs=(COUNTS,),
    fixed={"skipna": True},
    takes_dtype=False,
)
