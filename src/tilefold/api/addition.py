"""`partadd`."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tilefold.api.dispatch import holds_tensor, tensor_calls
from tilefold.ops import labels
from tilefold.ops import partadd as on_arrays


def partadd(a: ArrayLike, b: ArrayLike, *, out: Any = None) -> Any:
    """Add two matrices of one type, aligned at their top left corners. One must cover the other.

    The result has the larger's shape, and is a bit-exact copy of it where the smaller has no element.
    Leading batch dimensions must be equal.
    """
    if holds_tensor(a) or holds_tensor(b):
        return tensor_calls().partadd(a, b, out)
    if type(a) is not np.ndarray or type(b) is not np.ndarray:
        labels.check_labels(corners=True, a=a, b=b)
        labels.check_units(a=a, b=b)
    return on_arrays.partadd(a, b, out)
