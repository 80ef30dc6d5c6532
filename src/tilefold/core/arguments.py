"""Check and normalise what callers pass in."""

import math
import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING, TypeAlias, cast

import numpy as np
from numpy.exceptions import AxisError

from tilefold.core.arrays import is_masked
from tilefold.core.foreign import numpy_type
from tilefold.dtypes import NAMES, DType, is_float8, named, supported

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

Axis: TypeAlias = int | Sequence[int] | None


class _NegativeZero(float):
    """A -0.0 that is not equal to +0.0, so that it does not find the plans that were kept for that."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _NegativeZero)

    def __hash__(self) -> int:
        return 1


def _is_symbolic(number: object) -> bool:
    """Tell whether PyTorch traces this number. A check now would fix its value, so that waits for the operator."""
    return type(number).__module__ == "torch" and type(number).__name__ in ("SymInt", "SymFloat")


def as_count(number: object, name: str) -> int:
    """Check an integer that may vary in a compiled graph."""
    return cast(int, number) if type(number) is int or _is_symbolic(number) else as_index(number, name)


def as_index(axis: object, name: str = "axis") -> int:
    if type(axis) is not int and (isinstance(axis, (bool, np.bool_)) or not hasattr(axis, "__index__")):
        raise TypeError(f"{name} must be an integer, not {axis!r}")
    return operator.index(axis)


def as_least_count(min_count: object) -> int:
    if (least := as_index(min_count, "min_count")) < 0:
        raise ValueError(f"min_count is {least}; it must be 0 or more")
    return least


def as_number(number: object, name: str) -> int | float:
    """Check a real number, and give it as one of Python's."""
    if _is_symbolic(number):
        return cast(float, number)
    if not isinstance(number, (int, float)):  # torch.compile cannot look for an attribute of a traced number
        number = getattr(number, "magnitude", number)  # of a pint Quantity
    is_numpy_scalar = isinstance(number, (np.generic, np.ndarray)) and not number.ndim
    value = np.asarray(number).item() if is_numpy_scalar else number
    if not isinstance(value, int | float) or is_masked(number):
        found = "a masked array" if is_masked(number) else repr(number)
        raise TypeError(f"{name} must be a real number, not {found}")
    is_negative_zero = value == 0 and math.copysign(1, value) < 0
    return _NegativeZero(value) if is_negative_zero else value


def hashable_axis(axis: object) -> int | tuple[int, ...] | None:
    if axis is None or type(axis) is int:
        return axis
    if isinstance(axis, tuple | list | range) or (isinstance(axis, np.ndarray) and axis.ndim == 1):
        return tuple(map(as_index, axis))
    return as_index(axis)


def reduced_axes(axis: int | tuple[int, ...] | None, ndim: int) -> tuple[int, ...]:
    """Check `axis`, and give its axes in ascending order, none of them negative."""
    if axis is None:
        return tuple(range(ndim))
    given = axis if isinstance(axis, tuple) else (axis,)
    for one in given:
        if not -ndim <= one < ndim:
            allowed = f"from {-ndim} to {ndim - 1}" if ndim else "None or ()"
            raise AxisError(one, ndim, f"expected {allowed}")
    axes = sorted(one % ndim for one in given)
    if len(set(axes)) < len(axes):
        raise ValueError(f"axis {axis} repeats an axis; each may appear once")
    return tuple(axes)


def as_result_type(dtype: object) -> DType | None:
    """Check `dtype=`, which may be NumPy's or PyTorch's."""
    if dtype is None:
        return None
    if type(dtype).__module__ == "torch":
        wanted = numpy_type(dtype, "dtype=")
    elif isinstance(dtype, str) and dtype in NAMES:  # NumPy knows some names only once their types are loaded.
        wanted = named(dtype)
    else:
        wanted = supported(np.dtype(cast("DTypeLike", dtype)), "dtype=")
    if is_float8(wanted):
        raise TypeError(f"dtype= cannot be {wanted}, which is only a type of inputs; convert the result yourself")
    return wanted
