"""The statistics of one xarray variable's data, in the types that xarray gives with the helpers that are installed."""

import math
import warnings
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from typing import Any

import numpy as np
import xarray as xr

from tilefold.dtypes import F32, F64, DType
from tilefold.hosts.answers import Declined
from tilefold.hosts.serve import arrays


@cache
def is_installed(helper: str) -> bool:
    return find_spec(helper) is not None


def option(name: str) -> object:
    return xr.get_options().get(name)  # type: ignore[no-untyped-call]


def uses(helper: str) -> bool:
    """Tell whether xarray would use numbagg, bottleneck or flox."""
    return bool(option(f"use_{helper}")) and is_installed(helper)


@cache
def is_older(library: str, major: int, minor: int) -> bool:
    return tuple(map(int, version(library).split(".")[:2])) < (major, minor)


@cache
def _warns_of_undefined_spreads() -> bool:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        xr.Variable("x", np.array([np.nan], F32)).std(dtype=F64)  # Only NumPy takes another type.
    return any("Degrees of freedom" in str(one.message) for one in caught)


def check_spreads(spreads: Any) -> None:
    """Older versions pass on NumPy's warning of a slice with too few elements."""
    if _warns_of_undefined_spreads() and has_nan(spreads):
        raise Declined("an undefined spread, of which this xarray warns")


def is_lazy(data: Any) -> bool:
    return type(data).__name__ == "Array" and type(data).__module__.startswith("dask.array")


def obstacle(data: Any) -> str | None:
    """Say why the engine cannot take a variable's data, if it cannot."""
    holder = data._meta if is_lazy(data) else data
    if type(holder) is not np.ndarray:
        return f"data of class {type(holder).__name__}"
    if data.dtype not in arrays.SERVED_TYPES:
        return f"elements of type {data.dtype.type.__name__}"
    if not data.ndim or not data.size > 0:  # A lazy array's size may be NaN.
        return "no axes or no elements"
    return None


def check_is_served(data: Any) -> None:
    if (reason := obstacle(data)) is not None:
        raise Declined(reason)


def variables_of(x: Any) -> list[xr.Variable]:
    if type(x) is xr.DataArray:
        return [x.variable]
    if type(x) is xr.Dataset:
        return [array.variable for array in x.data_vars.values()]
    raise Declined(f"input of class {type(x).__name__}")


def skips_nan(skipna: object, data: Any) -> bool:
    return bool(data.dtype.kind == "f") if skipna is None else arrays.as_flag(skipna, "skipna")


def float_type(data: Any) -> DType:
    """Give NumPy's type for a median or a spread."""
    dtype: DType = data.dtype.newbyteorder("=")
    return dtype if dtype.kind == "f" else F64


def has_numbaggs_median(data: Any) -> bool:
    """Tell whether a median that skips NaN would be numbagg's, which is float64. Dask has no option against it."""
    return is_installed("numbagg") if is_lazy(data) else uses("numbagg")


def check_values(statistic: str, data: Any, length: int) -> None:
    """Decline infinities, for which each of xarray's helpers has its own answers. Lazy data cannot be seen."""
    if is_lazy(data):
        return
    if statistic in ("median", "quantile"):
        arrays.check_differences_fit(data)
    elif data.dtype.kind == "f":
        arrays.check_within(data, arrays.limit_for_squares(data.dtype, length))


def has_nan(result: Any) -> bool:
    return not is_lazy(result) and math.isnan(arrays.largest_magnitude(result))
