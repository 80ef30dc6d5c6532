"""`trim_mean`, `median_abs_deviation` and `iqr` of `scipy.stats`."""

import math
from functools import cache
from statistics import NormalDist
from typing import Any

import numpy as np
import scipy.stats

from tilefold.api import public as engine
from tilefold.dtypes import F32, F64, LARGEST_EXACT, Array
from tilefold.hosts.answers import Declined
from tilefold.hosts.serve import arrays
from tilefold.hosts.serve.arrays import Axes

_NORMAL_QUARTILE = NormalDist().inv_cdf(0.75)


class _Slices:
    """The slices of an input, with SciPy's rules for NaN. The engine's robust statistics always skip it."""

    def __init__(self, given: object, axis: object, nan_policy: object, keepdims: object) -> None:
        self.x = x = arrays.plain(given)
        self.axis: Axes = arrays.as_axes(axis, allows_several=False)
        self.keepdims = arrays.as_flag(keepdims, "keepdims")
        if nan_policy not in ("propagate", "omit", "raise", None):
            raise Declined("an unknown nan_policy=")
        length = arrays.slice_length(x.shape, self.axis)
        limit = arrays.largest_of(x.dtype) / 2
        limit = limit / length if x.dtype.kind == "f" else min(limit, LARGEST_EXACT)
        self._spoiled = None
        self.has_nan = False
        if (x.dtype.kind == "u" and x.itemsize < 8) or arrays.largest_magnitude(x) <= limit:
            return
        arrays.check_within(x, limit)
        self.has_nan = x.dtype.kind == "f" and math.isnan(arrays.largest_magnitude(x))
        if nan_policy not in ("propagate", "omit"):  # It is None if this version of SciPy has no rule.
            raise Declined("NaN")
        counts = engine.count(x, self.axis, keepdims=self.keepdims)
        if nan_policy == "propagate":
            self._spoiled = counts < length
        elif not counts.all():
            raise Declined("a slice of only NaN")

    def result(self, values: Any, dtype: Any) -> Any:
        if self._spoiled is not None:
            values = np.where(self._spoiled, np.nan, values)
        return np.asarray(values, dtype)[()]


def _as_scale(scale: object, normal: float) -> float:
    if isinstance(scale, str) and scale.lower() == "normal":
        return normal
    number = arrays.as_real(scale, "scale")
    if not 0 < number < math.inf:
        raise Declined("scale= that is not positive")
    return number


def trim_mean(
    a: object, proportiontocut: object, axis: object, nan_policy: object = None, keepdims: object = False
) -> Any:
    proportion = arrays.as_real(proportiontocut, "proportiontocut")
    if not 0 <= proportion < 0.5:
        raise Declined("a proportion outside 0 to 0.5")
    slices = _Slices(a, axis, nan_policy, keepdims)
    dtype = arrays.type_from(scipy.stats.trim_mean, slices.x.dtype, 0.1)
    return slices.result(engine.trimmed_mean(slices.x, proportion, slices.axis, keepdims=slices.keepdims), dtype)


@cache
def _nan_widens_deviations() -> bool:
    return bool(scipy.stats.median_abs_deviation(np.array([[np.nan], [1]], F32)).dtype == F64)


def median_abs_deviation(
    x: object, axis: object, center: object, scale: Any, nan_policy: object, keepdims: object = False
) -> Any:
    if center is not None and center != np.median:
        raise Declined("center=")
    factor = 1 / _as_scale(scale, _NORMAL_QUARTILE)
    slices = _Slices(x, axis, nan_policy, keepdims)
    dtype = arrays.type_from(scipy.stats.median_abs_deviation, slices.x.dtype, scale=scale)
    if slices.has_nan and slices.x.itemsize < F64.itemsize and (dtype == F64 or _nan_widens_deviations()):
        raise Declined("NaN, which here changes the type of SciPy's result")
    return slices.result(engine.mad(slices.x, slices.axis, scale=factor, keepdims=slices.keepdims, dtype=dtype), dtype)


def iqr(
    x: object, axis: object, rng: Any, scale: Any, nan_policy: object, interpolation: object, keepdims: object
) -> Any:
    if interpolation != "linear":
        raise Declined("interpolation=")  # SciPy finds the ranks in the input's type, and so may pick others.
    if type(rng) not in (tuple, list) or len(rng) != 2:
        raise Declined("rng= that is no pair")
    shares = sorted(arrays.as_real(percent, "rng") / 100 for percent in rng)
    divisor = _as_scale(scale, 2 * _NORMAL_QUARTILE)
    slices = _Slices(x, axis, nan_policy, keepdims)
    dtype = arrays.type_from(scipy.stats.iqr, slices.x.dtype, axis=0, scale=scale)
    quantiles: Array = engine.nanquantile(slices.x, shares, slices.axis, keepdims=slices.keepdims, dtype=F64)
    ranges = quantiles[1] - quantiles[0]
    ranges /= divisor
    return slices.result(ranges, dtype)
