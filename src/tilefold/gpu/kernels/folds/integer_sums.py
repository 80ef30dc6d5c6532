"""Exact sums of integers. The state has three limbs, which count 2**0, 2**32 and 2**64."""

import triton
import triton.language as tl

from tilefold.gpu.kernels.folds.common import (
    CONVERT,
    DIVIDE,
    LOW_WORD,
    PLAIN,
    ROOT,
    SQUARE,
    added,
    integer_zeros,
    used_bits,
)
from tilefold.gpu.kernels.numbers import (
    BFLOAT,
    BOOL,
    UNSIGNED,
    as_integer,
    as_two_doubles,
    from_double,
    from_whole,
    round_half_even,
    unwrap,
)

_LIMB = tl.constexpr(0xFFFFFFFF)

start = integer_zeros


@triton.jit
def step(state: tl.tuple, block: tl.tuple, SOURCE: tl.constexpr, TERM: tl.constexpr) -> tl.tuple:
    bits = used_bits(block)
    WIDTH: tl.constexpr = bits.dtype.primitive_bitwidth
    x = as_integer(bits, SOURCE)
    zeros = tl.zeros_like(x)
    if TERM != PLAIN and SOURCE != UNSIGNED:
        x = tl.where(x < 0, -x, x)
    # A square of 2**64 or more fits no integer type, so it only has to stay that large.
    beyond = ((x >> 32) != 0).to(tl.int64) if TERM == SQUARE and WIDTH == 64 else zeros
    if TERM == SQUARE:
        x = x * x
    if (16 if TERM == SQUARE else 32) >= WIDTH:
        terms = x, zeros, zeros
    elif TERM == PLAIN and SOURCE != UNSIGNED:
        terms = x & _LIMB, x >> 32, zeros
    else:
        terms = x & _LIMB, (x >> 32) & _LIMB, beyond
    return added(state, terms)


@triton.jit
def collapse(state: tl.tuple, counts: tl.tensor) -> tl.tuple:
    low = tl.sum(state[0], 1)
    middle = tl.sum(state[1], 1) + (low >> 32)
    return low & _LIMB, middle & _LIMB, tl.sum(state[2], 1) + (middle >> 32)


@triton.jit
def whole(state: tl.tuple) -> tl.tuple:
    return (state[1] << 32) | state[0], state[2]


@triton.jit
def _mean(low: tl.tensor, high: tl.tensor, count: tl.tensor, KIND: tl.constexpr, STORED: tl.constexpr) -> tl.tensor:
    estimate = as_two_doubles(low, high)[0]
    if KIND == BOOL or KIND >= BFLOAT:
        result = from_double(estimate / count.to(tl.float64), KIND, STORED)
    else:
        # float64 cannot hold the quotient, so the exact remainder corrects it. An even start keeps ties going to even.
        divisor = tl.maximum(count, 1)
        quotient = estimate / divisor.to(tl.float64)
        even = round_half_even(quotient * 0.25).to(tl.int64) << 2
        exact = even + round_half_even((low - even * divisor).to(tl.float64) / divisor.to(tl.float64)).to(tl.int64)
        result = from_whole(exact, unwrap(exact, quotient), KIND, STORED)
    return result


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
    low, high = whole(state)
    if ENDING == LOW_WORD:
        result = low
    elif ENDING == CONVERT:
        result = from_whole(low, high, KIND, STORED)
    elif ENDING == ROOT:
        result = from_double(tl.sqrt(as_two_doubles(low, high)[0]), KIND, STORED)
    else:
        tl.static_assert(ENDING == DIVIDE)
        result = _mean(low, high, count, KIND, STORED)
    return result
