"""The element types that tilefold accepts, and facts about them."""

from typing import Any, TypeAlias

import ml_dtypes
import numpy as np

DType: TypeAlias = np.dtype[Any]
Array: TypeAlias = np.ndarray[Any, DType]

BOOL: DType = np.dtype(np.bool_)
I8: DType = np.dtype(np.int8)
I16: DType = np.dtype(np.int16)
I32: DType = np.dtype(np.int32)
I64: DType = np.dtype(np.int64)
U8: DType = np.dtype(np.uint8)
U16: DType = np.dtype(np.uint16)
U32: DType = np.dtype(np.uint32)
U64: DType = np.dtype(np.uint64)
F16: DType = np.dtype(np.float16)
BF16: DType = np.dtype(ml_dtypes.bfloat16)
F32: DType = np.dtype(np.float32)
F64: DType = np.dtype(np.float64)

SUPPORTED = (BOOL, I8, I16, I32, I64, U8, U16, U32, U64, F16, BF16, F32, F64)
_NATIVE = {form: dtype for dtype in SUPPORTED for form in (dtype.newbyteorder(), dtype)}
_MANTISSA_BITS = {F16: 10, BF16: 7, F32: 23, F64: 52}


def supported(dtype: DType, role: str = "the input") -> DType:
    """The native-endian form of `dtype`, or a TypeError that lists what is allowed."""
    native = _NATIVE.get(dtype)
    if native is None:
        raise TypeError(f"{role} has type {dtype}; the supported types are {', '.join(map(str, SUPPORTED))}")
    return native


def is_supported(dtype: DType) -> bool:
    return dtype in _NATIVE


def is_float(dtype: DType) -> bool:
    return dtype in _MANTISSA_BITS


def signed(itemsize: int) -> DType:
    return np.dtype(f"i{itemsize}")


def unsigned(itemsize: int) -> DType:
    return np.dtype(f"u{itemsize}")


def sign_bit(dtype: DType) -> int:
    return 1 << (8 * dtype.itemsize - 1)


def mantissa_mask(dtype: DType) -> int:
    return (1 << _MANTISSA_BITS[dtype]) - 1


def float_info(dtype: DType) -> Any:
    return ml_dtypes.finfo(dtype)  # type: ignore[no-untyped-call]


def infinity_bits(dtype: DType) -> int:
    return sign_bit(dtype) - 1 - mantissa_mask(dtype)


def quiet_nan_bits(dtype: DType) -> int:
    return infinity_bits(dtype) | (mantissa_mask(dtype) + 1) >> 1


def integer_range(dtype: DType) -> tuple[int, int]:
    if dtype == BOOL:
        return 0, 1
    limits = np.iinfo(dtype)
    return int(limits.min), int(limits.max)
