"""Reduce whole dimensions."""

from collections.abc import Hashable, Mapping
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from tilefold.api.dispatch import compute
from tilefold.core.statistic import Numbers, Statistic
from tilefold.stats import STATISTICS
from tilefold.xarray.arguments import Data, Dims, Job, Labelled, check_is_labelled, dims_of
from tilefold.xarray.assembly import coordinates_without, results_of
from tilefold.xarray.scope import Scope
from tilefold.xarray.storage import both, is_float_array


class _Slices(Scope):
    def __init__(
        self, statistic: Statistic, leading: tuple[str, ...], array: xr.DataArray, reduced: tuple[Hashable, ...]
    ) -> None:
        self._reduced = reduced
        self._axes = array.get_axis_num(reduced)
        if statistic.leading_replaces_dim:
            self.dims = array.dims
        else:
            self.dims = (*leading, *(dim for dim in array.dims if dim not in reduced))

    def compute(
        self, statistic: Statistic, data: Data, mask: Data | None, options: Mapping[str, Any], skipna: bool = True
    ) -> list[Data]:
        options = {"dtype": None, **options}
        if statistic.takes("skipna"):
            options["skipna"] = skipna
        elif skipna and not statistic.fixed.get("skipna") and is_float_array(data):
            # A median or a quantile has a twin that skips NaN. The statistics that sort NaN last need a mask.
            if twin := STATISTICS.get(f"nan{statistic}"):
                statistic = twin
            else:
                mask = both(mask, ~np.isnan(data))
        axis = self._axes[0] if statistic.takes_dim else self._axes
        found = compute(statistic, data, axis, keepdims=False, out=None, where=mask, **options)
        return list(found) if statistic.result_tuple else [found]

    def by_xarray(self, method: str, array: xr.DataArray, options: Mapping[str, Any]) -> xr.Variable:
        result: xr.DataArray = getattr(array, method)(self._reduced, **options)
        return result.variable


def with_room_for_quantiles(x: Labelled, dims: tuple[Hashable, ...]) -> Labelled:
    """Free the name of the result's coordinate. An earlier call's scalar `quantile` gives way."""
    if "quantile" in dims:
        return x
    if "quantile" in x.dims or "quantile" in getattr(x, "data_vars", ()):
        raise ValueError("the input already has a dimension or variable named 'quantile'; rename it first")
    return x.drop_vars("quantile", errors="ignore")


def quantiles_of(job: Job) -> Numbers | None:
    leading = job.statistic.leading
    if leading is None or not job.statistic.takes_q:
        return None
    q: Any = leading.parse(job.options[leading.name])
    if len(q.shape) > 1:
        raise ValueError(f"q has shape {q.shape}; it must be one number or a list of them")
    return Numbers(*q)


def reduced(job: Job, x: Labelled, dim: Dims) -> Any:
    """Return an object like `x`, or the statistic's tuple of them."""
    check_is_labelled(x)
    statistic = job.statistic
    dims = dims_of(x, dim)
    if statistic.takes_dim and len(dims) != 1:
        raise ValueError(f"{statistic} takes one dimension, not {dims}")
    q = quantiles_of(job)
    if q is not None:
        x = with_room_for_quantiles(x, dims)
    leading = ("quantile",) if q is not None and q.shape else ()
    scope_for = partial(_Slices, statistic, leading)
    results = results_of(job, x, dims, scope_for, coordinates_without(x, dims), stacklevel=4)
    if q is not None:
        results = [result.assign_coords(quantile=np.reshape(q.flat, q.shape)) for result in results]
    return statistic.result_tuple(*results) if statistic.result_tuple else results[0]
