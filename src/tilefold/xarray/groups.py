"""Groups, with the dimensions and coordinates of xarray's `groupby` and `resample`."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from tilefold.api import groups, scoped
from tilefold.core.quantiles import as_quantiles
from tilefold.core.scopes import Groups
from tilefold.core.statistic import Scale, Statistic
from tilefold.xarray.alignment import with_dims
from tilefold.xarray.arguments import Data, SameLabelled, check_is_labelled, check_keywords, job_for, scoped_statistic
from tilefold.xarray.assembly import coordinates_without, results_of
from tilefold.xarray.keys import Membership, membership_for
from tilefold.xarray.reductions import with_room_for_quantiles
from tilefold.xarray.scope import Scope
from tilefold.xarray.shared_docs import documented
from tilefold.xarray.storage import both, is_float_array, with_nan

_KEYWORDS = "by", "min_count", "where", "skipna", "keep_attrs"


class _Groups(Scope):
    def __init__(self, membership: Membership, array: xr.DataArray, grouped_dims: tuple[Hashable, ...]) -> None:
        self.dims = tuple(membership.new_dim if dim == membership.dim else dim for dim in array.dims)
        self._membership = membership
        (self._axis,) = array.get_axis_num(grouped_dims)
        is_gap = ~np.isin(np.arange(membership.size), membership.labels)
        if is_gap.any():
            self.gaps = with_dims(xr.Variable([membership.new_dim], is_gap), self.dims).data

    def compute(
        self, statistic: Statistic, data: Data, mask: Data | None, options: Mapping[str, Any], skipna: bool = True
    ) -> list[Data]:
        membership = self._membership
        by_group = partial(groups.grouped, labels=membership.labels, axis=self._axis, groups=membership.size)
        found = by_group(data, statistic.name, where=mask, **options)
        if skipna or not is_float_array(data):
            return [found]
        is_nan = np.isnan(data)
        first_nan = by_group(is_nan, "argmax", where=both(mask, is_nan))
        if statistic.outputs[0].scale is Scale.INDEX:
            return [np.where(first_nan >= 0, first_nan, found)]
        return [with_nan(found, first_nan >= 0)]

    def by_xarray(self, method: str, array: xr.DataArray, options: Mapping[str, Any]) -> xr.Variable:
        membership = self._membership
        members = np.flatnonzero(membership.labels >= 0)
        bare = xr.DataArray(array.variable.to_base_variable()).isel({membership.dim: members})
        key = xr.DataArray(membership.labels[members], dims=[membership.dim], name=membership.new_dim)
        found: xr.DataArray = getattr(bare.groupby(key), method)(**options)
        return found.reindex({membership.new_dim: np.arange(membership.size)}).variable.transpose(*self.dims)


@documented
def grouped(
    x: SameLabelled,
    statistic: str,
    by: str | xr.DataArray | Mapping[Hashable, str],
    *,
    min_count: int | None = None,
    where: xr.DataArray | None = None,
    skipna: bool | None = None,
    keep_attrs: bool | None = None,
    **options: Any,
) -> SameLabelled:
    """Compute a statistic of each group, or of each period of a resampling.

    This is `tilefold.grouped` for labelled arrays, and takes the place of `groupby`
    and `resample`.

    Parameters
    ----------
    {x, statistic}
    by : str, DataArray or mapping
        What forms the groups: a name such as "time.month", a DataArray with one
        dimension, or a dimension and a frequency to resample at, as in `{"time": "MS"}`.
    {min_count, where, skipna, keep_attrs}
    **options : optional
        The statistic's own, as in `tilefold.grouped`.

    Returns
    -------
    DataArray or Dataset
        The groups take the place of the grouped dimension, with the name and labels
        that xarray gives them. A gap in a resampling is NaN.

    Examples
    --------
    >>> import xarray as xr, tilefold.xarray as tx
    >>> dates = xr.date_range("2025-01-01", periods=4, freq="20D")
    >>> rain = xr.DataArray([1.0, 3.0, 8.0, 5.0], {"time": dates})
    >>> monthly = tx.grouped(rain, "mean", "time.month")
    >>> monthly.month.values, monthly.values
    (array([1, 2, 3]), array([2., 8., 5.]))
    """
    chosen: Statistic = scoped_statistic(statistic)
    known = [*_KEYWORDS, *scoped.option_names(chosen, Groups)]
    check_keywords(f"a grouped {chosen}", options, known, dims_word="by")
    scoped.check_options(chosen, options, Groups, _KEYWORDS)
    check_is_labelled(x)
    job = job_for(chosen, options, skipna=skipna, keep_attrs=keep_attrs, where=where, min_count=min_count)
    membership = membership_for(x, by)
    new_dim = membership.new_dim
    if new_dim != membership.dim and new_dim in x.dims:
        raise ValueError(f"the groups would be named {new_dim!r}, as another dimension is; rename by")

    # A variable of that name, which is usually the key itself, gives way to the groups' coordinate.
    source = x if new_dim == membership.dim or new_dim in x.coords else x.drop_vars([new_dim], errors="ignore")
    adds_quantile = chosen.takes_q and "quantile" not in (*x.dims, new_dim)
    if adds_quantile:
        source = with_room_for_quantiles(source, ())  # type: ignore[assignment]
    coords = coordinates_without(source, [membership.dim]).assign(membership.coords)
    scope_for = partial(_Groups, membership)
    result: SameLabelled = results_of(job, source, (membership.dim,), scope_for, coords, stacklevel=3)[0]
    if adds_quantile:
        result = result.assign_coords(quantile=as_quantiles(options["q"]).flat[0])
    if isinstance(result, xr.Dataset):
        # In a Dataset, though not in a DataArray, xarray puts the groups first.
        for name, variable in list(result.data_vars.variables.items()):
            result[name] = variable.transpose(new_dim, ..., missing_dims="ignore")
    return result
