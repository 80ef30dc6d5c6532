"""Statistics that outliers hardly move. They always skip NaN."""

from __future__ import annotations

from numpy.typing import ArrayLike

from tilefold.api.dispatch import compute
from tilefold.api.overloads import AnyArray, ResultType, gives_array, gives_clipped
from tilefold.api.shared_docs import documented
from tilefold.core.arguments import Axis
from tilefold.stats import robust
from tilefold.stats.robust import Clipped


@gives_array
@documented
def mad(
    x: ArrayLike,
    axis: Axis = None,
    *,
    scale: float = 1.0,
    keepdims: bool = False,
    dtype: ResultType = None,
    out: ArrayLike | None = None,
    where: ArrayLike | None = None,
    fill_value: float | None = None,
) -> AnyArray:
    """Compute the median absolute deviation from the median, ignoring NaN.

    Parameters
    ----------
    {x, axis}
    scale : float, default 1.0
        Multiplies the result. With 1.4826 it estimates the standard deviation of
        Gaussian data.
    {keepdims, dtype, out, where, fill_value}

    Returns
    -------
    array
        The deviations, or NaN where the median is infinite. Floats keep their type,
        and integers give float64.

    Examples
    --------
    >>> import tilefold
    >>> tilefold.mad([1.0, 2.0, 3.0, 4.0, 1000.0])
    np.float64(1.0)
    """
    return compute(robust.MAD, x, axis, keepdims, dtype, out, where, scale=scale, fill_value=fill_value)


@gives_array
@documented
def trimmed_mean(
    x: ArrayLike,
    proportion: float,
    axis: Axis = None,
    *,
    keepdims: bool = False,
    dtype: ResultType = None,
    out: ArrayLike | None = None,
    where: ArrayLike | None = None,
    fill_value: float | None = None,
) -> AnyArray:
    """Compute the mean without the lowest and the highest elements, ignoring NaN.

    Parameters
    ----------
    {x}
    proportion : float
        The share to drop from each end, at least 0 and under 0.5. That is
        `int(proportion * valid)` elements. A float that is narrower than float64
        stands for the shortest decimal that rounds to it.
    {axis, keepdims, dtype, out, where, fill_value}

    Returns
    -------
    array
        The means. Floats keep their type, and integers give float64.

    Examples
    --------
    >>> import tilefold
    >>> tilefold.trimmed_mean([1.0, 2.0, 3.0, 4.0, 1000.0], 0.2)
    np.float64(3.0)
    """
    return compute(
        robust.TRIMMED_MEAN, x, axis, keepdims, dtype, out, where, proportion=proportion, fill_value=fill_value
    )


@gives_clipped
@documented
def sigma_clipped(
    x: ArrayLike,
    axis: Axis = None,
    *,
    sigma: float | tuple[float, float] = 3.0,
    maxiters: int | None = 5,
    center: str = "median",
    spread: str = "std",
    weights: ArrayLike | None = None,
    keepdims: bool = False,
    where: ArrayLike | None = None,
) -> Clipped[AnyArray]:
    """Reject outliers by sigma clipping, and describe the elements that are left.

    Each pass takes the center and the spread of what is left, and rejects what lies
    strictly more than `sigma` spreads away, as astropy's `sigma_clip` does along an
    axis. It stops when nothing is rejected or left, or after `maxiters` passes.
    NaN and infinities are always left out.

    Parameters
    ----------
    {x, axis}
    sigma : float or pair of float, default 3.0
        How many spreads to keep on each side, or a pair (lower, upper). An infinite
        one rejects nothing.
    maxiters : int or None, default 5
        The most passes to make. None sets no limit.
    center : {"median", "mean"}, default "median"
        What each pass measures the distances from.
    spread : {"std", "mad"}, default "std"
        The standard deviation, or 1.4826 times the median absolute deviation. Prefer
        "mad" for few elements, where an outlier inflates "std" enough to hide in it.
    {repeats, keepdims, where}

    Returns
    -------
    Clipped
        The `mean`, `median`, `std` and `count` of the elements from `lower` to
        `upper`, which are the last pass's bounds. `std` is the plain one, whatever
        `spread` is. Weights change only `mean`, and never what is rejected.

    Notes
    -----
    The bounds are rounded inwards to finite values of their type, so
    `(x >= lower) & (x <= upper)` is true `count` times.

    Examples
    --------
    >>> import tilefold
    >>> found = tilefold.sigma_clipped([9.0, 11.0] * 10 + [500.0])
    >>> print(found.mean, found.std, found.count)
    10.0 1.0 20
    >>> print(found.lower, found.upper)
    7.0 13.0
    """
    found: Clipped[AnyArray] = compute(
        robust.SIGMA_CLIPPED,
        x,
        axis,
        keepdims,
        None,
        None,
        where,
        weights,
        sigma=sigma,
        maxiters=maxiters,
        center=center,
        spread=spread,
    )
    return found
