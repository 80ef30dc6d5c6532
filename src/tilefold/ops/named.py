"""The eight named forms of `reduce`."""

from typing import Any, Protocol

from numpy.typing import ArrayLike, DTypeLike

from tilefold.dtypes import Array
from tilefold.modes import ReduceMode
from tilefold.ops.arguments import Axis
from tilefold.ops.reduce import reduce_with


class _Total(Protocol):
    def __call__(
        self,
        x: ArrayLike,
        axis: Axis = None,
        *,
        keepdims: bool = False,
        dtype: DTypeLike | None = None,
        out: Array | None = None,
        skipna: bool = False,
    ) -> Any: ...


def _total(mode: ReduceMode, summary: str) -> _Total:
    def total(
        x: ArrayLike,
        axis: Axis = None,
        *,
        keepdims: bool = False,
        dtype: DTypeLike | None = None,
        out: Array | None = None,
        skipna: bool = False,
    ) -> Any:
        return reduce_with(x, mode, axis, keepdims, dtype, out, skipna, None)

    total.__name__ = total.__qualname__ = mode.name.lower()
    total.__doc__ = f"{summary} over `axis`. The arguments are those of `tilefold.reduce`."
    return total


mean = _total(ReduceMode.MEAN, "The arithmetic mean")
prod = _total(ReduceMode.PROD, "The product")
sum = _total(ReduceMode.SUM, "The sum")
sumsquare = _total(ReduceMode.SUMSQUARE, "The sum of squares")
asum = _total(ReduceMode.ASUM, "The sum of absolute values")
l2norm = _total(ReduceMode.L2NORM, "The square root of the sum of squares")


def max(
    x: ArrayLike,
    axis: Axis = None,
    *,
    keepdims: bool = False,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    skipna: bool = False,
    initial: Any = None,
) -> Any:
    """The largest element over `axis`. `initial` joins every slice; see `tilefold.reduce` for the rest."""
    return reduce_with(x, ReduceMode.MAX, axis, keepdims, dtype, out, skipna, initial)


def min(
    x: ArrayLike,
    axis: Axis = None,
    *,
    keepdims: bool = False,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    skipna: bool = False,
    initial: Any = None,
) -> Any:
    """The smallest element over `axis`. `initial` joins every slice; see `tilefold.reduce` for the rest."""
    return reduce_with(x, ReduceMode.MIN, axis, keepdims, dtype, out, skipna, initial)
