"""Reductions of xarray objects by dimension name, eager or lazy."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Collection, Hashable, Iterable
from functools import partial
from types import EllipsisType
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

import tilefold
from tilefold.dtypes import is_supported
from tilefold.modes import ReduceMode, as_mode
from tilefold.ops.quantiles import as_quantiles

try:
    import xarray as xr
except ImportError as error:
    raise ImportError(
        "tilefold.xarray needs xarray; install tilefold's `xarray` extra, or pip install xarray"
    ) from error

__all__ = ["count", "nanmedian", "nanquantile", "reduce"]

_Labelled = TypeVar("_Labelled", xr.DataArray, xr.Dataset)
_Dims: TypeAlias = Hashable | Iterable[Hashable] | EllipsisType | None
_RANGES, _UNITS = ("valid_range", "valid_min", "valid_max", "actual_range"), ("units", "unit", "units_metadata")
_MADE_UNTRUE = {
    **dict.fromkeys((ReduceMode.MEAN, ReduceMode.MAX, ReduceMode.MIN), ()),
    **dict.fromkeys((ReduceMode.SUM, ReduceMode.ASUM, ReduceMode.L2NORM), _RANGES),
    **dict.fromkeys((ReduceMode.SUMSQUARE, ReduceMode.PROD), _RANGES + _UNITS),
}


def _dims_of(x: xr.DataArray | xr.Dataset, dim: _Dims) -> tuple[Hashable, ...]:
    if dim is None or dim is ...:
        return tuple(x.dims)
    dims = tuple(dim) if isinstance(dim, Iterable) and not isinstance(dim, str) else (dim,)
    for name in dims:
        if name not in x.dims or dims.count(name) > 1:
            raise ValueError(f"dim {name!r} is {'repeated' if name in x.dims else 'not'} among {tuple(x.dims)}")
    return dims


def _aligned(where: Any, x: Any) -> Any:
    """The mask's data, with its dimensions and labels in the order of `x`."""
    for name, size in where.sizes.items():
        ours, theirs = x.indexes.get(name), where.indexes.get(name)
        has_labels = ours is not None and theirs is not None
        # A lone label that the data lacks, such as a cloud band's, names the mask and not a part of the data.
        if size == 1 and x.sizes.get(name) != 1 and not (has_labels and theirs[0] in ours):
            where = where.isel({name: 0})
        elif name not in x.dims:
            raise ValueError(f"where has dimension {name!r}, which {x.name or 'the input'} lacks: it has {x.dims}")
        elif has_labels and not ours.equals(theirs):
            if not (theirs.is_unique and ours.isin(theirs).all()):
                raise ValueError(f"where's {name!r} coordinate must have each of the input's labels exactly once")
            where = where.isel({name: theirs.get_indexer(ours)})
        elif size != x.sizes[name]:
            raise ValueError(f"where has {size} elements along {name!r}, but the input has {x.sizes[name]}")
    return where.variable.set_dims(x.dims).data


def _apply(
    call: Callable[..., Any],
    x: _Labelled,
    dim: _Dims,
    where: object,
    keep_attrs: bool,
    leading: tuple[str, ...] = (),
    untrue: Collection[str] = (),
) -> _Labelled:
    if not isinstance(x, xr.DataArray | xr.Dataset):
        raise TypeError(f"x must be a DataArray or a Dataset, not {type(x).__name__}")
    if where is not None and not isinstance(where, xr.DataArray):
        raise TypeError(f"where must be a DataArray, to be aligned by name, not {type(where).__name__}")
    dims = _dims_of(x, dim)
    coords = x.coords.to_dataset().drop_dims(dims, errors="ignore").coords
    attrs = {name: value for name, value in x.attrs.items() if keep_attrs and name not in untrue}
    if isinstance(x, xr.Dataset):
        variables = {}
        for name, variable in x.data_vars.items():
            own = [one for one in dims if one in variable.dims]
            if not own:
                variables[name] = variable
            elif is_supported(getattr(variable.dtype, "numpy_dtype", variable.dtype)):
                variables[name] = _apply(call, variable, own, where, keep_attrs, leading, untrue)
        if dropped := [f"{name!r} ({one.dtype})" for name, one in x.data_vars.items() if name not in variables]:
            warnings.warn(f"dropped the variables of types that cannot be reduced: {', '.join(dropped)}", stacklevel=3)
        return xr.Dataset(variables, coords, attrs)
    kept: list[Hashable] = [name for name in x.variable.dims if name not in dims]
    data = call(x.data, axis=x.get_axis_num(dims), where=None if where is None else _aligned(where, x))
    return xr.DataArray(data, coords, (*leading, *kept), x.name, attrs)


def reduce(
    x: _Labelled,
    mode: ReduceMode | int | str,
    dim: _Dims = None,
    *,
    where: xr.DataArray | None = None,
    skipna: bool = False,
    dtype: DTypeLike | None = None,
    keep_attrs: bool = True,
) -> _Labelled:
    """`tilefold.reduce` over the dimensions `dim`, or all. Unlike xarray's own, it skips NaN only if asked."""
    call = partial(tilefold.reduce, mode=mode, skipna=skipna, dtype=dtype)
    return _apply(call, x, dim, where, keep_attrs, untrue=_MADE_UNTRUE[as_mode(mode)])


def count(x: _Labelled, dim: _Dims = None, *, where: xr.DataArray | None = None) -> _Labelled:
    """`tilefold.count` over the dimensions `dim`, or all."""
    return _apply(tilefold.count, x, dim, where, keep_attrs=False)


def nanmedian(
    x: _Labelled,
    dim: _Dims = None,
    *,
    where: xr.DataArray | None = None,
    dtype: DTypeLike | None = None,
    keep_attrs: bool = True,
) -> _Labelled:
    """`tilefold.nanmedian` over the dimensions `dim`, or all."""
    return _apply(partial(tilefold.nanmedian, dtype=dtype), x, dim, where, keep_attrs)


def nanquantile(
    x: _Labelled,
    q: ArrayLike,
    dim: _Dims = None,
    *,
    method: str = "linear",
    where: xr.DataArray | None = None,
    dtype: DTypeLike | None = None,
    keep_attrs: bool = True,
) -> _Labelled:
    """`tilefold.nanquantile` over the dimensions `dim`, or all. The result has a `quantile` coordinate."""
    shape, numbers = as_quantiles(q)
    if len(shape) > 1:
        raise ValueError(f"q has shape {shape}; it must be one number or a list of them")
    if isinstance(x, xr.DataArray | xr.Dataset) and "quantile" not in _dims_of(x, dim):
        if "quantile" in x.dims or "quantile" in getattr(x, "data_vars", ()):
            raise ValueError("the input already has a dimension or variable named 'quantile'; rename it first")
        x = x.drop_vars("quantile", errors="ignore") if "quantile" in x.coords else x
    call, leading = partial(tilefold.nanquantile, q=q, method=method, dtype=dtype), ("quantile",) * len(shape)
    return _apply(call, x, dim, where, keep_attrs, leading).assign_coords(quantile=np.reshape(numbers, shape))
