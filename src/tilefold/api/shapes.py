"""The shape of a distribution."""

from __future__ import annotations

from numpy.typing import ArrayLike

from tilefold.api.dispatch import compute
from tilefold.api.overloads import AnyArray, ResultType, gives_array
from tilefold.api.shared_docs import documented
from tilefold.core.arguments import Axis
from tilefold.stats.shapes import KURTOSIS, SKEW


@gives_array
@documented
def skew(
    x: ArrayLike,
    axis: Axis = None,
    *,
    bias: bool = True,
    keepdims: bool = False,
    dtype: ResultType = None,
    out: ArrayLike | None = None,
    where: ArrayLike | None = None,
    skipna: bool = False,
    fill_value: float | None = None,
) -> AnyArray:
    """Compute the skewness, as `scipy.stats.skew` does. A long tail of large values makes it positive.

    Parameters
    ----------
    {x, axis, bias, keepdims, dtype, out, where, skipna, fill_value}

    Returns
    -------
    {shape}

    Examples
    --------
    >>> import tilefold
    >>> tilefold.skew([[1, 2, 3, 4], [0, 0, 0, 8]], axis=1).round(4)
    array([0.    , 1.1547])
    """
    return compute(SKEW, x, axis, keepdims, dtype, out, where, bias=bias, skipna=skipna, fill_value=fill_value)


@gives_array
@documented
def kurtosis(
    x: ArrayLike,
    axis: Axis = None,
    *,
    bias: bool = True,
    keepdims: bool = False,
    dtype: ResultType = None,
    out: ArrayLike | None = None,
    where: ArrayLike | None = None,
    skipna: bool = False,
    fill_value: float | None = None,
) -> AnyArray:
    """Compute the excess kurtosis, as `scipy.stats.kurtosis` does. It is 0 for normal data, and large with outliers.

    Parameters
    ----------
    {x, axis, bias, keepdims, dtype, out, where, skipna, fill_value}

    Returns
    -------
    {shape}

    Examples
    --------
    A large mean costs no accuracy:

    >>> import numpy as np, tilefold
    >>> tilefold.kurtosis(1e15 + np.array([1, 2, 3, 4])).round(12)
    np.float64(-1.36)
    """
    return compute(KURTOSIS, x, axis, keepdims, dtype, out, where, bias=bias, skipna=skipna, fill_value=fill_value)
