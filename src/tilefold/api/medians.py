"""Medians and quantiles."""

from typing import Any, NamedTuple

from numpy.typing import ArrayLike, DTypeLike

from tilefold.api.dispatch import route
from tilefold.modes import QuantileMethod, as_method
from tilefold.ops.arguments import Axis, as_index, as_result_type, hashable_axis
from tilefold.ops.median import Request
from tilefold.ops.quantiles import as_quantiles


class MedianResult(NamedTuple):
    """Each slice's lower median, and where it lies in the slice."""

    values: Any
    indices: Any


def _lower_middle(x: Any, dim: int, keepdim: bool, out: object, where: Any, skipna: bool) -> MedianResult:
    if out is None:
        out = None, None
    elif not isinstance(out, tuple | list) or len(out) != 2 or any(part is None for part in out):
        found = [type(part).__name__ for part in out] if isinstance(out, tuple | list) else type(out).__name__
        raise TypeError(f"out must be a pair of arrays, (values, indices), not {found}")
    backend, x = route(x, where)
    request = Request(as_index(dim, "dim"), bool(keepdim), skipna, QuantileMethod.LOWER)
    return MedianResult(*backend.select(x, where, {"out[0]": out[0], "out[1]": out[1]}, request))


def _select(x: Any, axis: Axis, keepdims: bool, dtype: Any, out: Any, where: Any, skipna: bool, *quantiles: Any) -> Any:
    """`quantiles` is empty for the median, or else the method and `q`."""
    backend, x = route(x, where)
    method, q = (as_method(quantiles[0]), as_quantiles(quantiles[1])) if quantiles else (QuantileMethod.MIDPOINT, ())
    request = Request(hashable_axis(axis), bool(keepdims), skipna, method, as_result_type(dtype), *q)
    return backend.select(x, where, {"out": out}, request)[0]


def nanmedian_dim(
    x: ArrayLike, dim: int = -1, keepdim: bool = False, *, out: Any = None, where: ArrayLike | None = None
) -> MedianResult:
    """The lower median along `dim` and its index, ignoring NaN. Among ties, the index is that of a stable sort.

    A slice of only NaN gives NaN and index 0.
    """
    return _lower_middle(x, dim, keepdim, out, where, skipna=True)


def median_dim(
    x: ArrayLike, dim: int = -1, keepdim: bool = False, *, out: Any = None, where: ArrayLike | None = None
) -> MedianResult:
    """Like `nanmedian_dim`, but a slice with a NaN gives its first NaN and that index."""
    return _lower_middle(x, dim, keepdim, out, where, skipna=False)


def nanmedian(
    x: ArrayLike,
    axis: Axis = None,
    *,
    keepdims: bool = False,
    dtype: DTypeLike | None = None,
    out: Any = None,
    where: ArrayLike | None = None,
) -> Any:
    """The median over `axis`, ignoring NaN. Of an even count, it is the mean of the two middles."""
    return _select(x, axis, keepdims, dtype, out, where, True)


def median(
    x: ArrayLike,
    axis: Axis = None,
    *,
    keepdims: bool = False,
    dtype: DTypeLike | None = None,
    out: Any = None,
    where: ArrayLike | None = None,
) -> Any:
    """Like `nanmedian`, but a slice with a NaN gives NaN."""
    return _select(x, axis, keepdims, dtype, out, where, False)


def nanquantile(
    x: ArrayLike,
    q: ArrayLike,
    axis: Axis = None,
    *,
    method: str = "linear",
    keepdims: bool = False,
    dtype: DTypeLike | None = None,
    out: Any = None,
    where: ArrayLike | None = None,
) -> Any:
    """The quantiles `q` over `axis`, ignoring NaN. The axes of `q` come first in the result.

    `method` is one of NumPy's "linear", "lower", "higher", "nearest" and "midpoint".
    """
    return _select(x, axis, keepdims, dtype, out, where, True, method, q)


def quantile(
    x: ArrayLike,
    q: ArrayLike,
    axis: Axis = None,
    *,
    method: str = "linear",
    keepdims: bool = False,
    dtype: DTypeLike | None = None,
    out: Any = None,
    where: ArrayLike | None = None,
) -> Any:
    """Like `nanquantile`, but a slice with a NaN gives NaN."""
    return _select(x, axis, keepdims, dtype, out, where, False, method, q)
