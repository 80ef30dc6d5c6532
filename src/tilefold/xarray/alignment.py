"""Lay a mask or weights out as the input is laid out, by dimension name and then by label."""

from collections.abc import Hashable
from typing import Any

import xarray as xr


def _labels(x: xr.DataArray, dim: Hashable) -> Any:
    """Return a dimension's labels as a pandas index, or None. `x.indexes` would fail on any custom index."""
    if dim not in x.dims or dim not in x.coords:
        return None
    return x.coords[dim].variable.to_index()


def with_dims(variable: xr.Variable, dims: tuple[Hashable, ...]) -> xr.Variable:
    """Return a view with these dimensions, in this order. Those that the variable lacks get length 1."""
    expanded: xr.Variable = variable.set_dims(dims)  # type: ignore[no-untyped-call]
    return expanded


def aligned(other: xr.DataArray, x: xr.DataArray, role: str) -> xr.Variable:
    """Give `other` the dimensions and the order of labels of `x`, so that it broadcasts against it."""
    for name, size in other.sizes.items():
        ours = _labels(x, name)
        theirs = _labels(other, name)
        # A lone label that the data lacks, such as a cloud band's, names the mask and not a part of the data.
        starts_with_our_label = ours is not None and theirs is not None and theirs[:1].isin(ours).any()
        if size == 1 and x.sizes.get(name) != 1 and not starts_with_our_label:
            other = other.isel({name: 0})
        elif name not in x.dims:
            raise ValueError(f"{role} has dimension {name!r}, which {x.name or 'the input'} lacks: it has {x.dims}")
        elif ours is not None and theirs is not None and not ours.equals(theirs):
            if not (theirs.is_unique and ours.isin(theirs).all()):
                raise ValueError(f"{role}'s {name!r} coordinate must have each of the input's labels exactly once")
            other = other.isel({name: theirs.get_indexer(ours)})
        elif size != x.sizes[name]:
            raise ValueError(f"{role} has {size} elements along {name!r}, but the input has {x.sizes[name]}")
    return with_dims(other.variable, x.dims)
