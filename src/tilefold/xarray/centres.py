"""Centres of observations that have several bands, by dimension name."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from functools import partial
from typing import Any

import xarray as xr

from tilefold.api.dispatch import compute
from tilefold.core.statistic import Statistic
from tilefold.stats.centres import GEOMEDIAN, MEDOID
from tilefold.stats.medians import MedianResult
from tilefold.xarray.arguments import Data, Labelled, SameLabelled, check_is_labelled, dims_of, job_for
from tilefold.xarray.assembly import coordinates_without, results_of
from tilefold.xarray.scope import Scope
from tilefold.xarray.shared_docs import documented


class _Pixels(Scope):
    def __init__(self, bands: Hashable, array: xr.DataArray, reduced: tuple[Hashable, ...]) -> None:
        if bands not in array.dims:
            raise ValueError(
                f"{array.name!r} lacks the dimension {bands!r}; if the bands are variables, call to_dataarray first"
            )
        self.dims = tuple(dim for dim in array.dims if dim not in reduced)
        self._axis, self._bands = array.get_axis_num((*reduced, bands))

    def compute(
        self, statistic: Statistic, data: Data, mask: Data | None, options: Mapping[str, Any], skipna: bool = True
    ) -> list[Data]:
        own = {**options, "bands": self._bands} if statistic.has_bands else options
        found = compute(statistic, data, self._axis, False, None, None, mask, **own)
        return list(found) if statistic.result_tuple else [found]

    def by_xarray(self, method: str, array: xr.DataArray, options: Mapping[str, Any]) -> None:
        return None


def _centres(statistic: Statistic, x: Labelled, dim: Hashable, bands: Hashable, **given: Any) -> list[Any]:
    check_is_labelled(x)
    dims_of(x, [dim, bands])
    options = {"bands": 0, "fill_value": given.pop("fill_value")}  # Each variable has its own axis for the bands.
    job = job_for(statistic, options, **given)
    return results_of(job, x, (dim,), partial(_Pixels, bands), coordinates_without(x, [dim]), stacklevel=4)


@documented
def geomedian(
    x: SameLabelled,
    dim: Hashable,
    bands: Hashable,
    *,
    where: xr.DataArray | None = None,
    fill_value: float | None = None,
    keep_attrs: bool | None = None,
) -> SameLabelled:
    """Find the geometric median, by dimension name.

    This is `tilefold.geomedian` for labelled arrays.

    Parameters
    ----------
    {x, observations, bands, where, fill_value, keep_attrs}

    Returns
    -------
    DataArray or Dataset
        It is of the input's kind, and lacks `dim`.

    Examples
    --------
    >>> import xarray as xr, tilefold.xarray as tx
    >>> scenes = xr.DataArray([[0, 0], [2, 0], [0, 2], [900, 900]], dims=("time", "band"))
    >>> tx.geomedian(scenes, "time", "band").round(3).values
    array([1., 1.])
    """
    results = _centres(GEOMEDIAN, x, dim, bands, where=where, fill_value=fill_value, keep_attrs=keep_attrs)
    result: SameLabelled = results[0]
    return result


@documented
def medoid(
    x: SameLabelled,
    dim: Hashable,
    bands: Hashable,
    *,
    where: xr.DataArray | None = None,
    fill_value: float | None = None,
    keep_attrs: bool | None = None,
) -> MedianResult[SameLabelled]:
    """Find the observation with the least sum of distances to the others, by dimension name.

    This is `tilefold.medoid` for labelled arrays.

    Parameters
    ----------
    {x, observations, bands, where, fill_value, keep_attrs}

    Returns
    -------
    MedianResult
        `values` lacks `dim`, and `indices` lacks `bands` too.

    Examples
    --------
    >>> import xarray as xr, tilefold.xarray as tx
    >>> scenes = xr.DataArray([[0, 0], [1, 2], [3, 3], [90, 90], [1, 1]], dims=("time", "band"))
    >>> tx.medoid(scenes, "time", "band").values.values
    array([1, 2])
    """
    values, indices = _centres(MEDOID, x, dim, bands, where=where, fill_value=fill_value, keep_attrs=keep_attrs)
    return MedianResult(values, indices.isel({bands: 0}, drop=True))
