"""The element types that tilefold accepts, and facts about them.

bfloat16 and float8 come from `ml_dtypes`, which takes longer to import than all of tilefold. So they are recognised by
their names, and loaded only where an array of one has to be made.
"""

from typing import Any, TypeAlias

import numpy as np

from tilefold.interrupts import load

DType: TypeAlias = np.dtype[Any]
Array: TypeAlias = np.ndarray[Any, DType]
Form: TypeAlias = tuple[tuple[int, ...], tuple[int, ...], DType]  # an array's shape, strides and type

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
F32: DType = np.dtype(np.float32)
F64: DType = np.dtype(np.float64)

LARGEST_EXACT = 2**53  # float64 holds every integer up to this

_NUMPYS_OWN = BOOL, I8, I16, I32, I64, U8, U16, U32, U64, F16, F32, F64
_NATIVE = {form: dtype for dtype in _NUMPYS_OWN for form in (dtype.newbyteorder(), dtype)}
_MANTISSA_BITS = {F16: 10, F32: 23, F64: 52}
_EXTENSION_MANTISSA_BITS = {"bfloat16": 7, "float8_e4m3fn": 3, "float8_e5m2": 2}
FLOAT8_NAMES = "float8_e4m3fn", "float8_e5m2"
NAMES = (*map(str, _NUMPYS_OWN[:-2]), "bfloat16", "float32", "float64", *FLOAT8_NAMES)


def bfloat16() -> DType:
    return named("bfloat16")


def is_extension(dtype: DType) -> bool:
    """Say whether this is one of the floats that NumPy lacks."""
    return dtype.type.__name__ in _EXTENSION_MANTISSA_BITS


def is_float8(dtype: DType) -> bool:
    return dtype.type.__name__ in FLOAT8_NAMES


def has_infinity(dtype: DType) -> bool:
    """float8_e4m3fn spends those bits on more numbers, and has one NaN of each sign."""
    return dtype.type.__name__ != "float8_e4m3fn"


def is_bfloat16(dtype: DType) -> bool:
    return dtype.type.__name__ == "bfloat16"


def unsupported(dtype: object, role: str) -> TypeError:
    return TypeError(f"{role} has type {dtype}; the supported types are {', '.join(NAMES)}")


def named(name: str) -> DType:
    """`name` is one of NAMES."""
    return np.dtype(getattr(load("ml_dtypes"), name) if name in _EXTENSION_MANTISSA_BITS else name)


def supported(dtype: DType, role: str = "the input") -> DType:
    """The native-endian form of `dtype`, or a TypeError that lists what is allowed."""
    if not is_supported(dtype):
        raise unsupported(dtype, role)
    return _NATIVE[dtype] if dtype in _NATIVE else np.dtype(dtype.type)


def is_supported(dtype: object) -> bool:
    return dtype in _NATIVE or (isinstance(dtype, np.dtype) and is_extension(dtype))


def is_float(dtype: DType) -> bool:
    return dtype in _MANTISSA_BITS or is_extension(dtype)


def signed(itemsize: int) -> DType:
    return np.dtype(f"i{itemsize}")


def unsigned(itemsize: int) -> DType:
    return np.dtype(f"u{itemsize}")


def sign_bit(dtype: DType) -> int:
    return 1 << (8 * dtype.itemsize - 1)


def mantissa_mask(dtype: DType) -> int:
    bits = _EXTENSION_MANTISSA_BITS[dtype.type.__name__] if is_extension(dtype) else _MANTISSA_BITS[dtype]
    return (1 << bits) - 1


def exponent_bias(dtype: DType) -> int:
    return sign_bit(dtype) // (mantissa_mask(dtype) + 1) // 2 - 1


def float_info(dtype: DType) -> Any:
    if not is_extension(dtype):
        return np.finfo(dtype)
    return load("ml_dtypes").finfo(dtype)


def infinity_bits(dtype: DType) -> int:
    """Give the largest magnitude that is not NaN. In a type with no infinity, that is the largest number."""
    return sign_bit(dtype) - 1 - nan_count(dtype)


def nan_count(dtype: DType) -> int:
    """Count the bit patterns of each sign that are NaN."""
    return mantissa_mask(dtype) if has_infinity(dtype) else 1


def quiet_nan_bits(dtype: DType) -> int:
    return infinity_bits(dtype) + (nan_count(dtype) + 1) // 2


def integer_range(dtype: DType) -> tuple[int, int]:
    if dtype == BOOL:
        return 0, 1
    limits = np.iinfo(dtype)
    return int(limits.min), int(limits.max)
