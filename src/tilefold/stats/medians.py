"""Medians and quantiles. Each has a form that skips NaN, and one that a NaN spoils."""

import math
from typing import Generic, NamedTuple, TypeVar

from tilefold.core.gradient import Gradient
from tilefold.core.methods import Ranking
from tilefold.core.quantiles import as_quantiles
from tilefold.core.statistic import Numbers, Option, Options, Output, Scale, Statistic
from tilefold.dtypes import DType
from tilefold.modes import METHOD_NAMES, QuantileMethod, as_method
from tilefold.stats import rank_gradients
from tilefold.stats.common import FILL_VALUE, an_element, int64, like_a_mean

A = TypeVar("A")

_METHOD = Option("method", str, "linear", as_method, f"One of {', '.join(METHOD_NAMES)}.")
_Q = Option("q", Numbers, None, as_quantiles, "Such as 0.5, 0.1,0.9 or 90%.", is_required=True)
_TO_THE_NEIGHBOURS = Gradient(rank_gradients.of_quantiles, by_rank=True)


class MedianResult(NamedTuple, Generic[A]):
    """Each slice's lower median, and where it lies in the slice."""

    values: A
    indices: A


def _like_a_quantile(source: DType, options: Options) -> DType | None:
    return like_a_mean(source, options) if options["method"].interpolates else None


def _lower_median(name: str, skipna: bool) -> Statistic:
    return Statistic(
        name,
        "The lower median and its index" + ", ignoring NaN" * skipna,
        Ranking(),
        (Output(an_element, math.nan, Scale.SAME_RANGE), Output(int64, 0, Scale.INDEX, "indices")),
        (FILL_VALUE,),
        fixed={"skipna": skipna, "method": QuantileMethod.LOWER},
        takes_dim=True,
        takes_dtype=False,
        needs_elements=True,
        result_tuple=MedianResult,
        gradient=Gradient(rank_gradients.to_the_indices, reads="indices", by_rank=True),
    )


def _median(name: str, skipna: bool) -> Statistic:
    return Statistic(
        name,
        "The median (of an even count, the mean of both middles)" + ", ignoring NaN" * skipna,
        Ranking(),
        (Output(like_a_mean, math.nan, Scale.SAME_RANGE),),
        (FILL_VALUE,),
        fixed={"skipna": skipna, "method": QuantileMethod.MIDPOINT},
        gradient=_TO_THE_NEIGHBOURS,
    )


def _quantile(name: str, skipna: bool) -> Statistic:
    return Statistic(
        name,
        "Quantiles" + ", ignoring NaN" * skipna,
        Ranking(),
        (Output(_like_a_quantile, math.nan, Scale.SAME_RANGE),),
        (_METHOD, FILL_VALUE),
        fixed={"skipna": skipna},
        leading=_Q,
        gradient=_TO_THE_NEIGHBOURS,
    )


NANMEDIAN, MEDIAN = _median("nanmedian", True), _median("median", False)
NANMEDIAN_DIM, MEDIAN_DIM = _lower_median("nanmedian_dim", True), _lower_median("median_dim", False)
NANQUANTILE, QUANTILE = _quantile("nanquantile", True), _quantile("quantile", False)
