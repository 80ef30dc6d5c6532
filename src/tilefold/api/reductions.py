"""`reduce`, its eight named forms, `absmax`, `average` and `count`."""

from numpy.typing import ArrayLike

from tilefold.api.dispatch import compute
from tilefold.api.overloads import ResultType, gives_array
from tilefold.core.arguments import Axis
from tilefold.modes import ReduceMode
from tilefold.stats import by_mode, reductions


@gives_array
def reduce(
    x: ArrayLike,
    mode: ReduceMode | int | str,
    axis: Axis = None,
    *,
    keepdims: bool = False,
    dtype: ResultType = None,
    out: ArrayLike | None = None,
    where: ArrayLike | None = None,
    skipna: bool = False,
) -> object:
    """Reduce `x` over `axis`: one axis, several, or all by default.

    `mode` is a `ReduceMode`, its number or its name. `dtype` sets the result's type, never the accumulator's.
    Only elements where `where` is true are used, and `skipna` also ignores NaN.
    The result is `out` if given, else an array, or a NumPy scalar if no axis is left.
    """
    return compute(by_mode(mode), x, axis, keepdims, dtype, out, where, skipna=skipna)


@gives_array
def count(x: ArrayLike, axis: Axis = None, *, keepdims: bool = False, where: ArrayLike | None = None) -> object:
    """How many elements over `axis` are not NaN, masked or left out by `where`."""
    return compute(reductions.COUNT, x, axis, keepdims, None, None, where)


@gives_array
def mean(
    x: ArrayLike,
    axis: Axis = None,
    *,
    keepdims: bool = False,
    dtype: ResultType = None,
    out: ArrayLike | None = None,
    where: ArrayLike | None = None,
    skipna: bool = False,
    fill_value: float | None = None,
) -> object:
    """The arithmetic mean over `axis`. The arguments are those of `tilefold.reduce`."""
    return compute(reductions.MEAN, x, axis, keepdims, dtype, out, where, skipna=skipna, fill_value=fill_value)


@gives_array
def prod(
    x: ArrayLike,
    axis: Axis = None,
    *,
    keepdims: bool = False,
    dtype: ResultType = None,
    out: ArrayLike | None = None,
    where: ArrayLike | None = None,
    skipna: bool = False,
) -> object:
    """The product over `axis`. The arguments are those of `tilefold.reduce`."""
    return compute(reductions.PROD, x, axis, keepdims, dtype, out, where, skipna=skipna)


@gives_array
def sum(
    x: ArrayLike,
    axis: Axis = None,
    *,
    keepdims: bool = False,
    dtype: ResultType = None,
    out: ArrayLike | None = None,
    where: ArrayLike | None = None,
    skipna: bool = False,
) -> object:
    """The sum over `axis`. The arguments are those of `tilefold.reduce`."""
    return compute(reductions.SUM, x, axis, keepdims, dtype, out, where, skipna=skipna)


@gives_array
def sumsquare(
    x: ArrayLike,
    axis: Axis = None,
    *,
    keepdims: bool = False,
    dtype: ResultType = None,
    out: ArrayLike | None = None,
    where: ArrayLike | None = None,
    skipna: bool = False,
) -> object:
    """The sum of squares over `axis`. The arguments are those of `tilefold.reduce`."""
    return compute(reductions.SUMSQUARE, x, axis, keepdims, dtype, out, where, skipna=skipna)


@gives_array
def asum(
    x: ArrayLike,
    axis: Axis = None,
    *,
    keepdims: bool = False,
    dtype: ResultType = None,
    out: ArrayLike | None = None,
    where: ArrayLike | None = None,
    skipna: bool = False,
) -> object:
    """The sum of absolute values over `axis`. The arguments are those of `tilefold.reduce`."""
    return compute(reductions.ASUM, x, axis, keepdims, dtype, out, where, skipna=skipna)


@gives_array
def l2norm(
    x: ArrayLike,
    axis: Axis = None,
    *,
    keepdims: bool = False,
    dtype: ResultType = None,
    out: ArrayLike | None = None,
    where: ArrayLike | None = None,
    skipna: bool = False,
) -> object:
    """The square root of the sum of squares over `axis`. The arguments are those of `tilefold.reduce`."""
    return compute(reductions.L2NORM, x, axis, keepdims, dtype, out, where, skipna=skipna)


@gives_array
def max(
    x: ArrayLike,
    axis: Axis = None,
    *,
    keepdims: bool = False,
    dtype: ResultType = None,
    out: ArrayLike | None = None,
    where: ArrayLike | None = None,
    skipna: bool = False,
    initial: ArrayLike | None = None,
    fill_value: float | None = None,
) -> object:
    """The largest element over `axis`. `initial` joins every slice; see `tilefold.reduce` for the rest."""
    return compute(
        reductions.MAX, x, axis, keepdims, dtype, out, where, skipna=skipna, initial=initial, fill_value=fill_value
    )


@gives_array
def min(
    x: ArrayLike,
    axis: Axis = None,
    *,
    keepdims: bool = False,
    dtype: ResultType = None,
    out: ArrayLike | None = None,
    where: ArrayLike | None = None,
    skipna: bool = False,
    initial: ArrayLike | None = None,
    fill_value: float | None = None,
) -> object:
    """The smallest element over `axis`. `initial` joins every slice; see `tilefold.reduce` for the rest."""
    return compute(
        reductions.MIN, x, axis, keepdims, dtype, out, where, skipna=skipna, initial=initial, fill_value=fill_value
    )


@gives_array
def absmax(
    x: ArrayLike,
    axis: Axis = None,
    *,
    keepdims: bool = False,
    dtype: ResultType = None,
    out: ArrayLike | None = None,
    where: ArrayLike | None = None,
    skipna: bool = False,
    fill_value: float | None = None,
) -> object:
    """The largest absolute value over `axis`, or 0. An integer type becomes the unsigned one of its width."""
    return compute(reductions.ABSMAX, x, axis, keepdims, dtype, out, where, skipna=skipna, fill_value=fill_value)


@gives_array
def average(
    x: ArrayLike,
    weights: ArrayLike,
    axis: Axis = None,
    *,
    keepdims: bool = False,
    dtype: ResultType = None,
    out: ArrayLike | None = None,
    where: ArrayLike | None = None,
    skipna: bool = False,
    fill_value: float | None = None,
) -> object:
    """`sum(x * weights) / sum(weights)` over the elements used, or NaN if their weights sum to 0.

    `weights` broadcasts to `x`.
    """
    return compute(
        reductions.AVERAGE, x, axis, keepdims, dtype, out, where, weights, skipna=skipna, fill_value=fill_value
    )
