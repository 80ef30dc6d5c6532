"""`partadd`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, overload

import numpy as np
from numpy.typing import ArrayLike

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
def partadd(a: ArrayLike, b: ArrayLike, *, out: Any = None) -> Array | Tensor:
    """Add two matrices of one type, aligned at their top left corners. One must cover the other.

    The result has the larger's shape, and is a bit-exact copy of it where the smaller has no element.
    Leading batch dimensions must be equal.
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
