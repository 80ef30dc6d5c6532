"""`median_absolute_deviation` and `mad_std` of `astropy.stats`."""

import math
from typing import Any

import numpy as np

from tilefold.api import public as engine
from tilefold.cpu.robust.columns import MAD_TO_STD
from tilefold.hosts.answers import Declined
from tilefold.hosts.serve import arrays
from tilefold.hosts.serve.astropy_inputs import parts_of


def median_absolute_deviation(data: Any, axis: object, func: object, ignore_nan: object) -> Any:
    if func is not None:
        raise Declined("func=")
    parts = parts_of(data)
    axes = arrays.as_axes(axis)
    skips_nan = arrays.as_flag(ignore_nan, "ignore_nan")
    is_masked = np.ma.isMaskedArray(data)
    x = np.ma.MaskedArray(parts.values, data.mask) if is_masked else parts.values

    has_nan = False
    if x.dtype.kind == "f":
        limit = arrays.largest_of(x.dtype) / 4
        largest = arrays.largest_magnitude(x)
        has_nan = math.isnan(largest)
        if not largest <= limit:
            arrays.check_within(x, limit)
    if has_nan and is_masked:
        raise Declined("NaN that a masked array does not hide")
    result = engine.mad(x, axes)
    if is_masked:
        return _as_masked_result(result, axes)
    if has_nan and skips_nan and np.isnan(result).any():
        raise Declined("a slice of only NaN")  # Its warnings depend on whether bottleneck is installed.
    if has_nan and not skips_nan:
        is_whole = engine.count(x, axes) == arrays.slice_length(x.shape, axes)
        result = np.where(is_whole, result, np.nan)[()]
    return parts.with_unit(result)


def _as_masked_result(result: Any, axes: arrays.Axes) -> Any:
    if axes is not None and not np.ndim(result):
        raise Declined("a masked array with all its axes named")
    return result


def mad_std(data: object, axis: object, func: object, ignore_nan: object) -> Any:
    return median_absolute_deviation(data, axis, func, ignore_nan) * MAD_TO_STD
