"""Compute a statistic of an xarray object, by dimension name."""

import warnings
from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import partial
from types import EllipsisType
from typing import Any, TypeAlias, cast

import numpy as np
import xarray as xr

from tilefold.api.dispatch import compute
from tilefold.core.statistic import Numbers, Scale, Statistic
from tilefold.dtypes import is_supported

Dims: TypeAlias = Hashable | Iterable[Hashable] | EllipsisType | None
Labelled: TypeAlias = xr.DataArray | xr.Dataset

_RANGES, _UNITS = (
    ("valid_range", "valid_min", "valid_max", "actual_range", "_FillValue"),
    ("units", "unit", "units_metadata"),
)
# Indices and counts keep no attributes at all.
MADE_UNTRUE = {Scale.SAME_RANGE: (), Scale.SAME_UNIT: _RANGES, Scale.OTHER_UNIT: _RANGES + _UNITS}


def as_labelled(x: object) -> Labelled:
    if not isinstance(x, Labelled):
        raise TypeError(f"x must be a DataArray or a Dataset, not {type(x).__name__}")
    return x


def dims_of(x: Labelled, dim: Dims) -> tuple[Hashable, ...]:
    if dim is None or dim is ...:
        return tuple(x.dims)
    dims = tuple(dim) if isinstance(dim, Iterable) and not isinstance(dim, str) else (dim,)
    for name in dims:
        if name not in x.dims or dims.count(name) > 1:
            raise ValueError(f"dim {name!r} is {'repeated' if name in x.dims else 'not'} among {tuple(x.dims)}")
    return dims


def aligned(where: Any, x: Any, role: str) -> object:
    """The data of a mask or of weights, with its dimensions and labels in the order of `x`."""
    for name, size in where.sizes.items():
        ours, theirs = x.indexes.get(name), where.indexes.get(name)
        has_labels = ours is not None and theirs is not None
        # A lone label that the data lacks, such as a cloud band's, names the mask and not a part of the data.
        if size == 1 and x.sizes.get(name) != 1 and not (has_labels and theirs[0] in ours):
            where = where.isel({name: 0})
        elif name not in x.dims:
            raise ValueError(f"{role} has dimension {name!r}, which {x.name or 'the input'} lacks: it has {x.dims}")
        elif has_labels and not ours.equals(theirs):
            if not (theirs.is_unique and ours.isin(theirs).all()):
                raise ValueError(f"{role}'s {name!r} coordinate must have each of the input's labels exactly once")
            where = where.isel({name: theirs.get_indexer(ours)})
        elif size != x.sizes[name]:
            raise ValueError(f"{role} has {size} elements along {name!r}, but the input has {x.sizes[name]}")
    return where.variable.set_dims(x.dims).data


def attributes(x: Labelled, scale: Scale, keep_attrs: bool) -> dict[Hashable, object]:
    if not keep_attrs or scale not in MADE_UNTRUE:
        return {}
    return {name: value for name, value in x.attrs.items() if name not in MADE_UNTRUE[scale]}


def kept_coordinates(x: Labelled, dims: Iterable[Hashable]) -> xr.Coordinates:
    return x.coords.to_dataset().drop_dims(dims, errors="ignore").coords


def _of_array(
    statistic: Statistic,
    where: xr.DataArray | None,
    keep_attrs: bool,
    leading: tuple[str, ...],
    options: Mapping[str, object],
    x: xr.DataArray,
    dims: tuple[Hashable, ...],
) -> list[xr.DataArray]:
    axes, mask = x.get_axis_num(dims), None if where is None else aligned(where, x, "where")
    if statistic.takes_weights:
        options = {**options, "weights": aligned(options["weights"], x, "weights")}
    axis = axes[0] if statistic.takes_dim else axes
    found = compute(statistic, x.data, axis, False, out=None, where=mask, **{"dtype": None, **options})
    names, coords = (*leading, *(name for name in x.dims if name not in dims)), kept_coordinates(x, dims)
    names = x.dims if statistic.leading_replaces_dim else names
    return [
        xr.DataArray(data, coords, names, x.name, attributes(x, output.scale, keep_attrs))
        for output, data in zip(statistic.outputs, found if statistic.result_tuple else [found], strict=True)
    ]


def of_each_variable(
    of_array: Callable[[xr.DataArray, tuple[Hashable, ...]], list[xr.DataArray]],
    x: xr.Dataset,
    dims: tuple[Hashable, ...],
) -> dict[Hashable, list[xr.DataArray]]:
    """A variable that has none of the dimensions passes into the first result."""
    found = {}
    for name, variable in x.data_vars.items():
        own = tuple(one for one in dims if one in variable.dims)
        if not own:
            found[name] = [variable]
        elif is_supported(getattr(variable.dtype, "numpy_dtype", variable.dtype)):
            found[name] = of_array(variable, own)
    if dropped := [f"{name!r} ({one.dtype})" for name, one in x.data_vars.items() if name not in found]:
        warnings.warn(f"dropped the variables of types that cannot be reduced: {', '.join(dropped)}", stacklevel=4)
    return found


def _with_room_for_quantiles(x: Labelled, dims: tuple[Hashable, ...], q: Numbers) -> Labelled:
    if len(q.shape) > 1:
        raise ValueError(f"q has shape {q.shape}; it must be one number or a list of them")
    if "quantile" in dims:
        return x
    if "quantile" in x.dims or "quantile" in getattr(x, "data_vars", ()):
        raise ValueError("the input already has a dimension or variable named 'quantile'; rename it first")
    return x.drop_vars("quantile") if "quantile" in x.coords else x


def check_is_data_array(given: object, name: str) -> None:
    if not isinstance(given, xr.DataArray):
        raise TypeError(f"{name} must be a DataArray, to be aligned by name, not {type(given).__name__}")


def apply(
    statistic: Statistic, x: object, dim: Dims = None, where: object = None, keep_attrs: bool = True, **options: object
) -> Any:
    x = as_labelled(x)
    for name, given in (("where", where), ("weights", options.get("weights"))):
        if given is not None or name in options:
            check_is_data_array(given, name)
    dims = dims_of(x, dim)
    if statistic.takes_dim and len(dims) != 1:
        raise ValueError(f"{statistic} takes one dimension, not {dims}")
    leading = None if statistic.leading_replaces_dim else statistic.leading
    q: Any = leading and leading.parse(options[leading.name])
    x = _with_room_for_quantiles(x, dims, q) if q else x
    of_array = partial(
        _of_array,
        statistic,
        cast("xr.DataArray | None", where),
        keep_attrs,
        ("quantile",) * len(q.shape) if q else (),
        options,
    )
    results: list[Labelled] = []
    if isinstance(x, xr.DataArray):
        results += of_array(x, dims)
    else:
        found = of_each_variable(of_array, x, dims)
        for number, output in enumerate(statistic.outputs):
            variables = {name: parts[number] for name, parts in found.items() if number < len(parts)}
            results.append(xr.Dataset(variables, kept_coordinates(x, dims), attributes(x, output.scale, keep_attrs)))
    if q:
        results = [result.assign_coords(quantile=np.reshape(q.flat, q.shape)) for result in results]
    return statistic.result_tuple(*results) if statistic.result_tuple else results[0]
