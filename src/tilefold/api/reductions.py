"""`reduce`, its eight named forms, `absmax`, `average` and `count`."""

from __future__ import annotations

from numpy.typing import ArrayLike

from tilefold.api.dispatch import compute
from tilefold.api.overloads import AnyArray, ResultType, gives_array
from tilefold.api.shared_docs import documented
from tilefold.core.arguments import Axis
from tilefold.modes import ReduceMode
from tilefold.stats import by_mode, reductions


@gives_array
@documented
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
) -> AnyArray:
    """Compute one of eight reductions, chosen by its name or number.

    Each mode is also a function of its own, such as `tilefold.l2norm`.

    Parameters
    ----------
    {x}
    mode : ReduceMode, int or str
        "mean", "max", "min", "prod", "sum", "sumsquare", "asum" or "l2norm", in any
        letter case, or its place in this list from 0.
    {axis, keepdims, dtype, out, where, skipna}

    Returns
    -------
    array
        What the function of that name gives.

    Notes
    -----
    Over several axes each element is squared once, and the root or the division is
    taken once. `axis=()` reduces nothing but still applies the mode, so "sumsquare"
    then squares each element.

    Examples
    --------
    >>> import tilefold
    >>> tilefold.reduce([[3.0, 4.0], [6.0, 8.0]], "l2norm", axis=1)
    array([ 5., 10.])
    >>> tilefold.reduce([[1, 2], [3, 4]], tilefold.ReduceMode.SUMSQUARE)
    np.int64(30)
    """
    return compute(by_mode(mode), x, axis, keepdims, dtype, out, where, skipna=skipna)


@gives_array
@documented
def count(x: ArrayLike, axis: Axis = None, *, keepdims: bool = False, where: ArrayLike | None = None) -> AnyArray:
    """Count the elements that are neither NaN nor masked.

    Parameters
    ----------
    {x, axis, keepdims, where}

    Returns
    -------
    array
        The int64 counts, which are never masked.

    Examples
    --------
    >>> import numpy as np, tilefold
    >>> tilefold.count([[1.0, np.nan, 3.0], [4.0, 5.0, 6.0]], axis=1)
    array([2, 3])
    """
    return compute(reductions.COUNT, x, axis, keepdims, None, None, where)


@gives_array
@documented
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
) -> AnyArray:
    """Compute the arithmetic mean.

    Parameters
    ----------
    {x, axis, keepdims, dtype, out, where, skipna, fill_value}

    Returns
    -------
    array
        The means, or NaN where nothing is left. Floats keep their type, and integers
        give float64.

    See Also
    --------
    average : The weighted mean.

    Examples
    --------
    >>> import numpy as np, tilefold
    >>> tilefold.mean([[1.0, np.nan, 3.0], [4.0, 5.0, 6.0]], axis=1, skipna=True)
    array([2., 5.])

    A long float32 column does not drift:

    >>> tilefold.mean(np.full((400_000, 2), 287.3, np.float32), axis=0)
    array([287.3, 287.3], dtype=float32)
    """
    return compute(reductions.MEAN, x, axis, keepdims, dtype, out, where, skipna=skipna, fill_value=fill_value)


@gives_array
@documented
def prod(
    x: ArrayLike,
    axis: Axis = None,
    *,
    keepdims: bool = False,
    dtype: ResultType = None,
    out: ArrayLike | None = None,
    where: ArrayLike | None = None,
    skipna: bool = False,
) -> AnyArray:
    """Multiply the elements.

    Parameters
    ----------
    {x, axis, keepdims, dtype, out, where, skipna}

    Returns
    -------
    array
        The products, or 1 where nothing is left. Floats keep their type, and integers
        give int64 or uint64.

    {exact_integers}

    Examples
    --------
    >>> import numpy as np, tilefold
    >>> tilefold.prod([[1.0, 2.0], [3.0, 4.0]], axis=1)
    array([ 2., 12.])

    An integer `dtype` saturates:

    >>> tilefold.prod(np.full(64, 2, np.int8), dtype=np.int8)
    np.int8(127)
    """
    return compute(reductions.PROD, x, axis, keepdims, dtype, out, where, skipna=skipna)


@gives_array
@documented
def sum(
    x: ArrayLike,
    axis: Axis = None,
    *,
    keepdims: bool = False,
    dtype: ResultType = None,
    out: ArrayLike | None = None,
    where: ArrayLike | None = None,
    skipna: bool = False,
) -> AnyArray:
    """Add up the elements.

    Parameters
    ----------
    {x, axis, keepdims, dtype, out, where, skipna}

    Returns
    -------
    array
        The sums, or 0 where nothing is left. Floats keep their type, and integers
        give int64 or uint64.

    {exact_integers}

    Examples
    --------
    >>> import numpy as np, tilefold
    >>> x = np.array([[1.0, -2.0], [3.0, 4.0]])
    >>> tilefold.sum(x, axis=1)
    array([-1.,  7.])
    >>> tilefold.sum(x, axis=1, where=x > 0)
    array([1., 7.])
    """
    return compute(reductions.SUM, x, axis, keepdims, dtype, out, where, skipna=skipna)


@gives_array
@documented
def sumsquare(
    x: ArrayLike,
    axis: Axis = None,
    *,
    keepdims: bool = False,
    dtype: ResultType = None,
    out: ArrayLike | None = None,
    where: ArrayLike | None = None,
    skipna: bool = False,
) -> AnyArray:
    """Add up the squares of the elements.

    Parameters
    ----------
    {x, axis, keepdims, dtype, out, where, skipna}

    Returns
    -------
    array
        The sums of squares, or 0 where nothing is left. Floats keep their type, and
        integers give int64 or uint64.

    {exact_integers}

    Examples
    --------
    >>> import tilefold
    >>> tilefold.sumsquare([[1.0, -2.0], [3.0, 4.0]], axis=1)
    array([ 5., 25.])
    """
    return compute(reductions.SUMSQUARE, x, axis, keepdims, dtype, out, where, skipna=skipna)


@gives_array
@documented
def asum(
    x: ArrayLike,
    axis: Axis = None,
    *,
    keepdims: bool = False,
    dtype: ResultType = None,
    out: ArrayLike | None = None,
    where: ArrayLike | None = None,
    skipna: bool = False,
) -> AnyArray:
    """Add up the absolute values of the elements, which gives the L1 norm.

    Parameters
    ----------
    {x, axis, keepdims, dtype, out, where, skipna}

    Returns
    -------
    array
        The sums, or 0 where nothing is left. Floats keep their type, and integers
        give int64 or uint64.

    {exact_integers}

    Examples
    --------
    >>> import tilefold
    >>> tilefold.asum([[1.0, -2.0], [3.0, 4.0]], axis=1)
    array([3., 7.])
    """
    return compute(reductions.ASUM, x, axis, keepdims, dtype, out, where, skipna=skipna)


@gives_array
@documented
def l2norm(
    x: ArrayLike,
    axis: Axis = None,
    *,
    keepdims: bool = False,
    dtype: ResultType = None,
    out: ArrayLike | None = None,
    where: ArrayLike | None = None,
    skipna: bool = False,
) -> AnyArray:
    """Compute the Euclidean norm: the square root of the sum of squares.

    Parameters
    ----------
    {x, axis, keepdims, dtype, out, where, skipna}

    Returns
    -------
    array
        The norms, or 0 where nothing is left. Floats keep their type, and integers
        give float64.

    Examples
    --------
    >>> import tilefold
    >>> tilefold.l2norm([[3.0, 4.0], [5.0, 12.0]], axis=1)
    array([ 5., 13.])

    The squares may be too large for the type:

    >>> tilefold.l2norm([[3e200, 4e200]], axis=1)
    array([5.e+200])
    """
    return compute(reductions.L2NORM, x, axis, keepdims, dtype, out, where, skipna=skipna)


@gives_array
@documented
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
) -> AnyArray:
    """Find the largest element. +0 counts as larger than -0.

    Parameters
    ----------
    {x, axis, keepdims, dtype, out, where, skipna, initial, fill_value}

    Returns
    -------
    array
        The largest elements, in the input's type. Where nothing is left it is
        `initial`, or else `fill_value`, or else NaN.

    See Also
    --------
    argmax : Where the largest element lies.
    topk : The several largest elements.

    Examples
    --------
    >>> import numpy as np, tilefold
    >>> x = [[1.0, np.nan, 3.0], [4.0, 6.0, 5.0]]
    >>> tilefold.max(x, axis=1)
    array([nan,  6.])
    >>> tilefold.max(x, axis=1, skipna=True)
    array([3., 6.])
    """
    return compute(
        reductions.MAX, x, axis, keepdims, dtype, out, where, skipna=skipna, initial=initial, fill_value=fill_value
    )


@gives_array
@documented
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
) -> AnyArray:
    """Find the smallest element. -0 counts as smaller than +0.

    Parameters
    ----------
    {x, axis, keepdims, dtype, out, where, skipna, initial, fill_value}

    Returns
    -------
    array
        The smallest elements, in the input's type. Where nothing is left it is
        `initial`, or else `fill_value`, or else NaN.

    See Also
    --------
    argmin : Where the smallest element lies.

    Examples
    --------
    >>> import tilefold
    >>> tilefold.min([[2.0, 1.0], [4.0, 6.0]], axis=1)
    array([1., 4.])
    >>> tilefold.min([[2.0, 1.0], [4.0, 6.0]], axis=1, initial=3)
    array([1., 3.])
    """
    return compute(
        reductions.MIN, x, axis, keepdims, dtype, out, where, skipna=skipna, initial=initial, fill_value=fill_value
    )


@gives_array
@documented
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
) -> AnyArray:
    """Find the largest absolute value.

    Parameters
    ----------
    {x, axis, keepdims, dtype, out, where, skipna, fill_value}

    Returns
    -------
    array
        The largest magnitudes, or 0 where nothing is left. A signed integer type
        becomes the unsigned one of its width, and any other type stays.

    Examples
    --------
    >>> import numpy as np, tilefold
    >>> tilefold.absmax([[1.0, -2.0], [-3.0, 4.0]], axis=1)
    array([2., 4.])
    >>> tilefold.absmax(np.int8([5, -128]))
    np.uint8(128)
    """
    return compute(reductions.ABSMAX, x, axis, keepdims, dtype, out, where, skipna=skipna, fill_value=fill_value)


@gives_array
@documented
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
) -> AnyArray:
    """Compute the weighted mean, `sum(x * weights) / sum(weights)`, in float64.

    Parameters
    ----------
    {x}
    weights : array_like
        Weights with the shape of the reduced axes lie along those, in the order of
        `axis`, as in NumPy. Those of the input's shape, or of any other, broadcast
        to `x`. A weight that is 0 or masked hides its element, even an infinity
        or a NaN.
    {axis, keepdims, dtype, out, where, skipna, fill_value}

    Returns
    -------
    array
        The weighted means, or NaN where the weights of the elements used sum to 0.
        Floats keep their type, and integers give float64.

    Examples
    --------
    >>> import tilefold
    >>> tilefold.average([[1.0, 5.0], [2.0, 10.0]], [3.0, 1.0], axis=1)
    array([2., 4.])
    """
    return compute(
        reductions.AVERAGE, x, axis, keepdims, dtype, out, where, weights, skipna=skipna, fill_value=fill_value
    )
