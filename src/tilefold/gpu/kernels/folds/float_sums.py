"""Sums in float64 of elements whose own range is much narrower. The state is that one sum."""

import triton
import triton.language as tl

from tilefold.gpu.kernels.folds.common import (
    CONVERT,
    DIVIDE,
    MAGNITUDE,
    PLAIN,
    ROOT,
    SQUARE,
    float_zeros,
    row_sums,
    used_bits,
)
from tilefold.gpu.kernels.numbers import as_double, from_double

start = float_zeros
collapse = row_sums


@triton.jit
def step(state: tl.tuple, block: tl.tuple, SOURCE: tl.constexpr, TERM: tl.constexpr) -> tl.tuple:
    x = as_double(used_bits(block), SOURCE)
    if TERM == MAGNITUDE:
        x = tl.abs(x)
    elif TERM == SQUARE:
        x = x * x
    else:
        tl.static_assert(TERM == PLAIN)
    return state[0] + x, state[1], state[2]


@triton.jit
def ended(total: tl.tensor, scale: tl.tensor, count: tl.tensor, ENDING: tl.constexpr) -> tl.tensor:
    """Apply the ending to the sum `total * scale**2`."""
    if ENDING == DIVIDE:
        value = total / count.to(tl.float64) * scale * scale
    elif ENDING == ROOT:
        value = tl.sqrt(total) * scale
    else:
        tl.static_assert(ENDING == CONVERT)
        value = total * scale * scale
    return value


@triton.jit
def finish(
    state: tl.tuple,
    count: tl.tensor,
    parameter: tl.tensor,
    scale: tl.tensor,
    TERM: tl.constexpr,
    ENDING: tl.constexpr,
    SOURCE: tl.constexpr,
    ELEMENT: tl.constexpr,
    KIND: tl.constexpr,
    STORED: tl.constexpr,
) -> tl.tensor:
    return from_double(ended(state[0], tl.full(count.shape, 1.0, tl.float64), count, ENDING), KIND, STORED)
