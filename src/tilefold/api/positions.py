"""Where the extremes lie, and the elements of given ranks."""

from numpy.typing import ArrayLike

from tilefold.api.dispatch import compute
from tilefold.api.overloads import gives_array, gives_selected
from tilefold.core.arguments import as_index
from tilefold.stats import positions


@gives_array
def argmax(
    x: ArrayLike,
    axis: int | None = None,
    *,
    keepdims: bool = False,
    out: ArrayLike | None = None,
    where: ArrayLike | None = None,
    skipna: bool = False,
) -> object:
    """The index of the first largest element along `axis`, or in the flattened array; -1 if nothing is left.

    The first NaN wins, unless `skipna` is true.
    """
    return compute(
        positions.ARGMAX, x, None if axis is None else as_index(axis), keepdims, None, out, where, skipna=skipna
    )


@gives_array
def argmin(
    x: ArrayLike,
    axis: int | None = None,
    *,
    keepdims: bool = False,
    out: ArrayLike | None = None,
    where: ArrayLike | None = None,
    skipna: bool = False,
) -> object:
    """The index of the first smallest element along `axis`, or in the flattened array; -1 if nothing is left.

    The first NaN wins, unless `skipna` is true.
    """
    return compute(
        positions.ARGMIN, x, None if axis is None else as_index(axis), keepdims, None, out, where, skipna=skipna
    )


@gives_selected
def kthvalue(
    x: ArrayLike,
    k: int,
    dim: int = -1,
    keepdim: bool = False,
    *,
    where: ArrayLike | None = None,
    fill_value: float | None = None,
) -> object:
    """The element that a stable sort along `dim` puts in place `k`, counted from 1, and its index. NaN sorts last."""
    return compute(positions.KTHVALUE, x, dim, keepdim, None, None, where, k=k, fill_value=fill_value)


@gives_selected
def topk(
    x: ArrayLike,
    k: int,
    dim: int = -1,
    *,
    largest: bool = True,
    where: ArrayLike | None = None,
    fill_value: float | None = None,
) -> object:
    """The `k` largest or smallest elements along `dim`, best first, and their indices.

    NaN counts as largest, and of equal values the lowest index comes first.
    """
    return compute(positions.TOPK, x, dim, False, None, None, where, k=k, largest=largest, fill_value=fill_value)
