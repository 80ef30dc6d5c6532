"""Check the arguments that all the functions share, and hold them as a `Job`."""

from collections.abc import Collection, Hashable, Iterable, Mapping
from types import EllipsisType
from typing import Any, NamedTuple, TypeAlias, TypeVar

import xarray as xr

from tilefold.api.scoped import statistic_named
from tilefold.core.arguments import as_least_count
from tilefold.core.statistic import Statistic
from tilefold.core.vocabulary import unknown_option
from tilefold.stats import STATISTICS
from tilefold.stats.weighted import with_weights

Dims: TypeAlias = Hashable | Iterable[Hashable] | EllipsisType | None
Labelled: TypeAlias = xr.DataArray | xr.Dataset
SameLabelled = TypeVar("SameLabelled", xr.DataArray, xr.Dataset)

# A NumPy or Dask array. NumPy's functions and operators serve both, and keep the second lazy.
Data: TypeAlias = Any

# What to do in place of the array API's options that have no counterpart here.
_ADVICE = {
    "keepdims": "call expand_dims on the result",
    "keepdim": "call expand_dims on the result",
    "out": "assign the result",
}


class Job(NamedTuple):
    """What a caller wants of each variable, apart from the dimensions."""

    statistic: Statistic
    options: Mapping[str, Any]  # the statistic's own, and `dtype`
    skipna: bool
    keep_attrs: bool
    where: xr.DataArray | None
    weights: xr.DataArray | None
    min_count: int  # a slice or group with fewer elements is NaN


def job_for(
    statistic: Statistic,
    options: Mapping[str, object],
    *,
    skipna: bool | None = None,
    keep_attrs: bool | None = None,
    where: object = None,
    weights: object = None,
    min_count: object = None,
) -> Job:
    """Check the arguments, and give those that are None their defaults."""
    if skipna not in (None, True, False):
        raise TypeError(f"skipna is {skipna!r}; it must be True, False or None")
    skips = skipna is None or bool(skipna)
    if not skips and statistic.fixed.get("skipna"):
        plain_name = statistic.name.removeprefix("nan")
        remedy = f"; use {plain_name}" if plain_name != statistic.name and plain_name in STATISTICS else ""
        raise ValueError(f"{statistic} always skips NaN, so skipna cannot be False{remedy}")
    if keep_attrs is None:
        keep_attrs = xr.get_options()["keep_attrs"] is not False  # type: ignore[no-untyped-call]
    is_weighted = statistic.takes_weights or weights is not None
    if is_weighted:
        with_weights(statistic)  # This refuses a statistic that takes none.
    return Job(
        statistic=statistic,
        options={
            name: value for name, value in options.items() if name not in ("dtype", "method") or value is not None
        },
        skipna=skips,
        keep_attrs=bool(keep_attrs),
        where=None if where is None else _as_data_array(where, "where"),
        weights=_as_data_array(weights, "weights") if is_weighted else None,
        min_count=0 if min_count is None else as_least_count(min_count),
    )


def scoped_statistic(name: str) -> Statistic:
    """Look up the statistic of a window or a group. It is the one of that very name, since `skipna` may be False."""
    statistic_named(name)
    return STATISTICS[name.lower()]


def _as_data_array(given: object, name: str) -> xr.DataArray:
    if not isinstance(given, xr.DataArray):
        raise TypeError(f"{name} must be a DataArray, to be aligned by name, not {type(given).__name__}")
    return given


def check_is_labelled(x: object) -> None:
    if not isinstance(x, Labelled):
        raise TypeError(f"x must be a DataArray or a Dataset, not {type(x).__name__}")


def dims_of(x: Labelled, dim: Dims) -> tuple[Hashable, ...]:
    """Read `dim` as a tuple of the input's dimensions."""
    if dim is None or dim is ...:
        return tuple(x.dims)
    dims = tuple(dim) if isinstance(dim, Iterable) and not isinstance(dim, str) else (dim,)
    for name in dims:
        if name not in x.dims:
            raise ValueError(f"dim {name!r} is not among {tuple(x.dims)}")
        if dims.count(name) > 1:
            raise ValueError(f"dim {name!r} is repeated in {dims}")
    return dims


def check_keywords(function: str, given: Iterable[str], own: Collection[str], dims_word: str = "dim") -> None:
    """Answer a keyword that is not among `own` with our word. `dims_word` is the argument that names the dimensions."""
    for word in given:
        if word in own:
            continue
        if word in ("axis", "axes", "dim", "dims"):
            raise TypeError(f"{function} has no option {word}; name the dimensions in {dims_word}")
        if word in _ADVICE:
            raise TypeError(f"{function} has no option {word}; {_ADVICE[word]}")
        raise unknown_option(function, word, own)
