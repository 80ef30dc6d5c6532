"""What the adapters share: which arrays and values can be served, and the result types of the hosts."""

import math
import operator
import warnings
from collections.abc import Callable, Hashable, Sequence
from functools import cache, lru_cache
from typing import Any, TypeAlias

import numpy as np

from tilefold.api.reductions import absmax
from tilefold.dtypes import F32, F64, I8, I16, I32, I64, U8, U16, U32, U64, Array, DType
from tilefold.hosts.answers import Declined

Frames: TypeAlias = Sequence[Array]  # a list of arrays that stands for their stack
Axes: TypeAlias = int | tuple[int, ...] | None

# The hosts compute float16 and bool by rules of their own, which overflow early or raise errors.
_NATIVE_TYPES = F32, F64, I8, I16, I32, I64, U8, U16, U32, U64
SERVED_TYPES = frozenset({*_NATIVE_TYPES, *(dtype.newbyteorder() for dtype in _NATIVE_TYPES)})


def plain(given: object) -> Array:
    """Accept an array that has no rules of its own."""
    if type(given) is not np.ndarray:
        if type(given) is not np.memmap:
            raise Declined(f"input of class {type(given).__name__}")
        given = given.view(np.ndarray)
    if given.dtype not in SERVED_TYPES:
        raise Declined(f"elements of type {given.dtype.type.__name__}")
    if not given.ndim or not given.size:
        raise Declined("no axes or no elements")
    return given


def plain_or_frames(given: object) -> Array | Frames:
    """Also accept a list of such arrays, which the engine reads with no stacking."""
    if type(given) not in (list, tuple) or not given or not isinstance(given[0], np.ndarray):  # type: ignore[index]
        return plain(given)
    frames = [plain(frame) for frame in given]  # type: ignore[attr-defined]
    if any((frame.shape, frame.dtype) != (frames[0].shape, frames[0].dtype) for frame in frames):
        raise Declined("a list of unlike arrays")
    return frames


def dtype_of(x: Array | Frames) -> DType:
    return (x if isinstance(x, np.ndarray) else x[0]).dtype


def as_axes(axis: object, allows_several: bool = True) -> Axes:
    """Accept the forms of `axis` that mean the same to every host."""
    if axis is None:
        return None
    if type(axis) is tuple and axis and allows_several:
        return tuple(as_whole(one, "axis") for one in axis)
    return as_whole(axis, "axis")


def as_whole(number: object, name: str) -> int:
    if type(number) is not int and not isinstance(number, np.integer):
        raise Declined(f"{name}= of class {type(number).__name__}")
    return operator.index(number)


def as_real(number: object, name: str) -> float:
    if type(number) not in (int, float, np.float64) and not isinstance(number, np.integer):
        raise Declined(f"{name}= of class {type(number).__name__}")
    return float(number)  # type: ignore[arg-type]


def as_flag(flag: object, name: str) -> bool:
    if type(flag) not in (bool, np.bool_):
        raise Declined(f"{name}= of class {type(flag).__name__}")
    return bool(flag)


def slice_length(shape: Sequence[int], axis: Axes) -> int:
    if axis is None:
        return math.prod(shape)
    return math.prod(shape[one] for one in (axis if isinstance(axis, tuple) else (axis,)))


def largest_of(dtype: DType) -> float:
    return float(np.finfo(dtype).max) if dtype.kind == "f" else float(np.iinfo(dtype).max)


def largest_magnitude(x: Any) -> float:
    """Give NaN if there is one."""
    return float(absmax(x))


def largest_magnitude_of_valid(x: Any, where: Array | None = None) -> float:
    return float(np.ma.getdata(absmax(x, skipna=True, where=where)))


def check_within(x: Any, limit: float, where: Array | None = None) -> None:
    """Decline infinities, and values with which a host would overflow. It has its own results and warnings for them."""
    largest = largest_magnitude_of_valid(x, where)
    if largest > limit:
        raise Declined("infinite values" if largest == math.inf else "values near the limit of their type")


def check_differences_fit(x: Array | Frames) -> None:
    """Decline values of which a host, working in their type, could not take the difference."""
    dtype = dtype_of(x)
    if dtype.kind != "u":
        check_within(x, largest_of(dtype) / 2)


def check_result(result: Any, x: Array | Frames, limit: float) -> bool:
    """Do as `check_within`, but spare the pass over `x` if the result is ordinary. Tell whether the result has NaN."""
    if dtype_of(x).kind != "f":
        return bool(np.isnan(result).any())
    largest = largest_magnitude(result)
    if not largest <= limit:
        check_within(result, limit)
        check_within(x, limit)
    return math.isnan(largest)


def limit_for_squares(dtype: DType, length: int) -> float:
    """Give the magnitude under which `length` squared distances can be added."""
    return math.sqrt(largest_of(dtype) / length) / 2


def check_deviations(deviations: Any, x: Array | Frames, length: int) -> bool:
    """Do as `check_result`, for standard deviations. Equal values can overflow a host's mean, and leave ours at 0."""
    dtype = dtype_of(x)
    limit = limit_for_squares(dtype, length)
    if dtype.kind == "f" and not np.all(deviations):
        check_within(x, limit)
    return check_result(deviations, x, limit)


@lru_cache(1024, typed=True)
def type_from(host: Callable[..., Any], dtype: DType, /, *arguments: Hashable, **keywords: Hashable) -> DType:
    """Ask a host for the type of its result, on a small array, since its rules change between versions."""
    result = host(np.arange(6).astype(dtype).reshape(2, 3), *arguments, **keywords)
    return np.asarray(result[0] if isinstance(result, tuple) else result).dtype


@cache
def first_slice_sets_the_type() -> bool:
    """Tell whether NumPy's `nanquantile` keeps the input's type if its first slice has only NaN."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return bool(np.nanquantile(np.array([[np.nan], [1]], F32), [0.5], axis=1).dtype == F32)


def in_c_order(result: Any) -> Any:
    return np.ascontiguousarray(result) if np.ndim(result) else result
