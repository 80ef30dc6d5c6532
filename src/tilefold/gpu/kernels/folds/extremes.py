"""The largest element, the smallest, or the largest magnitude. The state is the highest key; NaN has the top one."""

import triton
import triton.language as tl

from tilefold.gpu.kernels.folds.common import BITS, MAGNITUDE, NAN, PLAIN, REVERSED, USED, lowest_like
from tilefold.gpu.kernels.numbers import (
    BFLOAT,
    SIGNED,
    UNSIGNED,
    as_double,
    as_whole,
    from_double,
    from_whole,
    nan_like,
    ordered,
)


@triton.jit
def start(like: tl.tensor, SOURCE: tl.constexpr, WIDE: tl.constexpr) -> tl.tuple:
    zeros = tl.zeros(like.shape, tl.int64)
    return lowest_like(like), zeros, zeros


@triton.jit
def _key_of_magnitude(bits: tl.tensor, SOURCE: tl.constexpr) -> tl.tensor:
    """That of a signed integer is an unsigned one's."""
    if SOURCE >= BFLOAT:
        key = bits & bits.dtype.get_int_max_value()
    elif SOURCE == SIGNED:
        key = ordered(tl.where(bits < 0, -bits, bits), UNSIGNED)
    else:
        key = ordered(bits, SOURCE)
    return key


@triton.jit
def step(state: tl.tuple, block: tl.tuple, SOURCE: tl.constexpr, TERM: tl.constexpr) -> tl.tuple:
    lowest = lowest_like(state[0])
    if TERM == MAGNITUDE:
        key = _key_of_magnitude(block[BITS], SOURCE).to(lowest.dtype)
    elif TERM == REVERSED:
        key = ~ordered(block[BITS], SOURCE).to(lowest.dtype)
    else:
        tl.static_assert(TERM == PLAIN)
        key = ordered(block[BITS], SOURCE).to(lowest.dtype)
    key = tl.where(block[NAN], ~lowest, key)
    return tl.maximum(state[0], tl.where(block[USED], key, lowest)), state[1], state[2]


@triton.jit
def collapse(state: tl.tuple, counts: tl.tensor) -> tl.tuple:
    return tl.max(state[0], 1), tl.sum(state[1], 1), tl.sum(state[2], 1)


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
    key = state[0]
    OF_KEY: tl.constexpr = UNSIGNED if TERM == MAGNITUDE and SOURCE == SIGNED else SOURCE
    bits = ordered((~key if TERM == REVERSED else key).to(ELEMENT), OF_KEY)
    nan = from_double(nan_like(key), KIND, STORED)
    if SOURCE >= BFLOAT:
        result = tl.where(key == key.dtype.get_int_max_value(), nan, from_double(as_double(bits, SOURCE), KIND, STORED))
    else:
        low, high = as_whole(bits, OF_KEY)
        result = from_whole(low, high, KIND, STORED)
    return tl.where(count == 0, tl.zeros_like(result) if TERM == MAGNITUDE else nan, result)
