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

_METHOD = Option("method", kind=str, default="linear", parse=as_method, summary=f"One of {', '.join(METHOD_NAMES)}.")
_Q = Option(
    "q", kind=Numbers, default=None, parse=as_quantiles, summary="Such as 0.5, 0.1,0.9 or 90%.", is_required=True
)
_TO_THE_NEIGHBOURS = Gradient(rank_gradients.of_quantiles, by_rank=True)


class MedianResult(NamedTuple, Generic[A]):
    """Each slice's lower median, and where it lies in the slice."""

    values: A
    indices: A


def _like_a_quantile(source: DType, options: Options) -> DType | None:
    return like_a_mean(source, options) if options["method"].interpolates else None


def _summary(text: str, skipna: bool) -> str:
    return f"{text}, ignoring NaN" if skipna else text


def _lower_median(name: str, skipna: bool) -> Statistic:
    return Statistic(
        name,
        _summary("The lower median and its index", skipna),
        method=Ranking(),
        outputs=(
            Output(an_element, of_nothing=math.nan, scale=Scale.SAME_RANGE),
            Output(int64, of_nothing=0, scale=Scale.INDEX, name="indices"),
        ),
        options=(FILL_VALUE,),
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
        _summary("The median (of an even count, the mean of both middles)", skipna),
        method=Ranking(),
        outputs=(Output(like_a_mean, of_nothing=math.nan, scale=Scale.SAME_RANGE),),
        options=(FILL_VALUE,),
        fixed={"skipna": skipna, "method": QuantileMethod.MIDPOINT},
        gradient=_TO_THE_NEIGHBOURS,
    )


def _quantile(name: str, skipna: bool) -> Statistic:
    return Statistic(
        name,
        _summary("Quantiles", skipna),
        method=Ranking(),
        outputs=(Output(_like_a_quantile, of_nothing=math.nan, scale=Scale.SAME_RANGE),),
        options=(_METHOD, FILL_VALUE),
        fixed={"skipna": skipna},
        leading=_Q,
        gradient=_TO_THE_NEIGHBOURS,
    )


NANMEDIAN = _median("nanmedian", skipna=True)
MEDIAN = _median("median", skipna=False)
NANMEDIAN_DIM = _lower_median("nanmedian_dim", skipna=True)
MEDIAN_DIM = _lower_median("median_dim", skipna=False)
NANQUANTILE = _quantile("nanquantile", skipna=True)
QUANTILE = _quantile("quantile", skipna=False)
