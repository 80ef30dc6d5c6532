"""aclnnCast, aclnnInplaceCopy, aclnnAdd and aclnnInplaceAdd, which follow PyTorch's `to`, `copy_`, `add` and `add_`."""

import numpy as np

from tilefold.acl.declaration import Kind, Operator, TensorSpec
from tilefold.acl.operators import rules
from tilefold.backends.array.partadd import partadd
from tilefold.dtypes import BOOL, F64, Array, DType, integer_range, is_float


def _check_broadcast(out_name: str, out: TensorSpec, **sources: TensorSpec) -> None:
    described = " and ".join(f"{name} of shape {source.shape}" for name, source in sources.items())
    try:
        shape = np.broadcast_shapes(*(source.shape for source in sources.values()))
    except ValueError:
        raise ValueError(f"{described} do not broadcast") from None
    if out.shape != shape:
        raise ValueError(f"{out_name} has shape {out.shape}, but {described} broadcast to {shape}")


def _check_cast(self: TensorSpec, dtype: DType, out: TensorSpec) -> None:
    rules.check_type("out", out, dtype)
    if out.shape != self.shape:
        raise ValueError(f"out has shape {out.shape}; it must have self's, {self.shape}")


def _cast(self: Array, dtype: DType) -> Array:
    return rules.converted(self, dtype)


def _check_copy(selfRef: TensorSpec, src: TensorSpec) -> None:
    _check_broadcast("selfRef", selfRef, selfRef=selfRef, src=src)


def _copy(selfRef: Array, src: Array) -> Array:
    return np.broadcast_to(rules.converted(src, selfRef.dtype), selfRef.shape)


def _check_alpha(alpha: float, dtype: DType) -> None:
    if isinstance(alpha, bool) and dtype != BOOL:
        raise ValueError(f"alpha is a bool, but the sum has type {dtype}")
    if isinstance(alpha, float) and not is_float(dtype):
        raise ValueError(f"alpha is a floating scalar, but the sum has type {dtype}")
    if dtype.kind in "iu":
        lowest, highest = integer_range(dtype)
        # An unsigned type takes a negative alpha, since that is how it subtracts.
        if not (lowest or -highest) <= alpha <= highest:
            raise ValueError(f"alpha is {alpha}, which does not fit the sum's type, {dtype}")


def _check_sum(terms: dict[str, TensorSpec], alpha: float, out_name: str, out: TensorSpec) -> None:
    rules.check_arithmetic_types(**terms | {out_name: out})
    _check_broadcast(out_name, out, **terms)
    dtype = rules.promoted_type(*terms.values())
    _check_alpha(alpha, dtype)
    if rules.category(out.dtype) < rules.category(dtype):
        raise ValueError(f"{out_name} has type {out.dtype}, which cannot hold a sum of type {dtype}")


def _check_add(self: TensorSpec, other: TensorSpec, alpha: float, out: TensorSpec) -> None:
    _check_sum({"self": self, "other": other}, alpha, "out", out)


def _check_inplace_add(selfRef: TensorSpec, other: TensorSpec, alpha: float) -> None:
    _check_sum({"selfRef": selfRef, "other": other}, alpha, "selfRef", selfRef)


def _add_on_engine(first: Array, second: Array, out: Array) -> Array:
    """The engine adds matrices of one shape, so the terms are broadcast and given at least two dimensions."""
    matrices = np.atleast_2d(out)
    partadd(np.broadcast_to(first, matrices.shape), np.broadcast_to(second, matrices.shape), matrices)
    return out


def _add(self: Array, other: Array, alpha: float, out: Array) -> Array:
    dtype = rules.promoted_type(TensorSpec(self.shape, self.dtype), TensorSpec(other.shape, other.dtype))
    first = rules.converted(self, dtype)
    second = rules.converted(other, dtype)
    if alpha != 1 and is_float(dtype):
        # The product stays wide, as in a fused multiply-add, so that it neither rounds nor overflows by itself.
        total = rules.converted(np.asarray(first.astype(F64) + alpha * second.astype(F64)), dtype)
        return rules.converted(total, out.dtype)
    if alpha != 1:
        second = np.asarray(second * np.asarray(alpha).astype(dtype))
    total = _add_on_engine(first, second, out if out.dtype == dtype else np.empty(out.shape, dtype))
    return rules.converted(total, out.dtype)


def _inplace_add(selfRef: Array, other: Array, alpha: float) -> Array:
    return _add(selfRef, other, alpha, selfRef)


CAST = Operator(
    "aclnnCast", {"self": Kind.INPUT, "dtype": Kind.DATA_TYPE, "out": Kind.OUTPUT}, _cast, check=_check_cast
)
INPLACE_COPY = Operator(
    "aclnnInplaceCopy", {"selfRef": Kind.OUTPUT, "src": Kind.INPUT}, _copy, check=_check_copy, header="aclnn_copy.h"
)
ADD = Operator(
    "aclnnAdd",
    {"self": Kind.INPUT, "other": Kind.INPUT, "alpha": Kind.SCALAR, "out": Kind.OUTPUT},
    _add,
    check=_check_add,
)
INPLACE_ADD = Operator(
    "aclnnInplaceAdd",
    {"selfRef": Kind.UPDATED, "other": Kind.INPUT, "alpha": Kind.SCALAR},
    _inplace_add,
    check=_check_inplace_add,
    header="aclnn_add.h",
)
