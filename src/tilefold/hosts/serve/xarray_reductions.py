"""`median`, `std`, `var` and `quantile` of xarray's arrays and Datasets.

xarray's own `reduce` deals with the labels, and is given a function of ours for the data.
"""

from collections.abc import Callable, Hashable, Mapping
from functools import cache
from typing import Any

import numpy as np
import xarray as xr

from tilefold.api import public as engine
from tilefold.dtypes import F64, DType
from tilefold.hosts.answers import Declined, Warned
from tilefold.hosts.serve import arrays, xarray_values
from tilefold.hosts.serve.arrays import Axes
from tilefold.hosts.serve.xarray_values import is_lazy, uses


class Reducer:
    """A function for xarray's `reduce`. What the engine cannot take, such as a Dataset's dates, goes to xarray."""

    def __init__(self, statistic: str, skipna: object, options: Mapping[str, int]) -> None:
        self._statistic = statistic
        self._skipna = skipna
        self._options = options

    def __call__(self, data: Any, axis: Axes = None) -> Any:
        if axis == () or xarray_values.obstacle(data) is not None:
            variable = xr.Variable([f"axis{number}" for number in range(data.ndim)], data)
            return getattr(variable, self._statistic)(axis=axis, skipna=self._skipna, **self._options).data
        skipna = xarray_values.skips_nan(self._skipna, data)
        is_whole = axis is None or np.size(axis) == data.ndim
        dtype = self._result_type(data, axis, skipna, is_whole)
        if self._statistic != "median":
            return self._spread(data, axis, skipna, dtype)
        if is_lazy(data) and is_whole:
            raise Declined("a lazy median of all dimensions, which xarray refuses")
        result = (engine.nanmedian if skipna else engine.median)(data, axis, dtype=dtype)
        if not is_lazy(data):
            arrays.check_result(result, data, arrays.largest_of(data.dtype) / 2)
        return result

    def _spread(self, data: Any, axis: Axes, skipna: bool, dtype: DType) -> Any:
        length = arrays.slice_length(data.shape, axis)
        if length <= self._options["ddof"]:
            raise Declined("ddof= that leaves no degree of freedom")
        result = getattr(engine, self._statistic)(data, axis, skipna=skipna, dtype=dtype, **self._options)
        if not is_lazy(data):
            deviations = result if self._statistic == "std" else np.sqrt(result)
            arrays.check_deviations(deviations, data, length)
            xarray_values.check_spreads(result)
        return result

    def _result_type(self, data: Any, axis: Axes, skipna: bool, is_whole: bool) -> DType:
        is_median = self._statistic == "median"
        if skipna and is_median and xarray_values.has_numbaggs_median(data):
            return F64
        is_by_bottleneck = skipna and uses("bottleneck") and not (uses("numbagg") or is_lazy(data))
        takes_all = is_whole if is_median else axis is None or (data.ndim == 1 and not isinstance(axis, tuple))
        if is_by_bottleneck and takes_all and data.dtype.isnative:
            return F64  # It gives one of Python's floats.
        return xarray_values.float_type(data)


def check_some_are_served(x: Any) -> None:
    reasons = [xarray_values.obstacle(variable.data) for variable in xarray_values.variables_of(x)]
    if None not in reasons:
        raise Declined(reasons[0] if reasons else "no variables")


def as_ddof(ddof: object) -> dict[str, int]:
    if arrays.as_whole(ddof, "ddof") < 0:
        raise Declined("a negative ddof=")
    return {"ddof": arrays.as_whole(ddof, "ddof")}


def _reduced(x: Any, reducer: Reducer, dim: object, keep_attrs: object) -> Any:
    check_some_are_served(x)
    only_numbers = {"numeric_only": True} if type(x) is xr.Dataset else {}
    return x.reduce(reducer, dim=dim, keep_attrs=keep_attrs, **only_numbers)


def whole_median(self: Any, dim: object, skipna: object, keep_attrs: object) -> Any:
    return _reduced(self, Reducer("median", skipna, {}), dim, keep_attrs)


def _whole_spread(statistic: str) -> Callable[..., Any]:
    def adapter(self: Any, dim: object, skipna: object, ddof: object, keep_attrs: object) -> Any:
        return _reduced(self, Reducer(statistic, skipna, as_ddof(ddof)), dim, keep_attrs)

    return adapter


whole_std = _whole_spread("std")
whole_var = _whole_spread("var")


def as_quantiles(q: object) -> Any:
    shares = np.asarray(q, F64)
    if shares.ndim > 1 or not shares.size or type(q) not in (int, float, np.float64, list, tuple, np.ndarray):
        raise Declined("q that is no number or list of numbers")
    return shares


@cache
def _quantile_keeps_attrs(keep_attrs: object, option: object) -> bool:
    """Ask xarray. By its version, it follows the argument, its `option` of the same name, or both."""
    marked = xr.Variable("x", np.zeros(1), {"is_kept": True})
    return bool(marked.quantile(0.5, skipna=False, keep_attrs=keep_attrs).attrs)  # type: ignore[arg-type]


def quantile_type(data: Any, method: object, skipna: bool) -> DType:
    if method == "linear":
        return F64
    function = np.nanquantile if skipna else np.quantile
    return arrays.type_from(function, data.dtype.newbyteorder("="), (0.5,), axis=1, method=method)


def variable_quantile(self: Any, q: object, dim: Any, method: Any, keep_attrs: object, skipna: object) -> Warned:
    if type(self) is not xr.Variable:
        raise Declined(f"input of class {type(self).__name__}")
    data = self.data
    xarray_values.check_is_served(data)
    shares = as_quantiles(q)
    dims: list[Hashable] = list(self.dims if dim is None else [dim] if isinstance(dim, str) else dim)
    if not dims or "quantile" in self.dims:
        raise Declined("no dimension to reduce, or one named quantile")
    skips = xarray_values.skips_nan(skipna, data)
    xarray_values.check_values("quantile", data, 1)
    axes = self.get_axis_num(dims)
    dtype = quantile_type(data, method, skips)
    result = (engine.nanquantile if skips else engine.quantile)(data, shares, axes, method=method, dtype=dtype)

    warnings: list[Warning] = []
    is_by_numpy = not (uses("numbagg") and method == "linear")
    if skips and is_by_numpy and xarray_values.has_nan(result):
        empty = np.isnan(result[0] if shares.ndim else result)
        warnings = [RuntimeWarning("All-NaN slice encountered")] * int(np.count_nonzero(empty))
        if empty.flat[0] and arrays.first_slice_sets_the_type():
            result = result.astype(xarray_values.float_type(data))
    kept = [name for name in self.dims if name not in dims]
    attrs = self.attrs if _quantile_keeps_attrs(keep_attrs, xarray_values.option("keep_attrs")) else None
    return Warned(xr.Variable(["quantile"] * shares.ndim + kept, result, attrs), warnings)
