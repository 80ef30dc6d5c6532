"""The rules for `partadd`'s operands, whether they are arrays or tensors."""

from typing import Protocol, TypeVar

from tilefold.dtypes import DType, is_float8, supported


class _Shaped(Protocol):
    @property
    def shape(self) -> tuple[int, ...]: ...


T = TypeVar("T", bound=_Shaped)


def common_type(a: DType, b: DType) -> DType:
    if supported(a, "a") != supported(b, "b"):
        raise TypeError(f"a has type {a} and b has type {b}; they must be the same")
    if is_float8(a):
        raise TypeError(f"partadd does not take {a}, which could not hold the sums; convert to float16 first")
    return supported(a)


def larger_first(a: T, b: T) -> tuple[T, T]:
    if len(a.shape) < 2 or a.shape[:-2] != b.shape[:-2] or len(a.shape) != len(b.shape):
        raise ValueError(
            f"shapes {tuple(a.shape)} and {tuple(b.shape)} must be 2-d, apart from equal leading batch dimensions"
        )
    for large, small in ((a, b), (b, a)):
        if large.shape[-2] >= small.shape[-2] and large.shape[-1] >= small.shape[-1]:
            return large, small
    raise ValueError(
        f"neither of shapes {tuple(a.shape)} and {tuple(b.shape)} covers the other; one must, in both rows and columns"
    )
