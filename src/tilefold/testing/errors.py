"""How far each element is from its expected value."""

import math
from typing import NamedTuple

import numpy as np

from tilefold.dtypes import F64, I64, U64, Array, DType, float_info, is_float


class Errors(NamedTuple):
    """Each is infinite where a NaN or an infinity is not matched."""

    ulps: Array
    absolute: Array
    relative: Array


def unit_type(actual: DType, expected: DType) -> DType:
    """Ulps are those of the actual type, or of the expected one if it is a coarser float. An integer's is 1."""
    if is_float(actual) and is_float(expected) and float_info(expected).nmant < float_info(actual).nmant:
        return expected
    return actual


def ulp_at(values: Array, dtype: DType) -> Array:
    """Returns the distance between a type's neighbouring values, at each of these float64 values."""
    if not is_float(dtype):
        return np.ones(values.shape)
    info = float_info(dtype)
    sizes = np.clip(np.where(np.isfinite(values), abs(values), 0), float(info.tiny), float(info.max))
    return np.asarray(np.ldexp(float(info.eps), np.frexp(sizes)[1] - 1))


def _integer_distance(a: Array, b: Array) -> Array:
    """By halves, since no one type holds every int64, uint64 and their differences."""
    a, b = (x.astype(U64 if x.dtype.kind == "u" else I64) for x in (a, b))
    high, low = ((a >> 32).astype(F64) - (b >> 32).astype(F64)), (a & 0xFFFFFFFF).astype(F64) - (b & 0xFFFFFFFF)
    distance: Array = abs(high * 2.0**32 + low)
    return distance


def _steps_from_zero(x: Array, unit: DType) -> Array:
    """Where a float64 lies on the unit type's number line, on which neighbouring values are 1 apart."""
    if unit == F64:
        magnitude = abs(x).view(I64)
        return np.where(x < 0, -magnitude, magnitude)
    info = float_info(unit)
    exponent = np.frexp(np.maximum(abs(x), float(info.tiny)))[1] - 1
    steps: Array = np.copysign((exponent - info.minexp) * 2.0**info.nmant + np.ldexp(abs(x), info.nmant - exponent), x)
    return steps


def measure(actual: Array, expected: Array, equal_nan: bool) -> Errors:
    unit = unit_type(actual.dtype, expected.dtype)
    with np.errstate(all="ignore"):
        a, e = actual.astype(F64), expected.astype(F64)
        whole = not is_float(actual.dtype) and not is_float(expected.dtype)
        ulps = absolute = _integer_distance(actual, expected) if whole else abs(a - e)
        if is_float(unit):
            ours, theirs = _steps_from_zero(a, unit), _steps_from_zero(e, unit)
            ulps = _integer_distance(ours, theirs) if unit == F64 else abs(ours - theirs)
        special = ~(np.isfinite(a) & np.isfinite(e))
        if special.any():
            # A finite expected value that overflows the actual type makes that infinity right.
            rounded = e.astype(actual.dtype).astype(F64) if is_float(actual.dtype) else e
            error = np.where((a == rounded) | (np.isnan(a) & np.isnan(e) & equal_nan), 0, math.inf)
            ulps, absolute = np.where(special, error, ulps), np.where(special, error, absolute)
        return Errors(ulps, absolute, np.where(special | (absolute == 0), absolute, absolute / abs(e)))
