"""`median`, `std`, `var` and `quantile` after xarray's `groupby` and `resample`."""

import copy
from collections.abc import Callable, Hashable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from tilefold.api import public as engine
from tilefold.dtypes import F64, Array, DType
from tilefold.hosts.answers import Declined, Warned
from tilefold.hosts.serve import arrays, xarray_values
from tilefold.hosts.serve.xarray_reductions import as_ddof, as_quantiles, quantile_type
from tilefold.hosts.serve.xarray_values import is_lazy, is_older, uses


class _Wanted(NamedTuple):
    statistic: str
    skipna: object
    keep_attrs: object
    options: dict[str, Any]  # as xarray's method takes them: `ddof`, or `q` and `method`

    @property
    def q(self) -> Array | None:
        return self.options.get("q")

    @property
    def is_by_flox(self) -> bool:
        return uses("flox") and self.options.get("method", "linear") == "linear"

    @property
    def is_by_numpy(self) -> bool:
        """Tell whether this is a quantile that xarray leaves to NumPy, a group at a time."""
        is_by_numbagg = uses("numbagg") and self.options.get("method") == "linear"
        return self.q is not None and not (self.is_by_flox or is_by_numbagg)


class _Grouping:
    """One key, along one dimension. xarray has already given each position the number of its group."""

    def __init__(self, groupby: Any, dim: object) -> None:
        if len(groupby.groupers) != 1:
            raise Declined("several keys")
        (grouper,) = groupby.groupers
        self.x = groupby._original_obj
        codes = grouper.codes
        if codes.ndim != 1 or is_lazy(codes.data) or not isinstance(grouper.group, xr.DataArray):
            raise Declined("a key that is lazy, absent or of several dimensions")
        (self.dim,) = codes.dims
        if dim is not None and dim != self.dim and dim not in ([self.dim], (self.dim,)):
            raise Declined("dim= other than the key's")
        self.index = grouper.full_index
        if isinstance(self.index, pd.MultiIndex | pd.RangeIndex) or self.x.sizes[self.dim] != codes.size:
            raise Declined("a key with several levels, or with no labels")
        if isinstance(self.x.indexes.get(self.dim), pd.MultiIndex):
            raise Declined("a stacked dimension")
        self.labels = np.asarray(codes.data)
        self.sizes = np.bincount(self.labels[self.labels >= 0], minlength=len(self.index))
        self.is_resampling = type(groupby).__name__.endswith("Resample")
        self.name: Hashable = self.dim if self.is_resampling else grouper.name
        self.attrs = codes.attrs
        self.encoding = grouper.unique_coord.encoding
        if self.name != self.dim and self.name in self.x.dims:
            raise Declined("a key named as another dimension")

    def can_serve(self, variable: xr.Variable) -> bool:
        return self.dim in variable.dims and xarray_values.obstacle(variable.data) is None


class _Kept(NamedTuple):
    whole_attrs: bool
    variable_attrs: bool
    key_attrs: bool
    scalar_coords: bool


@cache
def _kept_after_mapping(is_dataset: bool, is_resampling: bool, keep_attrs: object, option: object) -> _Kept:
    """Ask xarray what it keeps when it joins the quantiles of each group. That depends on its version and `option`."""
    mark = {"is_kept": True}
    times = xr.Variable("time", pd.date_range("2001", periods=2), mark)
    coords = {"time": times, "key": ("time", [5, 5], mark), "scalar": 0}
    x: Any = xr.DataArray(np.zeros(2), coords, ["time"], "values", mark)
    if is_dataset:
        x = x.to_dataset().assign_attrs(mark)
    groups = x.resample(time="MS") if is_resampling else x.groupby("key")
    result = groups.quantile(0.5, method="lower", skipna=False, keep_attrs=keep_attrs)
    variable = result["values"] if is_dataset else result
    key = result["time" if is_resampling else "key"]
    return _Kept(bool(result.attrs), bool(variable.attrs), bool(key.attrs), "scalar" in result.coords)


def _kept(grouping: _Grouping, wanted: _Wanted) -> _Kept:
    option = xarray_values.option("keep_attrs")
    if wanted.q is not None and not wanted.is_by_flox:
        return _kept_after_mapping(type(grouping.x) is xr.Dataset, grouping.is_resampling, wanted.keep_attrs, option)
    keeps = option is not False if wanted.keep_attrs is None else bool(wanted.keep_attrs)
    return _Kept(keeps, keeps, key_attrs=True, scalar_coords=True)


def _result_type(data: Any, wanted: _Wanted, skipna: bool) -> DType:
    if wanted.statistic == "quantile":
        return quantile_type(data, wanted.options["method"], skipna)
    is_float64 = wanted.statistic == "median" and skipna and xarray_values.has_numbaggs_median(data)
    return F64 if is_float64 and not wanted.is_by_flox else xarray_values.float_type(data)


def _values(data: Any, axis: int, grouping: _Grouping, wanted: _Wanted) -> Any:
    """Give the result with the groups in the place of `axis`, and any quantiles last."""
    if wanted.statistic == "median" and is_lazy(data) and data.ndim == 1 and not wanted.is_by_flox:
        raise Declined("a lazy median of all dimensions, which xarray refuses")
    skipna = xarray_values.skips_nan(wanted.skipna, data)
    xarray_values.check_values(wanted.statistic, data, int(grouping.sizes.max()))
    dtype = _result_type(data, wanted, skipna)
    if dtype.kind != "f":
        raise Declined("a quantile that picks an integer")  # Its type depends on whether a group is empty.

    def grouped(values: Any, statistic: str, **options: Any) -> Any:
        return engine.grouped(values, statistic, grouping.labels, axis, groups=len(grouping.index), **options)

    if wanted.q is None or not wanted.q.ndim:
        result = grouped(data, wanted.statistic, dtype=dtype, **wanted.options)
    else:
        result = np.moveaxis(grouped(data, "quantile", dtype=dtype, **wanted.options | {"q": wanted.q}), 0, -1).copy()
    if wanted.is_by_numpy and skipna and not is_lazy(result) and arrays.first_slice_sets_the_type():
        first_slices = np.moveaxis(result, axis, -1)[(0,) * (result.ndim - 1)]
        if np.isnan(first_slices).all():
            result = result.astype(xarray_values.float_type(data))
    if wanted.statistic in ("std", "var"):
        xarray_values.check_spreads(result)
    if skipna or data.dtype.kind != "f":
        return result
    sizes = grouping.sizes.reshape(-1, *[1] * (data.ndim - 1 - axis))
    is_whole = grouped(data, "count") == sizes
    return np.where(is_whole[(..., *[None] * (result.ndim - data.ndim))], result, dtype.type(np.nan))


def _variable(variable: xr.Variable, grouping: _Grouping, wanted: _Wanted, keeps: bool) -> xr.Variable:
    values = _values(variable.data, variable.get_axis_num(grouping.dim), grouping, wanted)
    dims = [grouping.name if dim == grouping.dim else dim for dim in variable.dims]
    if len(dims) < values.ndim:
        dims.append("quantile")
    result = xr.Variable(dims, values, variable.attrs if keeps else None)
    if type(grouping.x) is xr.DataArray:
        return result
    # In a Dataset the groups come first. Without flox, the quantiles come next.
    leading = ["quantile"] if "quantile" in dims and not wanted.is_by_flox else []
    return result.transpose(grouping.name, *leading, ...)


def _with_labels(variables: dict[Hashable, xr.Variable], grouping: _Grouping, wanted: _Wanted, keeps: _Kept) -> Any:
    x = grouping.x
    kept = x.coords.to_dataset().drop_dims(grouping.dim, errors="ignore").drop_vars(grouping.name, errors="ignore")
    if not keeps.scalar_coords:
        kept = kept.drop_vars([name for name, coord in kept.coords.items() if not coord.ndim])
    labels = xr.Variable(grouping.name, grouping.index, grouping.attrs if keeps.key_attrs else None)
    if not wanted.is_by_flox:
        labels.encoding = grouping.encoding
    added: dict[Hashable, Any] = {} if wanted.q is None else {"quantile": wanted.q}
    added[grouping.name] = labels
    coords = kept.assign_coords(added).coords
    if type(x) is xr.DataArray:
        return xr.DataArray(variables[x.name], coords, name=x.name, attrs=variables[x.name].attrs)
    return xr.Dataset(variables, coords, x.attrs if keeps.whole_attrs else None)


def _by_xarray(groupby: Any, grouping: _Grouping, served: list[Hashable], wanted: _Wanted) -> xr.Dataset:
    """Let xarray reduce a Dataset's other variables, such as bounds, with a series in the place of each of ours."""
    series = xr.Variable(grouping.dim, np.zeros(grouping.labels.size))
    light = copy.copy(groupby)
    light._obj = light._original_obj = grouping.x.assign(dict.fromkeys(served, series))
    method = getattr(light, wanted.statistic)
    result: xr.Dataset = method(skipna=wanted.skipna, keep_attrs=wanted.keep_attrs, **wanted.options)
    return result


def _warnings(variables: dict[Hashable, xr.Variable], grouping: _Grouping, wanted: _Wanted) -> list[Warning]:
    """NumPy warns of each slice of only NaN, if xarray leaves a quantile to it."""
    if wanted.q is None or not wanted.is_by_numpy or wanted.skipna is False:
        return []
    empty = 0
    for variable in variables.values():
        if xarray_values.has_nan(variable.data):
            present = variable.isel({grouping.name: grouping.sizes > 0})
            empty += int(np.count_nonzero(np.isnan(present.data))) // wanted.q.size
    return [RuntimeWarning("All-NaN slice encountered")] * empty


def _grouped(groupby: Any, dim: object, wanted: _Wanted) -> Warned:
    if is_older("xarray", 2025, 1) or (wanted.is_by_flox and is_older("flox", 0, 11)):
        raise Declined("an xarray or flox that labels or types groups otherwise")
    grouping = _Grouping(groupby, dim)
    x = grouping.x
    variables = xarray_values.variables_of(x)
    names = [x.name] if type(x) is xr.DataArray else list(x.data_vars)
    served = {name: one for name, one in zip(names, variables, strict=True) if grouping.can_serve(one)}
    if not served:
        raise Declined(xarray_values.obstacle(variables[0].data) or "no variable with the key's dimension")
    if wanted.q is not None and ("quantile" in x.dims or "quantile" in x.coords):
        raise Declined("a coordinate named quantile")
    if type(x) is xr.Dataset and grouping.name in x.data_vars:
        raise Declined("a key that is a data variable")
    if grouping.sizes[grouping.sizes > 0].min() <= wanted.options.get("ddof", 0):
        raise Declined("ddof= that leaves a group no degree of freedom")

    keeps = _kept(grouping, wanted)
    results = {name: _variable(variable, grouping, wanted, keeps.variable_attrs) for name, variable in served.items()}
    warnings = _warnings(results, grouping, wanted)
    if len(served) < len(names):
        return Warned(_by_xarray(groupby, grouping, list(served), wanted).assign(results), warnings)
    return Warned(_with_labels(results, grouping, wanted, keeps), warnings)


def grouped_median(self: Any, dim: object, skipna: object, keep_attrs: object) -> Warned:
    return _grouped(self, dim, _Wanted("median", skipna, keep_attrs, {}))


def _grouped_spread(statistic: str) -> Callable[..., Warned]:
    def adapter(self: Any, dim: object, skipna: object, ddof: object, keep_attrs: object) -> Warned:
        return _grouped(self, dim, _Wanted(statistic, skipna, keep_attrs, as_ddof(ddof)))

    return adapter


def grouped_quantile(self: Any, q: object, dim: object, method: object, keep_attrs: object, skipna: object) -> Warned:
    return _grouped(self, dim, _Wanted("quantile", skipna, keep_attrs, {"q": as_quantiles(q), "method": method}))


grouped_std = _grouped_spread("std")
grouped_var = _grouped_spread("var")
