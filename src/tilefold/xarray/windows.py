"""Moving windows, with the dimensions and coordinates of xarray's `rolling`."""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping
from datetime import timedelta
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from tilefold.api import scoped, windows
from tilefold.core.arguments import as_index
from tilefold.core.scopes import Window
from tilefold.core.statistic import Scale, Statistic
from tilefold.core.times import is_duration
from tilefold.stats.reductions import COUNT
from tilefold.xarray.arguments import (
    Data,
    Labelled,
    SameLabelled,
    check_is_labelled,
    check_keywords,
    dims_of,
    job_for,
    scoped_statistic,
)
from tilefold.xarray.assembly import results_of
from tilefold.xarray.keys import decoded_key, key_values
from tilefold.xarray.reductions import quantiles_of, with_room_for_quantiles
from tilefold.xarray.scope import Scope
from tilefold.xarray.shared_docs import documented

_KEYWORDS = "window", "within", "center", "min_count", "where", "edges", "skipna", "keep_attrs"


class _Shape(NamedTuple):
    """The window, as the caller described it."""

    sizes: Mapping[Hashable, Any]  # a length for each dimension, or a span for one
    center: bool
    min_count: int | None
    edges: str
    along: Any
    within: Any


class _Windows(Scope):
    has_own_type = True

    def __init__(
        self, shape: _Shape, leading: tuple[str, ...], array: xr.DataArray, rolled: tuple[Hashable, ...]
    ) -> None:
        self.dims = (*leading, *array.dims)
        self._shape = shape
        self._sizes = [shape.sizes[dim] for dim in rolled]
        self._axes = array.get_axis_num(rolled)
        self._elements = math.inf if shape.along is not None else math.prod(self._sizes)
        if shape.along is None and shape.min_count in (None, self._elements):
            self.fixed_count = int(self._elements)

    def compute(
        self, statistic: Statistic, data: Data, mask: Data | None, options: Mapping[str, Any], skipna: bool = True
    ) -> list[Data]:
        shape = self._shape
        # A variable that lacks some of the dimensions has a smaller window, which may never reach `min_count`.
        is_too_small = shape.min_count is not None and shape.min_count > self._elements
        found = windows.moving(
            data,
            statistic.name,
            window=self._sizes if shape.along is None else self._sizes[0],
            axis=self._axes,
            along=shape.along,
            within=shape.within,
            center=shape.center,
            min_count=None if is_too_small else shape.min_count,
            edges=shape.edges,
            where=mask,
            skipna=skipna,
            **options,
        )
        if is_too_small and statistic is not COUNT:
            return [np.full_like(found, -1 if statistic.outputs[0].scale is Scale.INDEX else np.nan)]
        return [found]

    def by_xarray(self, method: str, array: xr.DataArray, options: Mapping[str, Any]) -> None:
        return None  # The windows of xarray itself fail on most of these types, or turn dates into integers.


@documented
def moving(
    x: SameLabelled,
    statistic: str,
    window: Mapping[Hashable, int | str | timedelta],
    *,
    within: str | xr.DataArray | None = None,
    center: bool = False,
    min_count: int | None = None,
    where: xr.DataArray | None = None,
    edges: str = "shrink",
    skipna: bool | None = None,
    keep_attrs: bool | None = None,
    **options: Any,
) -> SameLabelled:
    """Compute a statistic in a moving window, by dimension name.

    This is `tilefold.moving` for labelled arrays, and takes the place of `rolling`.

    Parameters
    ----------
    {x, statistic}
    window : mapping of str to int or a span
        The window's length along each dimension, as in `{"time": 31}`. Or it is a
        span of one dimension's times, as in `{"time": "3D"}`, which ends at its element.
    within : str or DataArray, optional
        A label for each position, or the name of a coordinate that has those.
        A window then holds only elements with its own label.
    center : bool, default False
        Whether the window is centred on its element, along every dimension.
        Otherwise it ends at its element.
    min_count : int, optional
        A window with fewer valid elements gives NaN. The default is the whole window,
        or 1 for a span. "count" ignores this, and is an integer for every window.
    {where}
    edges : {"shrink", "reflect", "mirror", "nearest", "wrap"}, default "shrink"
        What lies outside the input, as in `tilefold.moving`.
    {skipna, keep_attrs}
    **options : optional
        The statistic's own: `ddof`, `bias`, `scale`, `proportion`, or `q` and `method`.

    Returns
    -------
    DataArray or Dataset
        It has the input's dimensions and coordinates. A list of quantiles adds the
        first dimension, `quantile`.

    Examples
    --------
    >>> import xarray as xr, tilefold.xarray as tx
    >>> rain = xr.DataArray([1.0, 9.0, 2.0, 6.0, 4.0], dims="time")
    >>> tx.moving(rain, "median", {"time": 3}, center=True).values
    array([nan,  2.,  6.,  4., nan])
    """
    chosen: Statistic = scoped_statistic(statistic)
    known = [*_KEYWORDS, *scoped.option_names(chosen, Window)]
    check_keywords(f"a moving {chosen}", options, known, dims_word="window")
    scoped.check_options(chosen, options, Window, _KEYWORDS)
    check_is_labelled(x)
    if not isinstance(window, Mapping):
        raise TypeError(f"window must map dimensions to sizes, as {{'time': 31}} does, not {window!r}")
    dims = dims_of(x, list(window))
    has_span = any(map(is_duration, window.values()))
    if (has_span or within is not None) and len(dims) != 1:
        raise ValueError(f"window is {window!r}; a span of time, or within, takes one dimension")
    if has_span and dims[0] not in x.coords:
        raise ValueError(
            f"window is {window!r}, but {dims[0]!r} has no coordinate of that name with the times;"
            f" if another holds them, make it the dimension with swap_dims({dims[0]}=...)"
        )
    if not has_span:
        _check_sizes(window, min_count)
    along = x[dims[0]].data if has_span else None
    shape = _Shape(window, center, min_count, edges, along, None if within is None else _labels(x, within, dims[0]))

    job = job_for(chosen, options, skipna=skipna, keep_attrs=keep_attrs, where=where)
    q = quantiles_of(job)
    leading = ("quantile",) if q is not None and q.shape else ()
    source = with_room_for_quantiles(x, ()) if leading else x
    found = results_of(job, source, dims, partial(_Windows, shape, leading), source.coords, stacklevel=3)[0]
    result: SameLabelled = found.assign_coords(quantile=list(q.flat)) if q is not None and leading else found
    return result


def _check_sizes(window: Mapping[Hashable, object], min_count: int | None) -> None:
    sizes = [as_index(size, "window") for size in window.values()]
    if min(sizes, default=1) < 1:
        raise ValueError(f"window is {window!r}; each size must be 1 or more")
    elements = math.prod(sizes)
    if min_count is not None and not 0 <= as_index(min_count, "min_count") <= elements:
        raise ValueError(f"min_count is {min_count}; it must be from 0 to the window's {elements} elements")


def _labels(x: Labelled, within: object, dim: Hashable) -> Any:
    values = key_values(x, within, "within")
    if values.dims != (dim,):
        raise ValueError(f"within has the dimensions {values.dims}; it must have only the window's, {dim!r}")
    return decoded_key(values.compute()).values
