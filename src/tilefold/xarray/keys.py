"""Find which group each position belongs to. xarray itself forms the groups, so they are the same as its own."""

from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from tilefold.core.statistic import Scale
from tilefold.dtypes import Array
from tilefold.xarray import attributes
from tilefold.xarray.arguments import Labelled, dims_of
from tilefold.xarray.assembly import coordinates_among
from tilefold.xarray.other_types import suits_the_engine
from tilefold.xarray.storage import Stored


class Membership(NamedTuple):
    dim: Hashable  # the input's dimension that is grouped
    labels: Array  # the group of each position along it, or -1 for none
    new_dim: Hashable  # the result's dimension that takes its place
    size: int  # the number of groups, with any gaps
    coords: xr.Coordinates  # of the groups


def membership_for(x: Labelled, by: object) -> Membership:
    key = _key(x, by)
    (dim,) = dims_of(x, key.dims)
    along = [name for name, coordinate in x.coords.variables.items() if coordinate.dims == (dim,)]
    positions = xr.DataArray(np.arange(x.sizes[dim]), coordinates_among(x, along), [dim])
    grouping: Any
    if isinstance(by, Mapping):
        grouping = positions.resample(by)
    elif isinstance(by, str) and by == dim:
        grouping = positions.groupby(by)  # By name, a dimension without labels gives groups without labels.
    else:
        grouping = positions.groupby(_decoded(key.compute()))
    firsts = grouping.first()
    (new_dim,) = firsts.dims
    index = firsts.get_index(new_dim)
    labels = np.full(x.sizes[dim], -1)
    for label, members in grouping.groups.items():
        labels[members] = index.get_loc(label)
    own = [name for name in firsts.xindexes if new_dim in firsts.xindexes.get_all_coords(name)]
    return Membership(dim, labels, new_dim, firsts.size, coordinates_among(firsts, own))


def _key(x: Labelled, by: object) -> xr.DataArray:
    """Return the array whose values decide the groups."""
    names = list(by) if isinstance(by, Mapping) else [by]
    if len(names) != 1 or not isinstance(names[0], str | xr.DataArray):
        raise TypeError(
            f"by must be a name such as 'time.month', a DataArray, or one dimension and frequency, not {by!r}"
        )
    (name,) = names
    try:
        key = name if isinstance(name, xr.DataArray) else x[name]
    except (KeyError, AttributeError):
        raise ValueError(f"by {name!r} is not among the coordinates {tuple(x.coords)}, or a part of a date") from None
    if key.ndim != 1:
        raise ValueError(f"by has the dimensions {key.dims}; it must have one")
    return key


def _decoded(key: xr.DataArray) -> xr.DataArray:
    """Turn a key's markers into NaN, so that those positions are in no group."""
    if not suits_the_engine(key) or not key.attrs:
        return key
    stored = Stored.read(key.data, key.attrs)
    unmarked = stored.unmarked()
    if stored.packing is None and (unmarked is None or unmarked.all()):
        return key
    attrs = attributes.of_result(key.attrs, stored, Scale.SAME_RANGE, has_markers=False)
    return xr.DataArray(stored.decoded().data, key.coords, key.dims, key.name, attrs)
