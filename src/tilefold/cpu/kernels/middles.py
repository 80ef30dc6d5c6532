"""Which ranks make a median, and how the elements at those ranks become results."""

import math
from collections.abc import Callable

from tilefold.cpu.kernels.select_line import FIRST_MISSING
from tilefold.cpu.median.plan import INDICES, LOWER, MIDPOINTS, UPPER, MedianPlan
from tilefold.cpu.simd.bridge import helper, inline
from tilefold.cpu.simd.floats import as_float, load_elements
from tilefold.cpu.simd.memory import store
from tilefold.cpu.simd.numbers import Number, Real, Whole
from tilefold.cpu.simd.scalars import call, get
from tilefold.cpu.simd.vector import full, where
from tilefold.dtypes import F64, DType, is_float

INPUT, VALUES_OUT, INDICES_OUT = range(3)


@helper
def middle_rank(plan: MedianPlan, valid: int, side: int) -> int:
    """Side 0 is the lower middle and side 1 the upper."""
    if valid == 0 or (valid < plan.length and not plan.skipna):
        return FIRST_MISSING
    return (valid - 1 + side) >> 1


@helper
def deliver(plan: MedianPlan, arrays: int, first: int, count: int, scratch: int) -> None:
    values = scratch + LOWER
    if plan.midpoint:
        values = scratch + MIDPOINTS
        call(plan.midpoint, scratch + LOWER, scratch + UPPER, count, values)
    else:
        call(plan.indices.write, plan.indices.walk, get(arrays, INDICES_OUT), first, count, scratch + INDICES)
    call(plan.values.write, plan.values.walk, get(arrays, VALUES_OUT), first, count, values)


def midpoint(dtype: DType, result: DType) -> Callable[[int, int, int, int], None]:
    lanes = 8

    @inline
    def average_some(lower: int, upper: int, at: int, values: int) -> None:
        a, b = (load_elements(side + at * dtype.itemsize, dtype, lanes) for side in (lower, upper))
        mean: Number
        if is_float(dtype):
            a, b = as_float(a, dtype).astype(F64), as_float(b, dtype).astype(F64)
            halved = (a + b) * 0.5
            mean = Real(where(abs(halved) < math.inf, halved, a * 0.5 + b * 0.5) if dtype == F64 else halved)
        elif dtype.itemsize < 8:
            mean = Real((a.astype(F64) + b.astype(F64)) * 0.5)
        else:
            mean = (Whole.of(a) + Whole.of(b)).divide(full(2, F64, lanes), result)
        store(values + at * result.itemsize, mean.convert(result))

    def average(lower: int, upper: int, count: int, values: int) -> None:
        for at in range(0, count, lanes):
            average_some(lower, upper, at, values)

    return average
