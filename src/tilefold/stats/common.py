"""Options and result types that many statistics have."""

import math

import numpy as np

from tilefold.core.arguments import as_number
from tilefold.core.call import Call
from tilefold.core.elements import element_bits
from tilefold.core.statistic import Option, Options, Output, Scale
from tilefold.dtypes import (
    F32,
    F64,
    I64,
    U64,
    DType,
    float_info,
    has_infinity,
    infinity_bits,
    is_float,
    is_float8,
    sign_bit,
)

SKIPNA = Option("skipna", kind=bool, default=False, parse=bool, summary="Ignore NaN.")


def _check_fill_value(number: float, call: Call) -> None:
    """Refuse a value that does not fit the result's type, or that would round to an infinity in it."""
    dtype = call.dtypes[0]
    bits = element_bits(number, dtype, "fill_value")
    if not is_float(dtype):
        return
    if has_infinity(dtype):
        is_too_large = bits % sign_bit(dtype) == infinity_bits(dtype) and abs(number) < math.inf
    else:
        is_too_large = abs(number) > float(float_info(dtype).max)
    if is_too_large:
        raise ValueError(
            f"fill_value {number!r} does not fit {dtype}; its magnitude must be {float_info(dtype).max} at most"
        )


FILL_VALUE = Option(
    "fill_value",
    kind=float,
    default=None,
    parse=lambda number: None if number is None else as_number(number, "fill_value"),
    summary="The result where nothing is left.",
    check=_check_fill_value,
)


def float64_bits(number: float) -> int:
    """Give a float's bits as an integer, which is how kernels take their parameters."""
    return int(np.float64(number).view(I64))


# The type rules. Each gives a result's type from the input's.


def an_element(source: DType, options: Options) -> None:
    """Say that the result is one of the input's elements, and so has its type."""
    return None


def like_a_sum(source: DType, options: Options) -> DType:
    if is_float(source):
        return like_a_mean(source, options)
    return U64 if source.kind == "u" else I64


def like_a_mean(source: DType, options: Options) -> DType:
    if is_float8(source):  # Its few digits and short range could hold almost no result.
        return F32
    return source if is_float(source) else F64


def int64(source: DType, options: Options) -> DType:
    return I64


COUNTS = Output(int64, of_nothing=0, scale=Scale.COUNT, name="count")
