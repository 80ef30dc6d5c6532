"""Moving windows, with the dimensions and coordinates of xarray's `rolling`."""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from tilefold.api import scoped, windows
from tilefold.core.arguments import as_index
from tilefold.core.scopes import Window
from tilefold.core.statistic import Scale, Statistic
from tilefold.stats.reductions import COUNT
from tilefold.xarray.arguments import (
    Data,
    SameLabelled,
    check_is_labelled,
    check_keywords,
    dims_of,
    job_for,
    scoped_statistic,
)
from tilefold.xarray.assembly import results_of
from tilefold.xarray.scope import Scope
from tilefold.xarray.shared_docs import documented
from tilefold.xarray.storage import both, is_float_array, with_nan

_KEYWORDS = "window", "center", "min_count", "where", "edges", "skipna", "keep_attrs"


class _Shape(NamedTuple):
    """The window, as the caller described it."""

    sizes: Mapping[Hashable, int]
    center: bool
    min_count: int | None
    edges: str


class _Windows(Scope):
    has_own_type = True

    def __init__(self, shape: _Shape, array: xr.DataArray, rolled: tuple[Hashable, ...]) -> None:
        self.dims = array.dims
        self._shape = shape
        self._sizes = [shape.sizes[dim] for dim in rolled]
        self._axes = array.get_axis_num(rolled)
        if shape.min_count in (None, math.prod(self._sizes)):
            self.fixed_count = math.prod(self._sizes)

    def compute(
        self, statistic: Statistic, data: Data, mask: Data | None, options: Mapping[str, Any], skipna: bool = True
    ) -> list[Data]:
        shape = self._shape
        slide = partial(windows.moving, window=self._sizes, axis=self._axes, center=shape.center, edges=shape.edges)
        # A variable that lacks some of the dimensions has a smaller window, which may never reach `min_count`.
        is_too_small = shape.min_count is not None and shape.min_count > math.prod(self._sizes)
        found = slide(data, statistic.name, min_count=None if is_too_small else shape.min_count, where=mask, **options)
        is_index = statistic.outputs[0].scale is Scale.INDEX
        if is_too_small and statistic is not COUNT:
            return [np.full_like(found, -1 if is_index else np.nan)]
        if skipna or not is_float_array(data):
            return [found]
        is_nan = np.isnan(data)
        if is_index:
            # The first NaN wins, in a window that has enough elements if it counts as one.
            first_nan = slide(is_nan, "argmax", min_count=shape.min_count, where=mask)
            return [np.where(slide(is_nan, "count", where=both(mask, is_nan)) > 0, first_nan, found)]
        return [with_nan(found, slide(is_nan, "count", where=both(mask, is_nan)) > 0)]

    def by_xarray(self, method: str, array: xr.DataArray, options: Mapping[str, Any]) -> None:
        return None  # The windows of xarray itself fail on most of these types, or turn dates into integers.


@documented
def moving(
    x: SameLabelled,
    statistic: str,
    window: Mapping[Hashable, int],
    *,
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
    window : mapping of str to int
        The window's length along each dimension, as in `{"time": 31}`.
    center : bool, default False
        Whether the window is centred on its element, along every dimension.
        Otherwise it ends at its element.
    min_count : int, optional
        A window with fewer valid elements gives NaN. The default is the whole window.
        "count" ignores this, and is an integer for every window.
    {where}
    edges : {"shrink", "reflect", "mirror", "nearest", "wrap"}, default "shrink"
        What lies outside the input, as in `tilefold.moving`.
    {skipna, keep_attrs}
    **options : optional
        The statistic's own: `ddof`, `scale`, `proportion`, or `method` and one `q`.

    Returns
    -------
    DataArray or Dataset
        It has the input's dimensions and coordinates.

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
    sizes = {dim: as_index(size, "window") for dim, size in window.items()}
    if min(sizes.values(), default=1) < 1:
        raise ValueError(f"window is {window!r}; each size must be 1 or more")
    elements = math.prod(sizes.values())
    if min_count is not None and not 0 <= as_index(min_count, "min_count") <= elements:
        raise ValueError(f"min_count is {min_count}; it must be from 0 to the window's {elements} elements")

    job = job_for(chosen, options, skipna=skipna, keep_attrs=keep_attrs, where=where)
    scope_for = partial(_Windows, _Shape(sizes, center, min_count, edges))
    result: SameLabelled = results_of(job, x, dims, scope_for, x.coords, stacklevel=3)[0]
    return result
