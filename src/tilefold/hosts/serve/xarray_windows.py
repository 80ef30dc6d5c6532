"""`median`, `std` and `var` after xarray's `rolling` and `coarsen`."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import xarray as xr

from tilefold.api.scoped import compute_in_scope
from tilefold.dtypes import F64
from tilefold.hosts.answers import Declined
from tilefold.hosts.serve import windows, xarray_values
from tilefold.hosts.serve.xarray_reductions import Reducer, as_ddof, check_some_are_served
from tilefold.hosts.serve.xarray_values import is_lazy, uses
from tilefold.stats import IN_EVERY_SCOPE


def _check_ddof_is_heeded(rolling: Any, data: Any, ddof: int) -> None:
    if ddof >= rolling.min_periods:
        raise Declined("ddof= that a window's count may not exceed")
    is_by_numbagg = ddof == 1 and uses("numbagg") and not is_lazy(data)
    if ddof and len(rolling.dim) == 1 and uses("bottleneck") and not is_by_numbagg:
        raise Declined("ddof=, which xarray does not pass to bottleneck")


def _rolled_array(rolling: Any, statistic: str, keep_attrs: bool, options: Mapping[str, int]) -> xr.DataArray:
    array = rolling.obj
    data = array.data
    xarray_values.check_is_served(data)
    if data.dtype.kind != "f" and data.itemsize < 4:
        raise Declined("small integers")  # xarray's result is float32 or float64, by how it pads them.
    if not data.dtype.isnative:
        raise Declined("swapped bytes")
    axes = array.get_axis_num(rolling.dim)
    sizes = dict(zip(axes, map(int, rolling.window), strict=True))
    elements = math.prod(sizes.values())
    if any(size > data.shape[axis] for axis, size in sizes.items()) or rolling.min_periods > elements:
        raise Declined("a window longer than its dimension, or shorter than min_periods=")
    _check_ddof_is_heeded(rolling, data, options.get("ddof", 0))
    xarray_values.check_values(statistic, data, elements)

    centred = dict(zip(axes, rolling.center, strict=True))
    befores = {axis: size // 2 if centred[axis] else size - 1 for axis, size in sizes.items()}
    window = windows.box(data.ndim, sizes, befores, int(rolling.min_periods))
    dtype = xarray_values.float_type(data)
    is_by_bottleneck = len(axes) == 1 and uses("bottleneck")
    if statistic == "median" and not is_by_bottleneck and xarray_values.has_numbaggs_median(data):
        dtype = F64
    values = compute_in_scope(IN_EVERY_SCOPE[statistic], data, axes, window, None, {**options, "dtype": dtype})
    if statistic != "median" and not is_by_bottleneck:
        xarray_values.check_spreads(values)
    attrs = array.attrs if keep_attrs else {}
    return xr.DataArray(values, array.coords, array.dims, array.name, attrs)


def _rolled(rolling: Any, statistic: str, keep_attrs: object, options: Mapping[str, int]) -> Any:
    x = rolling.obj
    xarray_values.variables_of(x)  # This declines a subclass.
    keeps = bool(rolling._get_keep_attrs(keep_attrs))
    if type(x) is xr.DataArray:
        return _rolled_array(rolling, statistic, keeps, options)
    if not rolling.rollings:
        raise Declined("no variable with the window's dimensions")
    rolled = {name: _rolled_array(one, statistic, keeps, options) for name, one in rolling.rollings.items()}
    variables = {name: rolled[name] if name in rolled else x[name].copy() for name in x.data_vars}
    if not keeps:
        for array in variables.values():
            array.attrs = {}
    return xr.Dataset(variables, x.coords, x.attrs if keeps else {})


def rolling_median(self: Any, keep_attrs: object) -> Any:
    return _rolled(self, "median", keep_attrs, {})


def _rolling_spread(statistic: str) -> Callable[..., Any]:
    def adapter(self: Any, keep_attrs: object, ddof: object = 0) -> Any:
        return _rolled(self, statistic, keep_attrs, as_ddof(ddof))

    return adapter


def _coarsened(statistic: str) -> Callable[..., Any]:
    # xarray gives any other keyword to the means of the coordinates too, so those are left to it.
    def adapter(self: Any, keep_attrs: object) -> Any:
        check_some_are_served(self.obj)
        options = {} if statistic == "median" else {"ddof": 0}
        return self.reduce(Reducer(statistic, None, options), keep_attrs=keep_attrs)

    return adapter


rolling_std = _rolling_spread("std")
rolling_var = _rolling_spread("var")
coarsened_median = _coarsened("median")
coarsened_std = _coarsened("std")
coarsened_var = _coarsened("var")
