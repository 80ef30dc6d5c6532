"""How far the elements lie apart."""

from __future__ import annotations

from numpy.typing import ArrayLike

from tilefold.api.dispatch import compute
from tilefold.api.overloads import AnyArray, ResultType, gives_array
from tilefold.api.shared_docs import documented
from tilefold.core.arguments import Axis
from tilefold.stats import spreads


@gives_array
@documented
def var(
    x: ArrayLike,
    axis: Axis = None,
    *,
    ddof: float = 0,
    weights: ArrayLike | None = None,
    keepdims: bool = False,
    dtype: ResultType = None,
    out: ArrayLike | None = None,
    where: ArrayLike | None = None,
    skipna: bool = False,
    fill_value: float | None = None,
) -> AnyArray:
    """Compute the variance: the mean of the squared deviations from the mean.

    Parameters
    ----------
    {x, axis, ddof, repeats, keepdims, dtype, out, where, skipna, fill_value}

    Returns
    -------
    array
        The variances. One is never negative, and is exactly 0 for a constant slice.
        It is NaN, with no warning, if the slice has an infinity, no elements, or no
        more than `ddof`. Floats keep their type, and integers give float64.

    Examples
    --------
    A large mean costs no accuracy:

    >>> import numpy as np, tilefold
    >>> tilefold.var(1e9 + np.array([1, 2, 3, 4]))
    np.float64(1.25)
    """
    return compute(
        spreads.VAR, x, axis, keepdims, dtype, out, where, weights, ddof=ddof, skipna=skipna, fill_value=fill_value
    )


@gives_array
@documented
def std(
    x: ArrayLike,
    axis: Axis = None,
    *,
    ddof: float = 0,
    weights: ArrayLike | None = None,
    keepdims: bool = False,
    dtype: ResultType = None,
    out: ArrayLike | None = None,
    where: ArrayLike | None = None,
    skipna: bool = False,
    fill_value: float | None = None,
) -> AnyArray:
    """Compute the standard deviation: the square root of the variance.

    Parameters
    ----------
    {x, axis, ddof, repeats, keepdims, dtype, out, where, skipna, fill_value}

    Returns
    -------
    array
        The root of what `tilefold.var` gives, taken before any rounding or overflow.

    See Also
    --------
    mad : A spread that outliers hardly move.

    Examples
    --------
    >>> import tilefold
    >>> tilefold.std([[1.0, 2.0, 3.0], [0.0, 5.0, 10.0]], axis=1, ddof=1)
    array([1., 5.])
    >>> tilefold.std([3e200, -3e200])
    np.float64(3e+200)
    """
    return compute(
        spreads.STD, x, axis, keepdims, dtype, out, where, weights, ddof=ddof, skipna=skipna, fill_value=fill_value
    )
