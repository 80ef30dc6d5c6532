"""Centres of observations that have several bands. They need a second axis, so the table of statistics lacks them."""

import math

from tilefold.core.arguments import as_index, reduced_axes
from tilefold.core.call import Call
from tilefold.core.methods import OfVectors
from tilefold.core.statistic import Option, Output, Scale, Statistic
from tilefold.cpu.bands import geomedians, medoids
from tilefold.stats.common import FILL_VALUE, an_element, int64, like_a_mean
from tilefold.stats.medians import MedianResult


def _check_bands(bands: int, call: Call) -> None:
    if reduced_axes(bands, len(call.input_shape)) == call.axes:
        raise ValueError(f"axis and bands are both axis {call.axes[0]}; the observations and their bands need one each")


_BANDS = Option(
    "bands",
    kind=int,
    default=None,
    parse=lambda bands: as_index(bands, "bands"),
    summary="The axis of each observation's coordinates.",
    check=_check_bands,
    is_required=True,
)

GEOMEDIAN = Statistic(
    "geomedian",
    "The point with the least sum of distances to the observations",
    method=OfVectors(geomedians.finder),
    outputs=(Output(like_a_mean, of_nothing=math.nan, scale=Scale.SAME_RANGE),),
    options=(_BANDS, FILL_VALUE),
    fixed={"skipna": True},
    takes_dtype=False,
    takes_na_as_nan=True,
    has_bands=True,
)
# Its indices have the values' shape, with the same index for every band.
MEDOID = Statistic(
    "medoid",
    "The observation with the least sum of distances to the others, and its index",
    method=OfVectors(medoids.finder),
    outputs=(
        Output(an_element, of_nothing=math.nan, scale=Scale.SAME_RANGE),
        Output(int64, of_nothing=-1, scale=Scale.INDEX, name="indices"),
    ),
    options=(_BANDS, FILL_VALUE),
    fixed={"skipna": True},
    takes_dtype=False,
    takes_na_as_nan=True,
    has_bands=True,
    result_tuple=MedianResult,
)
