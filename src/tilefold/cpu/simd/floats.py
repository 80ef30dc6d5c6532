"""Elements as they lie in memory, and conversions to and from floats that round exactly once."""

import math
from typing import Literal

from tilefold.cpu.runtime import target
from tilefold.cpu.simd.memory import load
from tilefold.cpu.simd.vector import Vec, maximum, minimum, swap_bytes, where
from tilefold.dtypes import (
    BOOL,
    F16,
    F32,
    F64,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    DType,
    exponent_bias,
    float_info,
    has_infinity,
    infinity_bits,
    integer_range,
    is_bfloat16,
    is_extension,
    is_float,
    is_float8,
    mantissa_mask,
    quiet_nan_bits,
    sign_bit,
    signed,
    unsigned,
)

Rounding = Literal["nearest", "up", "down"]


def storage(dtype: DType) -> DType:
    """The vector type that carries an element: narrow floats travel as their bits, and bools as bytes."""
    return unsigned(dtype.itemsize) if is_extension(dtype) or dtype in (F16, BOOL) else dtype


def load_elements(address: int, dtype: DType, lanes: int, swapped: bool = False) -> Vec:
    return as_elements(load(address, storage(dtype), lanes), dtype, swapped)


def as_elements(loaded: Vec, dtype: DType, swapped: bool) -> Vec:
    """See the bits that were loaded from memory as native elements."""
    if swapped:
        loaded = swap_bytes(loaded.view(unsigned(dtype.itemsize)))
    raw = loaded.view(storage(dtype))
    return minimum(raw, 1) if dtype == BOOL else raw  # NumPy takes any nonzero byte as True


def is_nan(raw: Vec, dtype: DType) -> Vec:
    if raw.dtype.kind == "f":
        return raw != raw
    return (raw.view(signed(dtype.itemsize)) & sign_bit(dtype) - 1) > infinity_bits(dtype)


def as_float(raw: Vec, dtype: DType) -> Vec:
    """Elements as float32 where that is exact, else as float64."""
    if is_bfloat16(dtype):
        return (raw.astype(U32) << 16).view(F32)
    if is_float8(dtype):
        return _decode_float8(raw, dtype)
    if dtype == F16:
        return raw.view(F16).astype(F32) if target.converts_float16(target.current()) else _decode_float16(raw)
    return raw if dtype == F32 else raw.astype(F64)


def _decode_float16(raw: Vec) -> Vec:
    bits = raw.astype(U32)
    magnitude = (bits & 0x7FFF) << 13
    finite = (magnitude.view(F32) * 2.0**112).view(U32)
    return (where(magnitude >= 0x7C00 << 13, magnitude | 0x7F800000, finite) | (bits & 0x8000) << 16).view(F32)


def _decode_float8(raw: Vec, dtype: DType) -> Vec:
    """Go by way of float16, which has room for both kinds."""
    bits = raw.astype(U16)
    if has_infinity(dtype):  # float8_e5m2 is the upper byte of a float16.
        return as_float(bits << 8, F16)
    halves = where(is_nan(raw, dtype), bits.like(0x7E00), (bits & 0x7F) << 7) | (bits & 0x80) << 8
    return as_float(halves, F16) * 2.0 ** (exponent_bias(F16) - exponent_bias(dtype))


def _round_off(bits: Vec, dropped: int) -> Vec:
    return (bits + (1 << dropped - 1) - 1 + (bits >> dropped & 1)) >> dropped


def _encode_float16(x: Vec) -> Vec:
    magnitude = abs(x)
    normal = _round_off(magnitude.view(I32) - (112 << 23), 13)
    subnormal = (magnitude + 0.5).view(I32) - 0x3F000000  # beside 0.5, float32 has float16's smallest spacing
    bits = where(magnitude < 2.0**-14, subnormal, minimum(normal, 0x7C00))
    return (where(x == x, bits, 0x7E00) | x.view(I32) >> 16 & 0x8000).astype(U16)


def _encode_float8(x: Vec, dtype: DType) -> Vec:
    """A type with no infinity saturates."""
    digits = mantissa_mask(dtype).bit_length()
    bias = exponent_bias(dtype)
    magnitude = abs(x)
    normal = _round_off(magnitude.view(I32) - (127 - bias << 23), 23 - digits)
    # Beside this power of two, float32 has the type's smallest spacing.
    power = 24 - bias - digits
    subnormal = (magnitude + 2.0**power).view(I32) - (127 + power << 23)
    bits = where(magnitude < 2.0 ** (1 - bias), subnormal, minimum(normal, infinity_bits(dtype)))
    return (where(x == x, bits, quiet_nan_bits(dtype)) | x.view(I32) >> 24 & 0x80).astype(U8)


def round_to_odd(rounded: Vec, too_large: Vec, inexact: Vec) -> Vec:
    """Mark an inexact value in its last bit, so that rounding it again gives what one rounding would."""
    bits = rounded.view(U32 if rounded.dtype == F32 else U64)
    return ((bits - too_large.astype(bits.dtype)) | inexact.astype(bits.dtype)).view(rounded.dtype)


def round_to_integer(x: Vec) -> Vec:
    """The nearest whole float64, ties to even. LLVM's own rounding needs a library call on baseline x86."""
    magnitude = abs(x)
    whole = where(magnitude < 2.0**52, (magnitude + 2.0**52) - 2.0**52, magnitude)
    return whole.intrinsic("copysign", x.value)


def from_float(x: Vec, dtype: DType) -> Vec:
    """Floats as elements of `dtype`: to nearest, ties to even. An integer type saturates and takes NaN to 0."""
    if dtype in (F32, F64):
        return x.astype(dtype)
    if dtype == BOOL:
        return (abs(x) > 0).astype(U8)
    if not is_float(dtype):
        lowest, highest = integer_range(dtype)
        whole = round_to_integer(x.astype(F64))
        inside = where((whole >= lowest) & (whole < highest + 1), whole, 0).astype(dtype)
        return where(whole < lowest, inside.like(lowest), where(whole >= highest + 1, inside.like(highest), inside))
    if x.dtype == F64:
        single = x.astype(F32)
        back = single.astype(F64)
        x = round_to_odd(single, abs(back) > abs(x), back != x)
    if is_float8(dtype):
        return _encode_float8(x, dtype)
    if is_bfloat16(dtype):
        return where(x == x, _round_off(x.view(U32), 16), x.view(U32) >> 16 | 0x40).astype(U16)
    return x.astype(F16).view(U16) if target.converts_float16(target.current()) else _encode_float16(x)


def from_float_towards(x: Vec, dtype: DType, rounding: Rounding) -> Vec:
    """Convert float64 to a float type. Up or down, the result is finite unless it is NaN."""
    if rounding == "nearest":
        return from_float(x, dtype)
    largest = float(float_info(dtype).max)
    x = where(x > largest, x.like(largest), where(x < -largest, x.like(-largest), x))
    nearest = from_float(x, dtype)
    rounded = as_float(nearest, dtype).astype(F64)
    is_past = {"up": rounded < x, "down": rounded > x}[rounding]
    bits = nearest.view(unsigned(dtype.itemsize))
    neighbour = where(abs(rounded) < abs(x), bits + 1, bits - 1)
    return where(is_past, neighbour, bits).view(nearest.dtype)


def power_of_two(exponent: Vec) -> Vec:
    return (exponent + 1023 << 52).view(F64)


def exp(x: Vec) -> Vec:
    """Of float64, but only to the range and precision that results of float32 need."""
    bounded = maximum(minimum(x, 200), -200)
    doublings = round_to_integer(bounded / math.log(2))
    rest, series = bounded - doublings * math.log(2), x.like(1)
    for term in range(12, 0, -1):
        series = series * rest * (1 / term) + 1
    return where(x == x, series * power_of_two(doublings.astype(I32).astype(I64)), x)


def two_sum(a: Vec, b: Vec) -> tuple[Vec, Vec]:
    """The rounded sum, and exactly what the rounding lost."""
    total = a + b
    b_share = total - a
    return total, (a - (total - b_share)) + (b - b_share)
