"""Python's numbers as the bits of an array's elements."""

import math
from fractions import Fraction

from tilefold.dtypes import (
    DType,
    exponent_bias,
    infinity_bits,
    integer_range,
    is_float,
    mantissa_mask,
    quiet_nan_bits,
    sign_bit,
)


def element_bits(number: float, dtype: DType, name: str) -> int:
    """Give a number's bits in `dtype`. It is rounded once to a float type, and must fit an integer one."""
    if is_float(dtype):
        return _float_bits(number, dtype)
    lowest, highest = integer_range(dtype)
    if not (lowest <= number <= highest and number - int(number) == 0):
        raise ValueError(
            f"{name} {number!r} does not fit {dtype}; it must be a whole number from {lowest} to {highest}"
        )
    return int(number) % (2 * sign_bit(dtype))


def _float_bits(number: float, dtype: DType) -> int:
    """Round by hand, because NumPy rounds twice on the way to bfloat16, and obeys the thread's floating-point mode."""
    # An integer may be too large for `copysign`, which a float needs for the sake of -0.0.
    is_negative = number < 0 if isinstance(number, int) else math.copysign(1, number) < 0
    sign = sign_bit(dtype) if is_negative else 0
    size = abs(number)
    if size == 0:
        return sign
    if not size < math.inf:
        return sign | (infinity_bits(dtype) if size == math.inf else quiet_nan_bits(dtype))
    exact = Fraction(size)
    digits = mantissa_mask(dtype).bit_length()
    bias = exponent_bias(dtype)
    exponent = max(exact.numerator.bit_length() - exact.denominator.bit_length(), 1 - bias)
    steps = round(exact * Fraction(2) ** (digits - exponent))
    # A normal number's `steps` include its leading 1, which adds 1 to the exponent's field.
    bits = ((exponent + bias - 1) << digits) + steps
    return sign | min(bits, infinity_bits(dtype))
