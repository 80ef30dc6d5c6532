"""Medians and quantiles."""

from __future__ import annotations

from collections.abc import Sequence

from numpy.typing import ArrayLike

from tilefold.api.dispatch import compute
from tilefold.api.overloads import AnyArray, ResultType, gives_array, gives_median_result
from tilefold.api.shared_docs import documented
from tilefold.core.arguments import Axis
from tilefold.stats import medians
from tilefold.stats.medians import MedianResult


@gives_median_result
@documented
def nanmedian_dim(
    x: ArrayLike,
    dim: int = -1,
    keepdim: bool = False,
    *,
    out: Sequence[ArrayLike] | None = None,
    where: ArrayLike | None = None,
    fill_value: float | None = None,
) -> MedianResult[AnyArray]:
    """Find the lower median along one axis, and its index, ignoring NaN.

    This follows `torch.nanmedian`, so the result is always an element of the input.

    Parameters
    ----------
    {x, dim, keepdim, out_pair, where, fill_value}

    Returns
    -------
    {lower_median}

    See Also
    --------
    nanmedian : Averages the two middles of an even count, as NumPy does.

    Notes
    -----
    The index is the one that a stable sort of the valid elements puts at rank
    `(valid - 1) // 2`, as in PyTorch on the CPU. -0 and +0 tie, and the value has
    the bits of `x[index]`.

    A NaN of any sign or payload is skipped. A slice of only NaN gives its first NaN,
    and the index 0.

    Examples
    --------
    >>> import numpy as np, tilefold
    >>> x = [[8, np.nan, 1, 4, 2], [5, 2, 5, 9, 5]]
    >>> values, indices = tilefold.nanmedian_dim(x, dim=1)
    >>> values
    array([2., 5.])
    >>> indices
    array([4, 2])
    """
    found: MedianResult[AnyArray] = compute(
        medians.NANMEDIAN_DIM, x, dim, keepdim, None, out, where, fill_value=fill_value
    )
    return found


@gives_median_result
@documented
def median_dim(
    x: ArrayLike,
    dim: int = -1,
    keepdim: bool = False,
    *,
    out: Sequence[ArrayLike] | None = None,
    where: ArrayLike | None = None,
    fill_value: float | None = None,
) -> MedianResult[AnyArray]:
    """Find the lower median along one axis, and its index.

    This follows `torch.median`. A slice with a NaN gives its first NaN, and that index.

    Parameters
    ----------
    {x, dim, keepdim, out_pair, where, fill_value}

    Returns
    -------
    {lower_median}

    See Also
    --------
    nanmedian_dim : Ignores NaN, and has the same rule for ties.

    Examples
    --------
    >>> import numpy as np, tilefold
    >>> tilefold.median_dim([[8, np.nan, 1, 4], [7, 2, 5, 9]], dim=1)
    MedianResult(values=array([nan,  5.]), indices=array([1, 2]))
    """
    found: MedianResult[AnyArray] = compute(
        medians.MEDIAN_DIM, x, dim, keepdim, None, out, where, fill_value=fill_value
    )
    return found


@gives_array
@documented
def nanmedian(
    x: ArrayLike,
    axis: Axis = None,
    *,
    keepdims: bool = False,
    dtype: ResultType = None,
    out: ArrayLike | None = None,
    where: ArrayLike | None = None,
    fill_value: float | None = None,
) -> AnyArray:
    """Compute the median, ignoring NaN.

    Of an even count it is the mean of the two middles, as in NumPy. That mean is
    rounded once, and cannot overflow.

    Parameters
    ----------
    {x, axis, keepdims, dtype, out, where, fill_value}

    Returns
    -------
    array
        The medians. One is NaN, with no warning, where a slice has only NaN or no
        elements. Floats keep their type, and integers give float64.

    See Also
    --------
    median : Gives NaN for a slice that has one.
    nanmedian_dim : Gives the lower middle and its index, as PyTorch does.

    Examples
    --------
    >>> import numpy as np, tilefold
    >>> x = np.array([[8, np.nan, 1, 4, 2], [5, 2, 5, 9, 5]])
    >>> tilefold.nanmedian(x, axis=1)
    array([3., 5.])
    >>> tilefold.nanmedian(x, axis=1, where=x < 5)
    array([2., 2.])
    """
    return compute(medians.NANMEDIAN, x, axis, keepdims, dtype, out, where, fill_value=fill_value)


@gives_array
@documented
def median(
    x: ArrayLike,
    axis: Axis = None,
    *,
    keepdims: bool = False,
    dtype: ResultType = None,
    out: ArrayLike | None = None,
    where: ArrayLike | None = None,
    fill_value: float | None = None,
) -> AnyArray:
    """Compute the median. Of an even count it is the mean of the two middles.

    Parameters
    ----------
    {x, axis, keepdims, dtype, out, where, fill_value}

    Returns
    -------
    array
        What `tilefold.nanmedian` gives, but NaN for a slice that has a NaN.

    Examples
    --------
    >>> import numpy as np, tilefold
    >>> tilefold.median([[8, np.nan, 1, 4], [7, 2, 5, 9]], axis=1)
    array([nan,  6.])
    """
    return compute(medians.MEDIAN, x, axis, keepdims, dtype, out, where, fill_value=fill_value)


@gives_array
@documented
def nanquantile(
    x: ArrayLike,
    q: ArrayLike,
    axis: Axis = None,
    *,
    method: str | None = None,
    weights: ArrayLike | None = None,
    keepdims: bool = False,
    dtype: ResultType = None,
    out: ArrayLike | None = None,
    where: ArrayLike | None = None,
    fill_value: float | None = None,
) -> AnyArray:
    """Compute quantiles, ignoring NaN.

    Parameters
    ----------
    {x, q, axis, method, repeats, keepdims, dtype, out, where, fill_value}

    Returns
    -------
    {quantiles}

    See Also
    --------
    quantile : Gives NaN for a slice that has one.

    Notes
    -----
    Quantiles in one call share their work, so ask for them together. The time grows
    in step with the elements plus the quantiles. For thousands of quantiles of a long
    slice, the working memory is about 150 bytes each, and at worst a copy of the slice.

    Examples
    --------
    >>> import numpy as np, tilefold
    >>> x = [10, 40, np.nan, 20, 30]
    >>> tilefold.nanquantile(x, [0.25, 0.5])
    array([17.5, 25. ])
    >>> tilefold.nanquantile(x, [0.25, 0.5], method="lower")
    array([10., 20.])
    """
    options = _options(q, method, fill_value)
    return compute(medians.NANQUANTILE, x, axis, keepdims, dtype, out, where, weights, **options)


@gives_array
@documented
def quantile(
    x: ArrayLike,
    q: ArrayLike,
    axis: Axis = None,
    *,
    method: str | None = None,
    weights: ArrayLike | None = None,
    keepdims: bool = False,
    dtype: ResultType = None,
    out: ArrayLike | None = None,
    where: ArrayLike | None = None,
    fill_value: float | None = None,
) -> AnyArray:
    """Compute quantiles. A slice with a NaN gives NaN.

    Parameters
    ----------
    {x, q, axis, method, repeats, keepdims, dtype, out, where, fill_value}

    Returns
    -------
    {quantiles}

    See Also
    --------
    nanquantile : Ignores NaN. Its notes on time and memory hold here too.

    Examples
    --------
    Each row of the result is one quantile:

    >>> import tilefold
    >>> tilefold.quantile([[0.0, 5.0, 10.0], [20.0, 30.0, 40.0]], [0.1, 0.9], axis=1)
    array([[ 1., 22.],
           [ 9., 38.]])
    """
    options = _options(q, method, fill_value)
    return compute(medians.QUANTILE, x, axis, keepdims, dtype, out, where, weights, **options)


def _options(q: object, method: str | None, fill_value: float | None) -> dict[str, object]:
    """The default method depends on whether there are weights, so it is left to the statistic."""
    options = {"q": q, "fill_value": fill_value}
    return options if method is None else {**options, "method": method}
