"""`reduce`, its eight named forms, and `count`."""

from typing import Any, Protocol

from numpy.typing import ArrayLike, DTypeLike

from tilefold.api.dispatch import route
from tilefold.modes import ReduceMode, as_mode
from tilefold.ops.arguments import Axis, as_result_type, hashable_axis
from tilefold.ops.reduce import Request


def _reduce(
    x: Any,
    mode: ReduceMode | None,
    axis: Axis,
    keepdims: bool,
    dtype: Any,
    out: Any,
    where: Any,
    skipna: bool,
    initial: Any = None,
) -> Any:
    backend, x = route(x, where, initial)
    request = Request(mode, hashable_axis(axis), bool(keepdims), as_result_type(dtype), bool(skipna), initial)
    return backend.reduce(x, where, out, request)


def reduce(
    x: ArrayLike,
    mode: ReduceMode | int | str,
    axis: Axis = None,
    *,
    keepdims: bool = False,
    dtype: DTypeLike | None = None,
    out: Any = None,
    where: ArrayLike | None = None,
    skipna: bool = False,
) -> Any:
    """Reduce `x` over `axis`: one axis, several, or all by default.

    `mode` is a `ReduceMode`, its number or its name. `dtype` sets the result's type, never the accumulator's.
    Only elements where `where` is true are used, and `skipna` also ignores NaN.
    The result is `out` if given, else an array, or a NumPy scalar if no axis is left.
    """
    return _reduce(x, as_mode(mode), axis, keepdims, dtype, out, where, skipna)


def count(x: ArrayLike, axis: Axis = None, *, keepdims: bool = False, where: ArrayLike | None = None) -> Any:
    """How many elements over `axis` are not NaN, masked or left out by `where`."""
    return _reduce(x, None, axis, keepdims, None, None, where, True)


class _Total(Protocol):
    def __call__(
        self,
        x: ArrayLike,
        axis: Axis = None,
        *,
        keepdims: bool = False,
        dtype: DTypeLike | None = None,
        out: Any = None,
        where: ArrayLike | None = None,
        skipna: bool = False,
    ) -> Any: ...


def _total(mode: ReduceMode, summary: str) -> _Total:
    def total(
        x: ArrayLike,
        axis: Axis = None,
        *,
        keepdims: bool = False,
        dtype: DTypeLike | None = None,
        out: Any = None,
        where: ArrayLike | None = None,
        skipna: bool = False,
    ) -> Any:
        return _reduce(x, mode, axis, keepdims, dtype, out, where, skipna)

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
    out: Any = None,
    where: ArrayLike | None = None,
    skipna: bool = False,
    initial: Any = None,
) -> Any:
    """The largest element over `axis`. `initial` joins every slice; see `tilefold.reduce` for the rest."""
    return _reduce(x, ReduceMode.MAX, axis, keepdims, dtype, out, where, skipna, initial)


def min(
    x: ArrayLike,
    axis: Axis = None,
    *,
    keepdims: bool = False,
    dtype: DTypeLike | None = None,
    out: Any = None,
    where: ArrayLike | None = None,
    skipna: bool = False,
    initial: Any = None,
) -> Any:
    """The smallest element over `axis`. `initial` joins every slice; see `tilefold.reduce` for the rest."""
    return _reduce(x, ReduceMode.MIN, axis, keepdims, dtype, out, where, skipna, initial)
