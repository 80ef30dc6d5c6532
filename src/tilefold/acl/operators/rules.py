"""PyTorch's rules for dimensions and types, which several operators share."""

from collections.abc import Sequence

import numpy as np

from tilefold.acl.declaration import TensorSpec
from tilefold.core.call import reduced_shape
from tilefold.dtypes import BOOL, F16, F32, I64, U16, U32, U64, Array, DType, is_bfloat16, is_float


def axes_of(shape: tuple[int, ...], dims: Sequence[int]) -> tuple[int, ...]:
    """Check `dims`, and count them from 0. A tensor of no dimensions takes 0 and -1, which name no axis."""
    rank = max(len(shape), 1)
    for dim in dims:
        if not -rank <= dim < rank:
            raise ValueError(f"dim is {dim}; for self of shape {shape} it must be from {-rank} to {rank - 1}")
    axes = tuple(dim % rank for dim in dims)
    if len(set(axes)) < len(axes):
        raise ValueError(f"dims is {list(dims)}, which names a dimension twice")
    return axes if shape else ()


def check_not_empty(shape: tuple[int, ...], dim: int, result: str) -> None:
    if shape and shape[dim] == 0:
        raise ValueError(f"dim {dim} of self's shape {shape} has length 0; {result} needs at least one element")


def check_reduced_shape(name: str, out: TensorSpec, source: TensorSpec, axes: Sequence[int], keep: bool) -> None:
    wanted = reduced_shape(source.shape, axes, keep)
    if out.shape != wanted:
        raise ValueError(
            f"{name} has shape {out.shape}; self of shape {source.shape}, reduced along {list(axes)}"
            f" {'with' if keep else 'without'} keeping dimensions, needs {wanted}"
        )


def check_type(name: str, tensor: TensorSpec, wanted: DType) -> None:
    if tensor.dtype != wanted:
        raise ValueError(f"{name} has type {tensor.dtype}; it must be {wanted}")


def check_arithmetic_types(**tensors: TensorSpec) -> None:
    for name, tensor in tensors.items():
        if tensor.dtype in (U16, U32, U64):
            raise ValueError(f"{name} has type {tensor.dtype}, which only aclnnCast and aclnnInplaceCopy support")


def is_half(dtype: DType) -> bool:
    return dtype == F16 or is_bfloat16(dtype)


def category(dtype: DType) -> int:
    """Ranks bool below the integers, and those below the floats."""
    if dtype == BOOL:
        return 0
    return 2 if is_float(dtype) else 1


def promoted_type(first: TensorSpec, second: TensorSpec) -> DType:
    """Return the type in which PyTorch combines two tensors."""
    if category(first.dtype) != category(second.dtype):
        return max(first.dtype, second.dtype, key=category)
    if bool(first.shape) != bool(second.shape):  # a tensor of no dimensions yields to one of its own category
        return first.dtype if first.shape else second.dtype
    if first.dtype != second.dtype and is_half(first.dtype) and is_half(second.dtype):
        return F32
    return np.promote_types(first.dtype, second.dtype)


def converted(x: Array, dtype: DType) -> Array:
    """Convert as PyTorch does: floats reach integers through int64, and all reach 16-bit floats through float32."""
    if x.dtype == dtype:
        return x
    if is_half(dtype) or is_half(x.dtype):
        x = x.astype(F32, copy=False)
    if is_float(x.dtype) and dtype.kind in "iu" and dtype != U64:
        x = x.astype(I64)
    return x.astype(dtype, copy=False)
