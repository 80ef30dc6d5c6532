"""Moving windows and groups of xarray objects, with the dimensions and coordinates of xarray's own."""

from collections.abc import Hashable, Mapping
from typing import Any, TypeVar

import numpy as np
import xarray as xr

from tilefold.api import windows
from tilefold.api.labelled import (
    aligned,
    as_labelled,
    attributes,
    check_is_data_array,
    dims_of,
    kept_coordinates,
    of_each_variable,
)
from tilefold.core.windows import IN_GROUPS, IN_WINDOWS, skipping_nan
from tilefold.dtypes import Array

Labelled = TypeVar("Labelled", xr.DataArray, xr.Dataset)


def _mask_for(where: Any, x: xr.DataArray) -> Any:
    if where is None:
        return None
    check_is_data_array(where, "where")
    return aligned(where, x, "where")


def moving(
    x: Labelled,
    statistic: str,
    window: Mapping[Hashable, int],
    *,
    center: bool = False,
    min_count: int | None = None,
    where: xr.DataArray | None = None,
    edges: str = "shrink",
    keep_attrs: bool = True,
    **options: Any,
) -> Labelled:
    """`tilefold.moving`, with a size for each dimension by name."""
    if not isinstance(window, Mapping):
        raise TypeError(f"window must map dimensions to sizes, as {{'time': 31}} does, not {window!r}")
    dims, scale = (
        dims_of(as_labelled(x), list(window)),
        skipping_nan(statistic, IN_WINDOWS, options).statistic.outputs[0].scale,
    )

    def of_array(array: xr.DataArray, own: tuple[Hashable, ...]) -> list[xr.DataArray]:
        given = array.data, statistic, [window[name] for name in own], array.get_axis_num(own)
        found = windows.moving(
            *given, center=center, min_count=min_count, edges=edges, where=_mask_for(where, array), **options
        )
        return [xr.DataArray(found, array.coords, array.dims, array.name, attributes(array, scale, keep_attrs))]

    if isinstance(x, xr.DataArray):
        return of_array(x, dims)[0]
    variables = {name: found for name, (found,) in of_each_variable(of_array, x, dims).items()}
    return xr.Dataset(variables, x.coords, attributes(x, scale, keep_attrs))


def _groups(x: xr.DataArray | xr.Dataset, by: object) -> tuple[Hashable, Array, xr.DataArray]:
    """The dimension, a label for each position on it, and the groups' coordinate. xarray itself forms the groups."""
    is_resampling = isinstance(by, Mapping)
    names = list(by) if isinstance(by, Mapping) else [by]
    if len(names) != 1 or not isinstance(names[0], str | xr.DataArray):
        raise TypeError(
            f"by must be a name such as 'time.month', a DataArray, or one dimension and frequency, not {by!r}"
        )
    try:
        key = names[0] if isinstance(names[0], xr.DataArray) else x[names[0]]
    except (KeyError, AttributeError):
        raise ValueError(
            f"by {names[0]!r} is not among the coordinates {tuple(x.coords)}, or a part of a date"
        ) from None
    if key.ndim != 1:
        raise ValueError(f"by has the dimensions {key.dims}; it must have one")
    (dim,) = dims_of(x, key.dims)
    coords = {name: coordinate for name, coordinate in x.coords.items() if coordinate.dims == (dim,)}
    positions = xr.DataArray(np.arange(x.sizes[dim]), coords, [dim])
    grouping: Any = positions.resample(by) if is_resampling else positions.groupby(key.compute())  # type: ignore[arg-type]
    first = grouping.first()
    labels, index = np.full(x.sizes[dim], -1), first.get_index(first.dims[0])
    for label, members in grouping.groups.items():
        labels[members] = index.get_loc(label)
    return dim, labels, first[first.dims[0]]


def grouped(
    x: Labelled,
    statistic: str,
    by: str | xr.DataArray | Mapping[Hashable, str],
    *,
    where: xr.DataArray | None = None,
    keep_attrs: bool = True,
    **options: Any,
) -> Labelled:
    """`tilefold.grouped`, by a name such as "time.month", by a DataArray, or resampled as by {"time": "MS"}."""
    scale = skipping_nan(statistic, IN_GROUPS, options).statistic.outputs[0].scale
    dim, labels, coordinate = _groups(as_labelled(x), by)
    (new,) = coordinate.dims
    if new != dim and new in x.dims:
        raise ValueError(f"the groups would be named {new!r}, as another dimension is; rename by")

    def coordinates_of(own: xr.DataArray | xr.Dataset) -> dict[Hashable, Any]:
        return {**kept_coordinates(own, [dim]), new: coordinate.variable}

    def of_array(array: xr.DataArray, own: tuple[Hashable, ...]) -> list[xr.DataArray]:
        axis, mask = array.get_axis_num(dim), _mask_for(where, array)
        found = windows.grouped(array.data, statistic, labels, axis, groups=coordinate.size, where=mask, **options)
        dims = [new if name == dim else name for name in array.dims]
        return [xr.DataArray(found, coordinates_of(array), dims, array.name, attributes(array, scale, keep_attrs))]

    if isinstance(x, xr.DataArray):
        return of_array(x, (dim,))[0]
    found = of_each_variable(of_array, x.drop_vars([new] if new in x.data_vars else []), (dim,))
    variables = {name: one.transpose(new, ..., missing_dims="ignore") for name, (one,) in found.items()}
    return xr.Dataset(variables, coordinates_of(x), attributes(x, scale, keep_attrs))
