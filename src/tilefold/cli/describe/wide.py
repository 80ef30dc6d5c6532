"""Summarise an array of 32 or 64 bits, with a pass or more for each statistic."""

import copy
import math
from collections.abc import Callable

import numpy as np

import tilefold
from tilefold.cli import streaming
from tilefold.cli.describe.summary import QUANTILES, Summary, parts_of
from tilefold.cli.formats.stored import Stored
from tilefold.cli.source import InputFiles
from tilefold.core.call import request_for
from tilefold.dtypes import F64, Array
from tilefold.stats import STATISTICS


def _without_infinities(array: Stored) -> Stored:
    finite = copy.copy(array)
    finite.decode_with(lambda part: np.where(np.isinf(part), part.dtype.type(np.nan), part))
    return finite


def summary_of(array: Stored, advance: Callable[[], None]) -> Summary:
    nan = inf = zeros = 0
    for part in parts_of(array, advance):
        nan += part.size - int(tilefold.count(part))
        zeros += int(np.count_nonzero(part == 0))
        if tilefold.absmax(part, skipna=True) == math.inf:
            inf += int(np.count_nonzero(np.isinf(part)))
    if nan + inf == math.prod(array.shape):
        return Summary(nan, inf, zeros)
    source = InputFiles([_without_infinities(array) if inf else array])

    def compute(name: str, **options: object) -> Array:
        return streaming.compute(source, request_for(STATISTICS[name], None, dtype=F64, **options))[0]

    names = "min", "max", "mean", "std", "kurtosis"
    least, greatest, mean, std, kurtosis = (float(compute(name, skipna=True)) for name in names)
    median, p01, p99 = compute("nanquantile", q=QUANTILES).tolist()
    absmax = max(abs(least), abs(greatest))
    return Summary(nan, inf, zeros, least, greatest, absmax, mean, std, kurtosis, median, p01, p99)
