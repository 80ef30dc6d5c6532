"""Where the largest or the smallest element first occurs. The state is the highest key, and its lowest position."""

import triton
import triton.language as tl

from tilefold.gpu.kernels.folds.common import BITS, NAN, PLAIN, POSITIONS, REVERSED, USED, lowest_like
from tilefold.gpu.kernels.numbers import ordered_with_one_zero


@triton.jit
def start(like: tl.tensor, SOURCE: tl.constexpr, WIDE: tl.constexpr) -> tl.tuple:
    POSITION: tl.constexpr = tl.int64 if WIDE else tl.int32
    nowhere = tl.full(like.shape, POSITION.get_int_max_value(), POSITION)
    return lowest_like(like), nowhere, tl.zeros(like.shape, tl.int64)


@triton.jit
def step(state: tl.tuple, block: tl.tuple, SOURCE: tl.constexpr, TERM: tl.constexpr) -> tl.tuple:
    best, place, unused = state
    lowest = lowest_like(best)
    key = ordered_with_one_zero(block[BITS], SOURCE).to(best.dtype)
    if TERM == REVERSED:
        key = ~key
    else:
        tl.static_assert(TERM == PLAIN)
    key = tl.where(block[USED], tl.where(block[NAN], ~lowest, key), lowest)
    position = tl.where(block[USED], block[POSITIONS], ~lowest_like(place))
    wins = (key > best) | ((key == best) & (position < place))
    return tl.maximum(best, key), tl.where(wins, position, place), unused


@triton.jit
def collapse(state: tl.tuple, counts: tl.tensor) -> tl.tuple:
    keys, places, unused = state
    best = tl.max(keys, 1)
    first = tl.min(tl.where(keys == best[:, None], places, places.dtype.get_int_max_value()), 1)
    return best, first, tl.sum(unused, 1)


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
    return tl.where(count > 0, state[1].to(tl.int64), -1)
