"""Which rank a selection wants from a slice, and what it writes once that is found.

Each slice has one *target* for each quantile or rank. A program's *goal* is a tuple: the values; the indices; a table
of q, or of ranks that lie as the indices do; `wanted`; and each slice's offsets in the values and in the indices.
`wanted` has the number of targets, their stride, the one q or rank, two plotting constants, and the fill value.
With indices, a selection finds an element's place; without, the keys of its rank and the next.
"""

import triton
import triton.language as tl

from tilefold.gpu.kernels.addressing import locate
from tilefold.gpu.kernels.interpolation import between
from tilefold.gpu.kernels.keys import signed_of
from tilefold.gpu.kernels.numbers import double_of_word, from_double, nan_like, ordered, round_half_even, word_like

# The rules. All but the first two are quantile methods, as `QuantileMethod.position` defines them.
GIVEN_RANKS, ONE_RANK, PLOTTED, LINEAR, MIDPOINT, AVERAGED_INVERTED_CDF = map(tl.constexpr, range(6))
LOWER, HIGHER, NEAREST, INVERTED_CDF, CLOSEST_OBSERVATION = map(tl.constexpr, range(6, 11))


@triton.jit
def results_at(kept: tl.tuple, rows: tl.tensor) -> tl.tuple:
    return locate(rows, kept[0], kept[3]), locate(rows, kept[0], kept[4])


@triton.jit
def _position(count: tl.tensor, q: tl.tensor, wanted: tl.tuple, RULE: tl.constexpr) -> tl.tensor:
    linear, stepped = (count - 1) * q, count * q - 1
    if RULE == PLOTTED:
        position = count * q + (q * double_of_word(wanted[4], count) + double_of_word(wanted[3], count)) - 1
    elif RULE == LINEAR:
        position = linear
    elif RULE == MIDPOINT:
        position = (tl.floor(linear) + tl.ceil(linear)) * 0.5
    elif RULE == AVERAGED_INVERTED_CDF:
        position = (tl.ceil(stepped) + tl.floor(stepped) + 1) * 0.5
    elif RULE == LOWER:
        position = tl.floor(linear)
    elif RULE == HIGHER:
        position = tl.ceil(linear)
    elif RULE == NEAREST:
        position = round_half_even(linear)
    elif RULE == INVERTED_CDF:
        position = tl.ceil(stepped)
    else:
        tl.static_assert(RULE == CLOSEST_OBSERVATION)
        position = round_half_even(count * q) - 1
    return tl.minimum(tl.maximum(position, 0.0), count - 1)


@triton.jit
def aim(
    goal: tl.tuple,
    target: tl.tensor,
    is_slice: tl.tensor,
    visible: tl.tensor,
    nans: tl.tensor,
    RULE: tl.constexpr,
    SKIPNA: tl.constexpr,
) -> tl.tuple:
    """The rank among the visible elements, the weight of the next, whether nothing is left, and whether any shows.

    A NaN that spoils a quantile is its element, and so is the first of a slice that has only NaN.
    """
    weight = tl.zeros_like(visible).to(tl.float64)
    if RULE <= ONE_RANK:
        if RULE == GIVEN_RANKS:
            rank = tl.load(goal[2] + goal[5] + target.to(tl.int64) * goal[3][1], mask=is_slice, other=0)
        else:
            rank = word_like(goal[3][2], visible)
        is_empty = (rank < 0) | (rank >= visible)
        rank = tl.where(is_empty, 0, rank).to(visible.dtype)
    else:
        numbers = visible - nans
        q = double_of_word(goal[3][2] if goal[2] is None else tl.load(goal[2] + target), visible)
        position = _position(tl.maximum(numbers, 1).to(tl.float64), q, goal[3], RULE)
        if not SKIPNA:
            position = tl.where(nans > 0, numbers.to(tl.float64), position)
        rank, is_empty = position.to(visible.dtype), (numbers if SKIPNA else visible) == 0
        if RULE < LOWER:
            weight = position - tl.floor(position)
    return rank, weight, is_empty, visible > 0


@triton.jit
def _store_value(goal: tl.tuple, target: tl.tensor, is_slice: tl.tensor, is_empty: tl.tensor, value: tl.tensor) -> None:
    if goal[3][5] is not None:
        value = tl.where(is_empty, word_like(goal[3][5], value).to(value.dtype), value)
    tl.store(goal[0] + goal[4] + target.to(tl.int64) * goal[3][1], value, mask=is_slice)


@triton.jit
def deliver_place(
    slices: tl.tuple,
    goal: tl.tuple,
    target: tl.tensor,
    aimed: tl.tuple,
    index: tl.tensor,
    SOURCE: tl.constexpr,
    RULE: tl.constexpr,
) -> None:
    is_empty, index = aimed[2], index.to(tl.int64)
    place = tl.where(is_empty, -1 if RULE <= ONE_RANK else 0, index)
    tl.store(goal[1] + goal[5] + target.to(tl.int64) * goal[3][1], place, mask=slices[4])
    if goal[0] is not None:
        exists = slices[4] & aimed[3] & (place == index) & (index < slices[6])
        bits = tl.load(slices[0] + slices[2] + locate(index, slices[5][0], slices[5][1]), mask=exists, other=0)
        value = tl.where(exists, bits, from_double(nan_like(index), SOURCE, bits.dtype))
        _store_value(goal, target, slices[4], is_empty, value)


@triton.jit
def deliver_value(
    slices: tl.tuple,
    goal: tl.tuple,
    target: tl.tensor,
    aimed: tl.tuple,
    lower: tl.tensor,
    upper: tl.tensor,
    SOURCE: tl.constexpr,
    KIND: tl.constexpr,
) -> None:
    """From the keys of the rank and the next. The second may be anything if it has no weight."""
    ELEMENT: tl.constexpr = slices[0].dtype.element_ty
    STORED: tl.constexpr = goal[0].dtype.element_ty
    a = ordered(signed_of(lower, ELEMENT), SOURCE)
    b = ordered(signed_of(tl.where(aimed[1] > 0, upper, lower), ELEMENT), SOURCE)
    value = tl.where(aimed[2], from_double(nan_like(a), KIND, STORED), between(a, b, aimed[1], SOURCE, KIND, STORED))
    _store_value(goal, target, slices[4], aimed[2], value)
