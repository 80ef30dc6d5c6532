"""Check and normalise what callers pass in."""

import operator
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.exceptions import AxisError

from tilefold.cpu.layout import Layout
from tilefold.cpu.masks import Mask
from tilefold.dtypes import Array, DType, bfloat16, supported
from tilefold.ops.foreign import as_numpy, is_tensor, numpy_type

Axis: TypeAlias = int | Sequence[int] | None
Described: TypeAlias = tuple[tuple[int, ...], tuple[int, ...], DType, tuple[int, ...]]  # the arguments of layout_of

PLANS_KEPT = 512
_MOST_FRAMES_KEPT = 64  # a plan has tables of its frames; this bounds the kept plans to a few MiB
_MAX_DIMENSIONS = 64


def is_masked(x: object) -> bool:
    # Other libraries' masked arrays, such as astropy's, also subclass ndarray and add a `mask`.
    return isinstance(x, np.ndarray) and hasattr(x, "mask")


def foreign_parts(x: object, depth: int = 0) -> Iterator[Any]:
    """`x`, or what it holds if it is a nested sequence, apart from numbers and plain arrays."""
    if not isinstance(x, Sequence) or isinstance(x, str | bytes | bytearray | memoryview | range):
        if type(x) is not np.ndarray and hasattr(x, "__array__"):
            yield x
    elif depth <= _MAX_DIMENSIONS and not all(map(_is_plain, set(map(type, x)))):
        for item in x:
            yield from foreign_parts(item, depth + 1)


def _is_plain(kind: type) -> bool:
    return kind is np.ndarray or issubclass(kind, int | float | np.generic)


def holds_masked(x: object) -> bool:
    """NumPy drops the masks of what it stacks, so look through nested sequences first."""
    return any(not is_tensor(part) and is_masked(as_numpy(part)) for part in foreign_parts(x))


def as_array(x: object, name: str = "x") -> Array:
    """An ndarray over the same memory. A list is stacked, and a scalar converted."""
    if type(x) is np.ndarray:
        return x
    array_like = x if isinstance(x, Sequence) else as_numpy(x, name)
    if holds_masked(array_like):
        raise TypeError(f"{name} is or holds a masked array or NA, which would be lost; use filled() or fillna()")
    return np.asarray(as_numpy(array_like, name))


def layout_of(shape: tuple[int, ...], strides: tuple[int, ...], dtype: DType, frames: tuple[int, ...] = ()) -> Layout:
    return Layout(shape, strides, supported(dtype), not dtype.isnative, frames)


def has_many_frames(x: Described, masks: Sequence[Mask]) -> bool:
    """Whether a plan for this input is too large to keep."""
    return max([len(x[3]), *(len(mask.layout.frames) for mask in masks)]) > _MOST_FRAMES_KEPT


def as_index(axis: Any, name: str = "axis") -> int:
    if isinstance(axis, bool | np.bool_) or not hasattr(axis, "__index__"):
        raise TypeError(f"{name} must be an integer, not {axis!r}")
    return operator.index(axis)


def as_number(number: Any, name: str) -> int | float:
    number = getattr(number, "magnitude", number)  # of a pint Quantity
    if isinstance(number, int | float):
        return number
    value = np.asarray(number).item() if isinstance(number, np.generic | np.ndarray) and number.ndim == 0 else number
    if not isinstance(value, int | float) or is_masked(number):
        raise TypeError(f"{name} must be a real number, not {'a masked array' if is_masked(number) else repr(number)}")
    return value


def hashable_axis(axis: Any) -> int | tuple[int, ...] | None:
    if axis is None or type(axis) is int:
        return axis
    if isinstance(axis, tuple | list | range) or (isinstance(axis, np.ndarray) and axis.ndim == 1):
        return tuple(map(as_index, axis))
    return as_index(axis)


def reduced_axes(axis: int | tuple[int, ...] | None, ndim: int) -> tuple[int, ...]:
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


def as_result_type(dtype: Any) -> DType | None:
    if type(dtype).__module__ == "torch":
        return numpy_type(dtype, "dtype=")
    if isinstance(dtype, str) and dtype == "bfloat16":  # NumPy knows the name only once the type is loaded
        return bfloat16()
    return None if dtype is None else supported(np.dtype(dtype), "dtype=")


def strides_of(out: object, name: str = "out") -> tuple[int, ...] | None:
    if out is None:
        return None
    if not isinstance(out, np.ndarray) or is_masked(out):
        raise TypeError(
            f"{name} must be a plain NumPy array, not {'a masked one' if is_masked(out) else type(out).__name__}"
        )
    return out.strides


def check_out(out: Array, shape: tuple[int, ...], dtype: DType, name: str = "out") -> None:
    if out.dtype != dtype:
        raise TypeError(f"{name} has type {out.dtype}, but the result has type {dtype}")
    if out.shape != shape:
        raise ValueError(f"{name} has shape {out.shape}, but the result has shape {shape}")
    if not out.flags.writeable:
        raise ValueError(f"{name} is read-only; it must be writeable")
    if overlaps_itself(out):
        raise ValueError(
            f"{name} is broadcast or overlaps itself (strides {out.strides}); each result needs its own element"
        )


def address_of(array: Array) -> int:
    return int(array.ctypes.data)


def overlaps_itself(x: Array) -> bool:
    if x.flags.forc:
        return False
    axes = sorted((abs(stride), size) for stride, size in zip(x.strides, x.shape, strict=True) if size > 1)
    reach = x.itemsize
    for stride, size in axes:
        if stride < x.itemsize:
            return True
        if stride < reach:  # the axes interleave, which only `as_strided` and its like can arrange
            offsets = sum(np.ix_(*(stride * np.arange(size) for stride, size in axes)))
            return bool((np.diff(np.sort(offsets, axis=None)) < x.itemsize).any())
        reach += stride * (size - 1)
    return False


def overlaps(a: Array, b: Array) -> bool:
    """False only if the two surely share no byte. Interleaved views, like a record's fields, do not."""
    return bool(np.may_share_memory(a, b, max_work=10_000))  # type: ignore[arg-type]
