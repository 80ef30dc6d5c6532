"""Statistics that outliers hardly move. They always skip NaN."""

from numpy.typing import ArrayLike

from tilefold.api.dispatch import compute
from tilefold.api.overloads import ResultType, gives_array, gives_clipped
from tilefold.core.arguments import Axis
from tilefold.stats import robust


@gives_array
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
) -> object:
    """`scale` times the median of the distances from the median, over `axis`."""
    return compute(robust.MAD, x, axis, keepdims, dtype, out, where, scale=scale, fill_value=fill_value)


@gives_array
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
) -> object:
    """The mean over `axis`, after dropping `int(proportion * valid)` elements from each end."""
    return compute(
        robust.TRIMMED_MEAN, x, axis, keepdims, dtype, out, where, proportion=proportion, fill_value=fill_value
    )


@gives_clipped
def sigma_clipped(
    x: ArrayLike,
    axis: Axis = None,
    *,
    sigma: float | tuple[float, float] = 3.0,
    maxiters: int | None = 5,
    center: str = "median",
    spread: str = "std",
    keepdims: bool = False,
    where: ArrayLike | None = None,
) -> object:
    """Repeatedly reject what lies over `sigma` spreads from the center, and describe what is within the last bounds.

    `sigma` may be a pair, (lower, upper). `center` is "median" or "mean", and `spread` is "std" or "mad".
    Infinities are left out. A `maxiters` of None sets no limit.
    """
    return compute(
        robust.SIGMA_CLIPPED,
        x,
        axis,
        keepdims,
        None,
        None,
        where,
        sigma=sigma,
        maxiters=maxiters,
        center=center,
        spread=spread,
    )
