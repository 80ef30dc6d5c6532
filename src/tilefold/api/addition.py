"""`partadd`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, overload

import numpy as np
from numpy.typing import ArrayLike

from tilefold.api.overloads import AnyArray
from tilefold.backends import holds_tensor, load_tensor_backend
from tilefold.backends.uncompiled import call_uncompiled
from tilefold.core import labels
from tilefold.dtypes import Array
from tilefold.interrupts import load

if TYPE_CHECKING:
    from torch import Tensor


@overload
def partadd(a: Array, b: Array, *, out: Array | None = None) -> Array: ...
@overload
def partadd(a: Tensor, b: Tensor, *, out: Tensor | None = None) -> Tensor: ...
@overload
def partadd(a: ArrayLike, b: ArrayLike, *, out: Array | None = None) -> Array: ...
def partadd(a: ArrayLike, b: ArrayLike, *, out: AnyArray | None = None) -> AnyArray:
    """Add two matrices of different sizes, aligned at their top left corners.

    Parameters
    ----------
    a : array_like
        A matrix, or a batch of them in the last two axes. A tensor gives a tensor,
        but a Dask array is computed at once.
    b : array_like
        Another, of the same type and with the same batch axes. One of the two must
        cover the other in both rows and columns, so (4, 8) with (8, 4) is a ValueError.
    out : array, optional
        Receives the result, and is returned. `out=a` adds in place.

    Returns
    -------
    array
        It has the larger's shape. Where both have an element it is their sum.
        Elsewhere it is a bit-exact copy, -0 and NaN payloads included.

    Notes
    -----
    Integers wrap, bools are or-ed, and float16 and bfloat16 round once, to even.

    Examples
    --------
    >>> import tilefold
    >>> tilefold.partadd([[1, 2], [3, 4]], [[10]])
    array([[11,  2],
           [ 3,  4]])
    """
    if holds_tensor(a) or holds_tensor(b):
        load_tensor_backend()
        from tilefold.backends.tensors import calls as on_tensors

        return on_tensors.partadd(a, b, out)
    return call_uncompiled(_of_arrays, a, b, out)


def _of_arrays(a: ArrayLike, b: ArrayLike, out: Any) -> Array:
    if type(a) is not np.ndarray or type(b) is not np.ndarray:
        labels.check_labels(corners=True, a=a, b=b)
        labels.check_units(a=a, b=b)
    load("tilefold.backends.array.partadd")
    from tilefold.backends.array import partadd as on_arrays

    return on_arrays.partadd(a, b, out)
