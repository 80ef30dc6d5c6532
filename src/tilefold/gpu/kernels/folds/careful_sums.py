"""Sums of float64, which may overflow or underflow on the way.

The host cannot wait to see whether they do. So the state keeps three sums apart: that of the usual terms, that of the
huge ones scaled down, and, for squares, that of the tiny ones scaled up.
"""

import triton
import triton.language as tl

from tilefold.gpu.kernels.folds.common import MAGNITUDE, PLAIN, SQUARE, added, float_zeros, row_sums, used_bits
from tilefold.gpu.kernels.folds.float_sums import ended
from tilefold.gpu.kernels.numbers import as_double, from_double

start = float_zeros
collapse = row_sums


@triton.jit
def step(state: tl.tuple, block: tl.tuple, SOURCE: tl.constexpr, TERM: tl.constexpr) -> tl.tuple:
    x = as_double(used_bits(block), SOURCE)
    size = tl.abs(x)
    if TERM == SQUARE:
        huge = tl.where(size > 2.0**450, x, 0.0) * 2.0**-600
        tiny = tl.where(size < 2.0**-500, x, 0.0) * 2.0**600
        usual = tl.where((size > 2.0**450) | (size < 2.0**-500), 0.0, x)
        terms = usual * usual, huge * huge, tiny * tiny
    else:
        tl.static_assert(TERM == PLAIN or TERM == MAGNITUDE)  # noqa: SIM109 - Triton has no `in`
        if TERM == MAGNITUDE:
            x = size
        terms = tl.where(size > 2.0**900, 0.0, x), tl.where(size > 2.0**900, x, 0.0) * 2.0**-128, tl.zeros_like(x)
    return added(state, terms)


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
    usual, huge, tiny = state
    UP: tl.constexpr = 2.0**600 if TERM == SQUARE else 2.0**64
    # The sum is `total * factor**2`.
    total = usual
    factor = tl.full(usual.shape, 1.0, tl.float64)
    if TERM == SQUARE:
        is_small = usual < 2.0**-900
        total = tl.where(is_small, tiny + usual * UP * UP, usual + tiny * (1 / UP) * (1 / UP))
        factor = tl.where(is_small, factor * (1 / UP), factor)
    total = tl.where(huge == 0, total, huge + usual * (1 / UP) * (1 / UP))
    factor = tl.where(huge == 0, factor, tl.full(usual.shape, UP, tl.float64))
    return from_double(ended(total, factor, count, ENDING), KIND, STORED)
