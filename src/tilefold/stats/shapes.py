"""The skewness and the kurtosis, which describe a distribution's shape whatever its level and spread."""

import math
from functools import partial

from tilefold.core.methods import Folding
from tilefold.core.statistic import Option, Output, Scale, Statistic
from tilefold.cpu.fold import higher_moments
from tilefold.cpu.fold.endings import Ending
from tilefold.stats.common import FILL_VALUE, SKIPNA, like_a_mean

_BIAS = Option("bias", kind=bool, default=True, parse=bool, summary="Leave out the correction for a small sample.")


def _of_shape(name: str, summary: str, ending: Ending) -> Statistic:
    return Statistic(
        name,
        summary,
        method=Folding(partial(higher_moments.recipe, ending), parameter=lambda call: int(call.options["bias"])),
        outputs=(Output(like_a_mean, of_nothing=math.nan, scale=Scale.OTHER_UNIT),),
        options=(_BIAS, SKIPNA, FILL_VALUE),
    )


SKEW = _of_shape("skew", "The skewness", higher_moments.skewness)
KURTOSIS = _of_shape("kurtosis", "The excess kurtosis", higher_moments.excess_kurtosis)
