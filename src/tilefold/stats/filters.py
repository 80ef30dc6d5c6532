"""The median filter. It exists only in a window, so the table of statistics does not list it."""

import math

from tilefold.core.methods import Ranking
from tilefold.core.statistic import Output, Scale, Statistic
from tilefold.modes import QuantileMethod
from tilefold.stats.common import FILL_VALUE, an_element

MEDIAN_FILTER = Statistic(
    "median_filter",
    "The middle element, or the upper of the two",
    method=Ranking(),
    outputs=(Output(an_element, of_nothing=math.nan, scale=Scale.SAME_RANGE),),
    options=(FILL_VALUE,),
    fixed={"skipna": True, "method": QuantileMethod.HIGHER},
    takes_dtype=False,
)
