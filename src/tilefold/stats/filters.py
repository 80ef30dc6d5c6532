"""The filters. They exist only in a window, so the table of statistics does not list them."""

import math
from dataclasses import replace

from tilefold.core.methods import Ranking
from tilefold.core.statistic import Output, Scale, Statistic
from tilefold.modes import QuantileMethod
from tilefold.stats.common import FILL_VALUE, an_element
from tilefold.stats.medians import NANQUANTILE

MEDIAN_FILTER = Statistic(
    "median_filter",
    "The middle element, or the upper of the two",
    method=Ranking(),
    outputs=(Output(an_element, of_nothing=math.nan, scale=Scale.SAME_RANGE),),
    options=(FILL_VALUE,),
    fixed={"skipna": True, "method": QuantileMethod.HIGHER},
    takes_dtype=False,
)
# Its `q` is a rank over the last rank, so the nearest element is the one of that rank.
RANK_FILTER = replace(
    MEDIAN_FILTER,
    name="rank_filter",
    summary="The element of one rank",
    fixed={"skipna": True, "method": QuantileMethod.NEAREST},
    leading=NANQUANTILE.leading,
)
