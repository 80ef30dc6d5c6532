"""Find which group each position belongs to. xarray itself forms the groups, so they are the same as its own."""

import copy
import math
from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
import xarray as xr
from xarray.groupers import Grouper, UniqueGrouper

from tilefold.core.arguments import as_index
from tilefold.core.memory import check_fits_in_memory
from tilefold.core.scopes import Groups
from tilefold.core.statistic import Scale
from tilefold.dtypes import I64
from tilefold.xarray import attributes
from tilefold.xarray.arguments import Labelled, dims_of
from tilefold.xarray.assembly import coordinates_among
from tilefold.xarray.other_types import suits_the_engine
from tilefold.xarray.storage import Stored

_BYTES_PER_GROUP = 64  # in the tables that describe the groups


class _Key(NamedTuple):
    # The number of each position's group, or -1 for none. It may have further dimensions, along which it lists the
    # several groups of one position, as it does for seasons that overlap.
    codes: xr.Variable
    new_dim: Hashable
    size: int  # the number of groups, with any gaps
    coords: xr.Coordinates  # of the groups


class Membership(NamedTuple):
    dims: tuple[Hashable, ...]  # the input's dimensions that are grouped
    codes: xr.Variable  # as a key's, numbering the combinations of all keys in C order
    sizes: dict[Hashable, int]  # of the result's dimensions that take their place
    coords: xr.Coordinates

    @property
    def size(self) -> int:
        return math.prod(self.sizes.values())

    def groups_along(self, dims: tuple[Hashable, ...]) -> Groups:
        """Describe the groups of a variable that has the grouped dimensions in this order."""
        codes = self.codes.transpose(*dims, ...).values
        labels = np.ascontiguousarray(codes).reshape(-1)
        groups_per_position = math.prod(codes.shape[len(dims) :])
        if groups_per_position == 1:
            return Groups(self.size, labels)
        return Groups(self.size, labels, members=np.arange(labels.size) // groups_per_position)

    def with_window(self, window: object, x: Labelled) -> Self:
        """Let each member bring its neighbours into its group."""
        if not isinstance(window, Mapping):
            raise TypeError(f"window must map dimensions to sizes, as {{'time': 5}} does, not {window!r}")
        codes: Any = self.codes
        for dim, given in window.items():
            if dim not in self.dims:
                raise ValueError(f"window has the dimension {dim!r}, but the groups lie along {self.dims}")
            if (size := as_index(given, "window")) < 1:
                raise ValueError(f"window is {window!r}; each size must be 1 or more")
            _check_times_ascend(x, dim)
            length = codes.sizes[dim]
            offsets = range(max(-(size // 2), 1 - length), min(size - size // 2, length)) or range(1)
            check_fits_in_memory(4 * codes.nbytes * len(offsets), f"the members of a window of {size}")
            shifted = [codes.shift({dim: offset}, fill_value=-1) for offset in offsets]
            codes = codes.concat(shifted, f"__window_{dim}__")
        return self._replace(codes=codes)


def _check_times_ascend(x: Labelled, dim: Hashable) -> None:
    """A window takes the neighbouring positions, which must then be the neighbouring times."""
    index = x.indexes.get(dim)
    is_of_times = isinstance(index, pd.DatetimeIndex | pd.TimedeltaIndex | xr.CFTimeIndex)
    if index is not None and is_of_times and not index.is_monotonic_increasing:
        raise ValueError(f"{dim!r} goes backwards or has a missing time; a window needs them in order, so sort by it")


def membership_for(x: Labelled, by: object) -> Membership:
    keys = [_key_for(x, *one) for one in _listed(by)]
    sizes = {key.new_dim: key.size for key in keys}
    if len(sizes) < len(keys):
        raise ValueError(f"the groups of two keys would have one name, among {list(sizes)}; rename one")
    combinations = math.prod(sizes.values())
    check_fits_in_memory(combinations * _BYTES_PER_GROUP, f"the {combinations} combinations of the keys {sizes}")
    codes = keys[0].codes
    coords = keys[0].coords
    for key in keys[1:]:
        codes = (codes * key.size + key.codes).where((codes >= 0) & (key.codes >= 0), -1)  # type: ignore[no-untyped-call]
        coords = coords.assign(key.coords)
    return Membership(tuple(dim for dim in x.dims if dim in codes.dims), codes, sizes, coords)


def _listed(by: object) -> list[tuple[Any, object]]:
    """Give each key's name or array, with its frequency or grouper, or None."""
    if isinstance(by, Mapping):
        listed = list(by.items())
    elif isinstance(by, list | tuple):
        listed = [pair for one in by for pair in _listed(one)]
    else:
        listed = [(by, None)]
    if not listed or not all(isinstance(name, str | xr.DataArray) for name, _ in listed):
        raise TypeError(
            "by must be a name such as 'time.month', a DataArray, a mapping from names to frequencies or groupers,"
            f" or a list of those, not {by!r}"
        )
    return listed


def _in_local_time(times: xr.DataArray) -> xr.DataArray:
    """xarray cannot take the parts of dates that have a zone, so those become what the zone's clocks show."""
    if getattr(times.dtype, "tz", None) is None:
        return times
    return xr.DataArray(times.to_index().tz_localize(None).values, dims=times.dims, name=times.name, attrs=times.attrs)


def _named(x: Labelled, name: str) -> xr.DataArray:
    coordinate, _, part = name.rpartition(".")
    if name not in x.coords and coordinate in x.coords and hasattr(x[coordinate].dtype, "tz"):
        found: xr.DataArray = getattr(_in_local_time(x[coordinate]).dt, part)
        return found
    return x[name]


def key_values(x: Labelled, given: object, role: str) -> xr.DataArray:
    """Find an array that is given by its name or as itself, and check that it has the input's labels."""
    if not isinstance(given, str | xr.DataArray):
        raise TypeError(f"{role} must be the name of a coordinate, or a DataArray, not {type(given).__name__}")
    try:
        values = given if isinstance(given, xr.DataArray) else _named(x, given)
    except (KeyError, AttributeError):
        raise ValueError(
            f"{role} {given!r} is not among the coordinates {tuple(x.coords)}, or a part of a date"
        ) from None
    if not values.ndim:
        raise ValueError(f"{role} has no dimensions; it must have one or more")
    dims_of(x, values.dims)
    try:
        xr.align(x, values, join="exact", copy=False)
    except ValueError as error:
        raise ValueError(f"{role} has other labels or sizes than the input; align them first. {error}") from None
    return values


def _key_for(x: Labelled, name: str | xr.DataArray, rule: object) -> _Key:
    values = key_values(x, name, "by")
    if isinstance(rule, Grouper):
        return _by_grouper(values, rule)
    if values.ndim == 1:
        return _along_one_dimension(x, name, values, rule)
    if rule is not None:
        raise ValueError(f"by has the dimensions {values.dims}; to be resampled it must have one")
    return _by_grouper(values, UniqueGrouper())


def _by_grouper(values: xr.DataArray, grouper: Grouper) -> _Key:
    key = decoded_key(values.compute())
    if type(grouper).__name__ in ("SeasonGrouper", "SeasonResampler"):  # Older releases of xarray lack these.
        key = _in_local_time(key)
    name = "group" if key.name is None else key.name
    series = key.rename(name) if key.ndim == 1 else xr.DataArray(key.values.ravel(), name=name, attrs=key.attrs)
    encoded = copy.deepcopy(grouper).factorize(series)  # A grouper keeps what it last saw.
    codes = encoded.codes.variable.to_base_variable().astype(I64)
    if key.ndim > 1:
        codes = xr.Variable(key.dims, codes.values.reshape(key.shape))
    new_dim = encoded.codes.name
    labels = xr.Coordinates({new_dim: (new_dim, encoded.full_index.rename(new_dim), key.attrs)})
    return _Key(codes, new_dim, len(encoded.full_index), labels)


def _along_one_dimension(x: Labelled, name: str | xr.DataArray, values: xr.DataArray, frequency: Any) -> _Key:
    (dim,) = values.dims
    along = [own for own, coordinate in x.coords.variables.items() if coordinate.dims == (dim,)]
    # They are floats, because flox warns when it fills a gap between integers.
    positions = xr.DataArray(np.arange(x.sizes[dim], dtype=float), coordinates_among(x, along), [dim])
    grouping: Any
    if frequency is not None:
        grouping = positions.resample({str(name): frequency})
    elif isinstance(name, str) and name == dim:
        grouping = positions.groupby(name)  # By name, a dimension without labels gives groups without labels.
    else:
        grouping = positions.groupby(decoded_key(values.compute()))
    firsts = grouping.first()
    (new_dim,) = firsts.dims
    index = firsts.get_index(new_dim)
    codes = np.full(x.sizes[dim], -1)
    for label, members in grouping.groups.items():
        codes[members] = index.get_loc(label)
    own = [own for own in firsts.xindexes if new_dim in firsts.xindexes.get_all_coords(own)]
    return _Key(xr.Variable([dim], codes), new_dim, firsts.size, coordinates_among(firsts, own))


def decoded_key(key: xr.DataArray) -> xr.DataArray:
    """Turn a key's markers into NaN, so that those positions are in no group."""
    if not suits_the_engine(key) or not key.attrs:
        return key
    stored = Stored.read(key.data, key.attrs)
    unmarked = stored.unmarked()
    if stored.packing is None and (unmarked is None or unmarked.all()):
        return key
    attrs = attributes.of_result(key.attrs, stored, Scale.SAME_RANGE, has_markers=False)
    return xr.DataArray(stored.decoded().data, key.coords, key.dims, key.name, attrs)
