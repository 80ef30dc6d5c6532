"""How far the elements lie apart."""

from numpy.typing import ArrayLike

from tilefold.api.dispatch import compute
from tilefold.api.overloads import ResultType, gives_array
from tilefold.core.arguments import Axis
from tilefold.stats import spreads


@gives_array
def var(
    x: ArrayLike,
    axis: Axis = None,
    *,
    ddof: float = 0,
    keepdims: bool = False,
    dtype: ResultType = None,
    out: ArrayLike | None = None,
    where: ArrayLike | None = None,
    skipna: bool = False,
    fill_value: float | None = None,
) -> object:
    """The sum of squared deviations from the mean, over the number of elements less `ddof`.

    It is NaN if that divisor is not positive. The other arguments are those of `tilefold.reduce`.
    """
    return compute(spreads.VAR, x, axis, keepdims, dtype, out, where, ddof=ddof, skipna=skipna, fill_value=fill_value)


@gives_array
def std(
    x: ArrayLike,
    axis: Axis = None,
    *,
    ddof: float = 0,
    keepdims: bool = False,
    dtype: ResultType = None,
    out: ArrayLike | None = None,
    where: ArrayLike | None = None,
    skipna: bool = False,
    fill_value: float | None = None,
) -> object:
    """The square root of `tilefold.var`, taken before any rounding or overflow."""
    return compute(spreads.STD, x, axis, keepdims, dtype, out, where, ddof=ddof, skipna=skipna, fill_value=fill_value)
