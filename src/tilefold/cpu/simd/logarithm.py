"""The natural logarithm, with no library call."""

import math

from tilefold.cpu.simd.vector import Vec, where
from tilefold.dtypes import F64, I32, I64

_ROOT_OF_A_HALF = 0x3FE6A09E667F3BCD  # as the bits of a float64


def log(x: Vec) -> Vec:
    """Of float64 that was widened from a narrower float, and so is never subnormal."""
    doublings = x.view(I64) - _ROOT_OF_A_HALF >> 52
    near_one = (x.view(I64) - (doublings << 52)).view(F64)
    # log(m) is 2 atanh((m - 1) / (m + 1)), and that ratio is below 0.18 here.
    ratio, series = (near_one - 1) / (near_one + 1), x.like(0)
    for power in range(21, 0, -2):
        series = series * (ratio * ratio) + 2 / power
    finite = doublings.astype(I32).astype(F64) * math.log(2) + series * ratio
    return where(x > 0, where(x < math.inf, finite, x), where(x == 0, x.like(-math.inf), math.nan))
