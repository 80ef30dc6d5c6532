"""Options and result types that many statistics have."""

from tilefold.core.statistic import Option, Options, Output, Scale
from tilefold.dtypes import F64, I64, U64, DType, is_float

SKIPNA = Option("skipna", bool, False, bool, "Ignore NaN.")


def an_element(source: DType, options: Options) -> None:
    return None


def like_a_sum(source: DType, options: Options) -> DType:
    return source if is_float(source) else U64 if source.kind == "u" else I64


def like_a_mean(source: DType, options: Options) -> DType:
    return source if is_float(source) else F64


def int64(source: DType, options: Options) -> DType:
    return I64


COUNTS = Output(int64, 0, Scale.COUNT, "count")
