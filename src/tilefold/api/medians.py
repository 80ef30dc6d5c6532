"""Medians and quantiles."""

from collections.abc import Sequence

from numpy.typing import ArrayLike

from tilefold.api.dispatch import compute
from tilefold.api.overloads import ResultType, gives_array, gives_median_result
from tilefold.core.arguments import Axis
from tilefold.stats import medians


@gives_median_result
def nanmedian_dim(
    x: ArrayLike,
    dim: int = -1,
    keepdim: bool = False,
    *,
    out: Sequence[ArrayLike] | None = None,
    where: ArrayLike | None = None,
    fill_value: float | None = None,
) -> object:
    """The lower median along `dim` and its index, ignoring NaN. Among ties, the index is that of a stable sort.

    A slice of only NaN gives NaN and index 0.
    """
    return compute(medians.NANMEDIAN_DIM, x, dim, keepdim, None, out, where, fill_value=fill_value)


@gives_median_result
def median_dim(
    x: ArrayLike,
    dim: int = -1,
    keepdim: bool = False,
    *,
    out: Sequence[ArrayLike] | None = None,
    where: ArrayLike | None = None,
    fill_value: float | None = None,
) -> object:
    """Like `nanmedian_dim`, but a slice with a NaN gives its first NaN and that index."""
    return compute(medians.MEDIAN_DIM, x, dim, keepdim, None, out, where, fill_value=fill_value)


@gives_array
def nanmedian(
    x: ArrayLike,
    axis: Axis = None,
    *,
    keepdims: bool = False,
    dtype: ResultType = None,
    out: ArrayLike | None = None,
    where: ArrayLike | None = None,
    fill_value: float | None = None,
) -> object:
    """The median over `axis`, ignoring NaN. Of an even count, it is the mean of the two middles."""
    return compute(medians.NANMEDIAN, x, axis, keepdims, dtype, out, where, fill_value=fill_value)


@gives_array
def median(
    x: ArrayLike,
    axis: Axis = None,
    *,
    keepdims: bool = False,
    dtype: ResultType = None,
    out: ArrayLike | None = None,
    where: ArrayLike | None = None,
    fill_value: float | None = None,
) -> object:
    """Like `nanmedian`, but a slice with a NaN gives NaN."""
    return compute(medians.MEDIAN, x, axis, keepdims, dtype, out, where, fill_value=fill_value)


@gives_array
def nanquantile(
    x: ArrayLike,
    q: ArrayLike,
    axis: Axis = None,
    *,
    method: str = "linear",
    keepdims: bool = False,
    dtype: ResultType = None,
    out: ArrayLike | None = None,
    where: ArrayLike | None = None,
    fill_value: float | None = None,
) -> object:
    """The quantiles `q` over `axis`, ignoring NaN. The axes of `q` come first in the result.

    `method` is any of NumPy's thirteen.
    """
    return compute(medians.NANQUANTILE, x, axis, keepdims, dtype, out, where, q=q, method=method, fill_value=fill_value)


@gives_array
def quantile(
    x: ArrayLike,
    q: ArrayLike,
    axis: Axis = None,
    *,
    method: str = "linear",
    keepdims: bool = False,
    dtype: ResultType = None,
    out: ArrayLike | None = None,
    where: ArrayLike | None = None,
    fill_value: float | None = None,
) -> object:
    """Like `nanquantile`, but a slice with a NaN gives NaN."""
    return compute(medians.QUANTILE, x, axis, keepdims, dtype, out, where, q=q, method=method, fill_value=fill_value)
