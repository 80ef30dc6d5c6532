"""Summarise an array of 8 or 16 bits in one pass."""

import math
from collections.abc import Callable

import numpy as np

from tilefold.cli.describe.summary import QUANTILES, Summary, parts_of
from tilefold.cli.formats.stored import Stored
from tilefold.cpu.elementwise.patterns import count_patterns
from tilefold.dtypes import F16, F32, F64, I64, U16, U32, Array, unsigned


def _decode_e4m3(bits: Array) -> Array:
    """Its bits fit in a float16, whose exponent has a bias that is 8 more. It has no infinity."""
    magnitudes = ((bits & 0x7F).astype(U16) << 7).view(F16).astype(F64) * 2**8
    return np.where(bits & 0x7F == 0x7F, np.nan, np.where(bits & 0x80, -magnitudes, magnitudes))


# The other two are the leading bits of a wider float.
_DECODERS: dict[str, Callable[[Array], Array]] = {
    "bfloat16": lambda bits: (bits.astype(U32) << 16).view(F32),
    "float8_e5m2": lambda bits: (bits.astype(U16) << 8).view(F16),
    "float8_e4m3fn": _decode_e4m3,
}


def _quantile(values: Array, ends: Array, q: float) -> float:
    """`values` ascend, and `ends` has the number of elements up to and including each."""
    place = q * (int(ends[-1]) - 1)
    lower, upper = values[np.searchsorted(ends, [math.floor(place), math.ceil(place)], side="right")]
    return float(lower + (upper - lower) * (place % 1))


def _with_statistics(counted: Summary, values: Array, counts: Array) -> Summary:
    """Describe finite values that ascend, each with the number of times that it occurs."""
    ends = np.cumsum(counts)
    total = int(ends[-1])
    # Values of 16 bits times their counts are exact, so the sum is rounded only once however much of it cancels.
    mean = math.fsum((values * counts).tolist()) / total
    squares = np.square(values - mean)
    variance = float((squares * counts).sum()) / total
    kurtosis = float((np.square(squares / variance) * counts).sum()) / total - 3 if variance else math.nan
    least, greatest = float(values[0]), float(values[-1])
    median, p01, p99 = (_quantile(values, ends, q) for q in QUANTILES)
    return counted._replace(
        min=least,
        max=greatest,
        absmax=max(abs(least), abs(greatest)),
        mean=mean,
        std=math.sqrt(variance),
        kurtosis=kurtosis,
        median=median,
        p01=p01,
        p99=p99,
    )


def summary_of(array: Stored, advance: Callable[[], None]) -> Summary:
    """One pass counts each bit pattern, and those counts hold every answer."""
    itemsize = array.dtype.itemsize
    of_every_pattern = sum(map(count_patterns, parts_of(array, advance)), np.zeros(1 << 8 * itemsize, I64))
    patterns = np.flatnonzero(of_every_pattern)
    counts = of_every_pattern[patterns]
    bits = patterns.astype(unsigned(itemsize))
    values = (_DECODERS[array.bits_of](bits) if array.bits_of else bits.view(array.dtype)).astype(F64)
    counted = Summary(*(int(counts[kind].sum()) for kind in (np.isnan(values), np.isinf(values), values == 0)))
    finite = np.flatnonzero(np.isfinite(values))
    ascending = finite[np.argsort(values[finite])]
    return _with_statistics(counted, values[ascending], counts[ascending]) if len(finite) else counted
