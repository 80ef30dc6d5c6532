"""`skew` and `kurtosis` of `scipy.stats`."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.stats

from tilefold.api import public as engine
from tilefold.dtypes import F64
from tilefold.hosts.answers import Declined
from tilefold.hosts.serve import arrays

# SciPy warns, or gives NaN, if the spread is within a few roundings of the mean. This keeps well away from that.
_LEAST_ROUNDINGS = 100


def _of_shape(
    ours: Callable[..., Any],
    host: Callable[..., Any],
    a: object,
    axis: object,
    bias: object,
    nan_policy: object,
    keepdims: object,
) -> tuple[Any, Any]:
    """Give the float64 statistic, and the type of SciPy's result."""
    x = arrays.plain(a)
    if nan_policy not in ("propagate", "omit", "raise"):
        raise Declined("an unknown nan_policy=")
    axes = arrays.as_axes(axis, allows_several=False)
    options: dict[str, Any] = {"keepdims": arrays.as_flag(keepdims, "keepdims"), "dtype": F64}
    options["skipna"] = nan_policy == "omit"
    dtype = arrays.type_from(host, x.dtype)
    limits = np.finfo(dtype)
    # SciPy takes fourth powers in its result's type.
    arrays.check_within(x, (float(limits.max) / arrays.slice_length(x.shape, axes)) ** 0.25 / 2)
    spread = engine.std(x, axes, **options)
    if np.isnan(spread).any():
        if nan_policy != "propagate":
            raise Declined("NaN" if nan_policy == "raise" else "a slice of only NaN")
        # A NaN's slice gives NaN, with no warning.
        spread = np.where(np.isnan(spread), np.inf, spread)
    least = np.fmax(
        abs(engine.mean(x, axes, **options)) * (_LEAST_ROUNDINGS * float(limits.eps)), float(limits.tiny) ** 0.2
    )
    if (spread <= least).any():
        raise Declined("a slice that is nearly constant")
    return ours(x, axes, bias=arrays.as_flag(bias, "bias"), **options), dtype


def skew(a: object, axis: object, bias: object, nan_policy: object, keepdims: object = False) -> Any:
    values, dtype = _of_shape(engine.skew, scipy.stats.skew, a, axis, bias, nan_policy, keepdims)
    return np.asarray(values, dtype)[()]


def kurtosis(
    a: object, axis: object, fisher: object, bias: object, nan_policy: object, keepdims: object = False
) -> Any:
    of_normal_data = 0 if arrays.as_flag(fisher, "fisher") else 3
    values, dtype = _of_shape(engine.kurtosis, scipy.stats.kurtosis, a, axis, bias, nan_policy, keepdims)
    return np.asarray(values + of_normal_data, dtype)[()]
