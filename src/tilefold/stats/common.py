"""Options and result types that many statistics have."""

import math

import numpy as np

from tilefold.core.arguments import as_number
from tilefold.core.call import Call
from tilefold.core.elements import element_bits
from tilefold.core.statistic import Option, Options, Output, Scale
from tilefold.dtypes import F64, I64, U64, DType, float_info, infinity_bits, is_float, sign_bit

SKIPNA = Option("skipna", bool, False, bool, "Ignore NaN.")


def _check_fill_value(number: float, call: Call) -> None:
    dtype = call.dtypes[0]
    bits = element_bits(number, dtype, "fill_value")
    if is_float(dtype) and abs(number) < math.inf and bits % sign_bit(dtype) == infinity_bits(dtype):
        raise ValueError(
            f"fill_value {number!r} does not fit {dtype}; its magnitude must be {float_info(dtype).max} at most"
        )


FILL_VALUE = Option(
    "fill_value",
    float,
    None,
    lambda number: None if number is None else as_number(number, "fill_value"),
    "The result where nothing is left.",
    _check_fill_value,
)


def float64_bits(number: float) -> int:
    """Kernels take their parameters as integers."""
    return int(np.float64(number).view(I64))


def an_element(source: DType, options: Options) -> None:
    return None


def like_a_sum(source: DType, options: Options) -> DType:
    return source if is_float(source) else U64 if source.kind == "u" else I64


def like_a_mean(source: DType, options: Options) -> DType:
    return source if is_float(source) else F64


def int64(source: DType, options: Options) -> DType:
    return I64


COUNTS = Output(int64, 0, Scale.COUNT, "count")
