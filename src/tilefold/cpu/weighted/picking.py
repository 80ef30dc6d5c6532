"""Turn the key that was found into a result."""

import math

from tilefold.cpu.select.ranks import between
from tilefold.cpu.simd.floats import from_float
from tilefold.cpu.simd.vector import Vec, full, where
from tilefold.cpu.sort.keys import to_elements
from tilefold.dtypes import F64, I64, DType, signed


def picked(key: int, is_nan: int, dtype: DType, result: DType) -> Vec:
    element = to_elements(full(key, signed(dtype.itemsize), 1), dtype)
    value = element if result == dtype else between(element, element, None, dtype, result)
    return where(full(is_nan, I64, 1) != 0, from_float(full(math.nan, F64, 1), result), value)
