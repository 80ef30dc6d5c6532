"""Where the extremes lie, and the elements of given ranks."""

from __future__ import annotations

from numpy.typing import ArrayLike

from tilefold.api.dispatch import compute
from tilefold.api.overloads import AnyArray, gives_array, gives_selected
from tilefold.api.shared_docs import documented
from tilefold.core.arguments import as_index
from tilefold.stats import positions
from tilefold.stats.positions import Selected


@gives_array
@documented
def argmax(
    x: ArrayLike,
    axis: int | None = None,
    *,
    keepdims: bool = False,
    out: ArrayLike | None = None,
    where: ArrayLike | None = None,
    skipna: bool = False,
) -> AnyArray:
    """Find the index of the largest element.

    Parameters
    ----------
    {x, one_axis, keepdims, out, where, skipna_of_positions}

    Returns
    -------
    {position}

    Examples
    --------
    >>> import numpy as np, tilefold
    >>> x = [[1, np.nan, 7, 7], [np.nan, np.nan, np.nan, np.nan]]
    >>> tilefold.argmax(x, axis=1, skipna=True)
    array([ 2, -1])
    """
    return compute(
        positions.ARGMAX, x, None if axis is None else as_index(axis), keepdims, None, out, where, skipna=skipna
    )


@gives_array
@documented
def argmin(
    x: ArrayLike,
    axis: int | None = None,
    *,
    keepdims: bool = False,
    out: ArrayLike | None = None,
    where: ArrayLike | None = None,
    skipna: bool = False,
) -> AnyArray:
    """Find the index of the smallest element.

    Parameters
    ----------
    {x, one_axis, keepdims, out, where, skipna_of_positions}

    Returns
    -------
    {position}

    Examples
    --------
    >>> import tilefold
    >>> tilefold.argmin([[4.0, 1.0, 7.0], [0.0, 3.0, 0.0]], axis=1)
    array([1, 0])
    """
    return compute(
        positions.ARGMIN, x, None if axis is None else as_index(axis), keepdims, None, out, where, skipna=skipna
    )


@gives_selected
@documented
def kthvalue(
    x: ArrayLike,
    k: int,
    dim: int = -1,
    keepdim: bool = False,
    *,
    where: ArrayLike | None = None,
    fill_value: float | None = None,
) -> Selected[AnyArray]:
    """Find the `k`-th smallest element along one axis, and its index.

    It is the element that a stable sort puts in place `k`. NaN sorts last.

    Parameters
    ----------
    {x}
    k : int
        The place, from 1 for the smallest up to the length of `dim`. Any other is
        a ValueError.
    {dim, keepdim, where, fill_value}

    Returns
    -------
    {selected}

    Examples
    --------
    >>> import tilefold
    >>> tilefold.kthvalue([[4.0, 1.0, 7.0], [9.0, 3.0, 5.0]], 2)
    Selected(values=array([4., 5.]), indices=array([0, 2]))
    """
    found: Selected[AnyArray] = compute(
        positions.KTHVALUE, x, dim, keepdim, None, None, where, k=k, fill_value=fill_value
    )
    return found


@gives_selected
@documented
def topk(
    x: ArrayLike,
    k: int,
    dim: int = -1,
    *,
    largest: bool = True,
    where: ArrayLike | None = None,
    fill_value: float | None = None,
) -> Selected[AnyArray]:
    """Find the `k` largest or smallest elements along one axis, and their indices.

    They come sorted, best first, so `dim` has length `k` in the result. NaN counts
    as largest, and of equal values the lowest index comes first.

    Parameters
    ----------
    {x}
    k : int
        How many elements to find. More than the length of `dim` is a ValueError.
    {dim}
    largest : bool, default True
        Whether to find the largest elements. Otherwise it finds the smallest.
    {where, fill_value}

    Returns
    -------
    {selected}

    Notes
    -----
    Each thread works in about 50 bytes for each of the `k` places. When `k` is much
    of the slice, this is no faster than sorting.

    Examples
    --------
    >>> import tilefold
    >>> tilefold.topk([4.0, 9.0, 1.0, 7.0], 2)
    Selected(values=array([9., 7.]), indices=array([1, 3]))
    >>> tilefold.topk([4.0, 9.0, 1.0, 7.0], 2, largest=False).values
    array([1., 4.])
    """
    found: Selected[AnyArray] = compute(
        positions.TOPK, x, dim, False, None, None, where, k=k, largest=largest, fill_value=fill_value
    )
    return found
