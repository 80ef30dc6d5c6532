"""Groups, with the dimensions and coordinates of xarray's `groupby` and `resample`."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import xarray as xr

from tilefold.api import groups, scoped
from tilefold.core.scopes import Groups
from tilefold.core.statistic import Statistic
from tilefold.xarray.alignment import with_dims
from tilefold.xarray.arguments import (
    Data,
    Labelled,
    SameLabelled,
    check_is_labelled,
    check_keywords,
    job_for,
    scoped_statistic,
)
from tilefold.xarray.assembly import coordinates_without, results_of
from tilefold.xarray.keys import Membership, membership_for
from tilefold.xarray.reductions import quantiles_of, with_room_for_quantiles
from tilefold.xarray.scope import Scope
from tilefold.xarray.shared_docs import documented

Key: TypeAlias = str | xr.DataArray | Mapping[Hashable, object]

_KEYWORDS = "by", "weights", "window", "min_count", "where", "skipna", "keep_attrs"


class _Groups(Scope):
    def __init__(
        self, membership: Membership, leading: tuple[str, ...], array: xr.DataArray, grouped: tuple[Hashable, ...]
    ) -> None:
        own_order = tuple(dim for dim in array.dims if dim in grouped)
        self._membership = membership
        self._groups = membership.groups_along(own_order)
        self._axes = array.get_axis_num(own_order)
        kept = tuple(dim for dim in array.dims if dim not in grouped)
        self._later_axes = len(kept) - self._axes[0]  # of the result, after the groups
        self._own_dims = (*kept[: self._axes[0]], *membership.sizes, *kept[self._axes[0] :])
        self.dims = (*leading, *self._own_dims)
        is_gap = np.ones(membership.size + 1, bool)
        is_gap[self._groups.labels] = False  # A label of -1 lands on the spare one.
        if is_gap[:-1].any():
            gaps = xr.Variable(membership.sizes, is_gap[:-1].reshape(*membership.sizes.values()))
            self.gaps = with_dims(gaps, self._own_dims).data

    def compute(
        self, statistic: Statistic, data: Data, mask: Data | None, options: Mapping[str, Any], skipna: bool = True
    ) -> list[Data]:
        own = dict(options)
        weights = own.pop("weights", None)
        chosen = scoped.statistic_named(statistic.name, skipna)
        found = groups.in_groups(chosen, data, self._axes, self._groups, mask, own, weights, skipna)
        axis = found.ndim - 1 - self._later_axes
        return [found.reshape(*found.shape[:axis], *self._membership.sizes.values(), *found.shape[axis + 1 :])]

    def by_xarray(self, method: str, array: xr.DataArray, options: Mapping[str, Any]) -> xr.Variable | None:
        membership = self._membership
        if membership.codes.ndim > 1 or len(membership.sizes) > 1:
            return None
        (dim,), (new_dim,) = membership.dims, membership.sizes
        labels = membership.codes.values
        members = np.flatnonzero(labels >= 0)
        bare = xr.DataArray(array.variable.to_base_variable()).isel({dim: members})
        found: xr.DataArray = getattr(bare.groupby(xr.DataArray(labels[members], dims=[dim], name=new_dim)), method)(
            **options
        )
        return found.reindex({new_dim: np.arange(membership.size)}).variable.transpose(*self.dims)


@documented
def grouped(
    x: SameLabelled,
    statistic: str,
    by: Key | Sequence[Key],
    *,
    weights: xr.DataArray | None = None,
    window: Mapping[Hashable, int] | None = None,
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
    by : str, DataArray, mapping, or list of those
        What forms the groups: a name such as "time.month", a DataArray of any type
        and dimensions, or names with a frequency or one of xarray's groupers, as in
        `{"time": "MS"}`. Several keys give a dimension each, with every combination.
    {repeats}
    window : mapping of str to int, optional
        Each member brings the window that is centred on it into its group.
        The sizes count positions, so times must ascend, and a window reaches across a gap.
        With "time.dayofyear", `{"time": 5}` pools five days of every year.
    {min_count, where, skipna, keep_attrs}
    **options : optional
        The statistic's own, as in `tilefold.grouped`.

    Returns
    -------
    DataArray or Dataset
        The groups have the names, labels and places that xarray gives them, and a
        list of quantiles adds the first dimension. A group with no position, such
        as a gap in a resampling, is NaN.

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
    job = job_for(
        chosen, options, skipna=skipna, keep_attrs=keep_attrs, where=where, weights=weights, min_count=min_count
    )
    membership: Membership = membership_for(x, by)
    if window is not None:
        membership = membership.with_window(window, x)
    source = _with_room_for_groups(x, membership)
    q = quantiles_of(job)
    adds_quantile = q is not None and (bool(q.shape) or "quantile" not in (*x.dims, *membership.sizes))
    if adds_quantile:
        source = with_room_for_quantiles(source, ())
    leading = ("quantile",) if q is not None and q.shape else ()

    coords = coordinates_without(source, membership.dims).assign(membership.coords)
    result = results_of(job, source, membership.dims, partial(_Groups, membership, leading), coords, stacklevel=3)[0]
    if q is not None and adds_quantile:
        result = result.assign_coords(quantile=np.reshape(q.flat, q.shape))
    ordered: SameLabelled = _in_xarrays_order(result, membership, leading)
    return ordered


def _with_room_for_groups(x: Labelled, membership: Membership) -> Labelled:
    for name in membership.sizes:
        if name in x.dims and name not in membership.dims:
            raise ValueError(f"the groups would be named {name!r}, as another dimension is; rename by")
    if isinstance(x, xr.DataArray):
        return x
    # A variable of that name, which is usually the key itself, gives way to the groups' coordinate.
    source = x.drop_vars([name for name in membership.sizes if name in x.data_vars])
    # One that has only some of the grouped dimensions is the same all along the others.
    for name, variable in list(source.data_vars.variables.items()):
        lacking = {dim: x.sizes[dim] for dim in membership.dims if dim not in variable.dims}
        if 0 < len(lacking) < len(membership.dims):
            source[name] = variable.set_dims({**variable.sizes, **lacking})  # type: ignore[no-untyped-call]
    return source


def _in_xarrays_order(result: Any, membership: Membership, leading: tuple[str, ...]) -> Any:
    """In a DataArray the groups of one dimension keep its place. In a Dataset one key's come first. Others go last."""
    has_one_dim = len(membership.dims) == 1
    if isinstance(result, xr.DataArray):
        return result if has_one_dim else result.transpose(..., *membership.sizes)
    is_first = has_one_dim and len(membership.sizes) == 1
    order = (*leading, *membership.sizes, ...) if is_first else (..., *membership.sizes)
    for name, variable in list(result.data_vars.variables.items()):
        result[name] = variable.transpose(*order, missing_dims="ignore")
    return result
