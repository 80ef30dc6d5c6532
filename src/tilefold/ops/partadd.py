"""`partadd`: add two matrices where both have an element, and copy the larger elsewhere."""

from functools import lru_cache
from typing import Any

import numpy as np

from tilefold.cpu.partadd import plan_partadd
from tilefold.cpu.runtime.pool import Job
from tilefold.dtypes import Array, DType, supported
from tilefold.ops import arguments

_Described = tuple[tuple[int, ...], tuple[int, ...], DType]


@lru_cache(arguments.PLANS_KEPT)
def _planned(large: _Described, small: _Described, out: _Described) -> Job:
    return plan_partadd(*(arguments.layout_of(*operand) for operand in (large, small, out)))


def common_type(a: DType, b: DType) -> DType:
    if supported(a, "a") != supported(b, "b"):
        raise TypeError(f"a has type {a} and b has type {b}; they must be the same")
    return supported(a)


def larger_first(a: Any, b: Any) -> tuple[Any, Any]:
    """Of arrays or tensors."""
    if a.ndim < 2 or a.shape[:-2] != b.shape[:-2] or a.ndim != b.ndim:
        raise ValueError(
            f"shapes {tuple(a.shape)} and {tuple(b.shape)} must be 2-d, apart from equal leading batch dimensions"
        )
    for large, small in ((a, b), (b, a)):
        if large.shape[-2] >= small.shape[-2] and large.shape[-1] >= small.shape[-1]:
            return large, small
    raise ValueError(
        f"neither of shapes {tuple(a.shape)} and {tuple(b.shape)} covers the other; one must, in both rows and columns"
    )


def _is_corner_of(out: Array, x: Array) -> bool:
    """Whether each element of `x` is the one that `out` has at that position, so that it is read just before."""
    return x.strides == out.strides and arguments.address_of(x) == arguments.address_of(out)


def partadd(a: object, b: object, out: Array | None = None) -> Array:
    first, second = arguments.as_array(a, "a"), arguments.as_array(b, "b")
    dtype = common_type(first.dtype, second.dtype)
    large, small = larger_first(first, second)
    if out is None:
        out = np.empty_like(large, dtype, order="K" if 0 not in large.strides else "C")
    else:
        arguments.strides_of(out)
        arguments.check_out(out, large.shape, dtype)
        if any(arguments.overlaps(x, out) and not _is_corner_of(out, x) for x in (large, small)):
            out[...] = partadd(large, small)
            return out
    if out.size:
        _planned(*((x.shape, x.strides, x.dtype) for x in (large, small, out))).run(large, small, out)
    return out
