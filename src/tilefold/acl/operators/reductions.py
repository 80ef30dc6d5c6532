"""aclnnReduceSum, aclnnMean and aclnnArgMax, which follow `torch.sum`, `torch.mean` and `torch.argmax`."""

import numpy as np

from tilefold.acl.declaration import Kind, Operator, TensorSpec
from tilefold.acl.operators import rules
from tilefold.backends.array import run
from tilefold.core.call import request_for
from tilefold.dtypes import BOOL, I32, I64, Array, DType, integer_range, is_float
from tilefold.stats import positions, reductions

_FOLD_PARAMETERS = {
    "self": Kind.INPUT,
    "dims": Kind.INT_ARRAY,
    "keepDims": Kind.BOOL,
    "dtype": Kind.DATA_TYPE,
    "out": Kind.OUTPUT,
}


def _folded_axes(shape: tuple[int, ...], dims: tuple[int, ...]) -> tuple[int, ...]:
    """An empty `dims` means every dimension."""
    return rules.axes_of(shape, dims or range(len(shape)))


def _check_sum(self: TensorSpec, dims: tuple[int, ...], keepDims: bool, dtype: DType, out: TensorSpec) -> None:
    rules.check_type("out", out, dtype)
    rules.check_arithmetic_types(self=self, out=out)
    rules.check_reduced_shape("out", out, self, _folded_axes(self.shape, dims), keepDims)


def _check_mean(self: TensorSpec, dims: tuple[int, ...], keepDims: bool, dtype: DType, out: TensorSpec) -> None:
    if not is_float(dtype):
        raise ValueError(f"dtype is {dtype}; a mean needs a floating type")
    _check_sum(self, dims, keepDims, dtype, out)


def _sum(self: Array, dims: tuple[int, ...], keepDims: bool, dtype: DType, out: Array) -> Array:
    terms = rules.converted(self, dtype)
    axes = _folded_axes(self.shape, dims)
    request = request_for(reductions.SUM, axes, keepDims)
    if is_float(dtype):
        return run(request, terms, outs=[out])[0]
    try:
        return run(request, terms)[0].astype(dtype)
    except OverflowError:  # the engine refuses a sum past int64, which PyTorch wraps
        return np.asarray(terms.sum(axes, dtype, keepdims=keepDims))


def _mean(self: Array, dims: tuple[int, ...], keepDims: bool, dtype: DType, out: Array) -> Array:
    # PyTorch rounds a 16-bit mean once, at the end, and leaves the terms as they are.
    terms = self if rules.is_half(dtype) else rules.converted(self, dtype)
    return run(request_for(reductions.MEAN, _folded_axes(self.shape, dims), keepDims, dtype), terms, outs=[out])[0]


def _check_arg_max(self: TensorSpec, dim: int, keepDim: bool, out: TensorSpec) -> None:
    rules.check_arithmetic_types(self=self)
    if self.dtype == BOOL:
        raise ValueError("self has type bool; cast it to an integer type first")
    if out.dtype not in (I32, I64):
        raise ValueError(f"out has type {out.dtype}; it must be int32 or int64")
    axes = rules.axes_of(self.shape, [dim])
    rules.check_not_empty(self.shape, dim, "a maximum")
    if self.shape and self.shape[dim] - 1 > integer_range(out.dtype)[1]:
        raise ValueError(f"dim {dim} has length {self.shape[dim]}, so its indices need an out of type int64")
    rules.check_reduced_shape("out", out, self, axes, keepDim)


def _arg_max(self: Array, dim: int, keepDim: bool) -> Array:
    return run(request_for(positions.ARGMAX, dim if self.ndim else None, keepDim), self)[0]


REDUCE_SUM = Operator("aclnnReduceSum", _FOLD_PARAMETERS, _sum, check=_check_sum)
MEAN = Operator("aclnnMean", _FOLD_PARAMETERS, _mean, check=_check_mean)
ARG_MAX = Operator(
    "aclnnArgMax",
    {"self": Kind.INPUT, "dim": Kind.INT64, "keepDim": Kind.BOOL, "out": Kind.OUTPUT},
    _arg_max,
    check=_check_arg_max,
    header="aclnn_argmax.h",
)
