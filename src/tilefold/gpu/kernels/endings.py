"""From a fold's total to its result, which is rounded once."""

import triton
import triton.language as tl

from tilefold.gpu.kernels import moments
from tilefold.gpu.kernels.folds import (
    CAREFUL_SUM,
    COUNT,
    FIRST_LARGEST,
    INTEGER_SUM,
    LARGEST,
    MAGNITUDE,
    MOMENTS,
    PRODUCT,
    SMALLEST,
    SQUARE,
)
from tilefold.gpu.kernels.numbers import (
    BFLOAT,
    BOOL,
    SIGNED,
    UNSIGNED,
    as_double,
    as_two_doubles,
    as_whole,
    double_of_word,
    from_double,
    from_whole,
    nan_like,
    ordered,
    round_half_even,
    unwrap,
)

CONVERT, WRAP, DIVIDE, ROOT = map(tl.constexpr, range(4))


@triton.jit
def _float_result(
    state: tl.tuple, count: tl.tensor, FOLD: tl.constexpr, TERM: tl.constexpr, ENDING: tl.constexpr
) -> tl.tensor:
    value = state[0]
    scale = tl.full(value.shape, 1.0, tl.float64)  # the sum is `value * scale**2`
    if FOLD == CAREFUL_SUM:
        usual, huge = state[0], state[1]
        UP: tl.constexpr = 2.0**600 if TERM == SQUARE else 2.0**64
        if TERM == SQUARE:
            small = usual < 2.0**-900
            value = tl.where(small, state[2] + usual * UP * UP, usual + state[2] * (1 / UP) * (1 / UP))
            scale = tl.where(small, scale * (1 / UP), scale)
        value = tl.where(huge == 0, value, huge + usual * (1 / UP) * (1 / UP))
        scale = tl.where(huge == 0, scale, tl.full(value.shape, UP, tl.float64))
    if ENDING == DIVIDE:
        value = value / count.to(tl.float64)
    return tl.sqrt(value) * scale if ENDING == ROOT else value * scale * scale


@triton.jit
def _integer_result(
    state: tl.tuple, count: tl.tensor, ENDING: tl.constexpr, KIND: tl.constexpr, STORED: tl.constexpr
) -> tl.tensor:
    low, high = (state[1] << 32) | state[0], state[2]
    estimate = as_two_doubles(low, high)[0]
    if ENDING == WRAP:
        result = low
    elif ENDING == CONVERT:
        result = from_whole(low, high, KIND, STORED)
    elif ENDING == ROOT:
        result = from_double(tl.sqrt(estimate), KIND, STORED)
    elif KIND == BOOL or KIND >= BFLOAT:
        result = from_double(estimate / count.to(tl.float64), KIND, STORED)
    else:  # float64 cannot hold the quotient, so correct it by the exact remainder, from an even start
        divisor = tl.maximum(count, 1)
        quotient = estimate / divisor.to(tl.float64)
        even = round_half_even(quotient * 0.25).to(tl.int64) << 2
        exact = even + round_half_even((low - even * divisor).to(tl.float64) / divisor.to(tl.float64)).to(tl.int64)
        result = from_whole(exact, unwrap(exact, quotient), KIND, STORED)
    return result


@triton.jit
def _float_product(state: tl.tuple) -> tl.tensor:
    exponent = tl.minimum(tl.maximum(state[1], -1200), 1200)
    half = exponent >> 1
    product = state[0] * ((half + 1023) << 52).to(tl.float64, bitcast=True)
    return product * ((exponent - half + 1023) << 52).to(tl.float64, bitcast=True)


@triton.jit
def _product_result(
    state: tl.tuple, SOURCE: tl.constexpr, ENDING: tl.constexpr, KIND: tl.constexpr, STORED: tl.constexpr
) -> tl.tensor:
    product = _float_product(state)
    if ENDING == WRAP:
        result = state[2]
    elif SOURCE >= BFLOAT:
        result = from_double(product, KIND, STORED)
    elif KIND >= BFLOAT:
        result = from_double(tl.where(product == 0, 0.0, product), KIND, STORED)  # integers have no -0
    else:
        result = from_whole(state[2], unwrap(state[2], product), KIND, STORED)
    return result


@triton.jit
def _extreme_result(
    key: tl.tensor,
    count: tl.tensor,
    FOLD: tl.constexpr,
    SOURCE: tl.constexpr,
    ELEMENT: tl.constexpr,
    KIND: tl.constexpr,
    STORED: tl.constexpr,
) -> tl.tensor:
    bits = ordered((key if FOLD == LARGEST else ~key).to(ELEMENT), SOURCE)
    no_value = count == 0
    if SOURCE >= BFLOAT:
        no_value |= key == key.dtype.get_int_max_value()
        result = from_double(as_double(bits, SOURCE), KIND, STORED)
    else:
        low, high = as_whole(bits, SOURCE)
        result = from_whole(low, high, KIND, STORED)
    return tl.where(no_value, from_double(nan_like(key), KIND, STORED), result)


@triton.jit
def overflowed(state: tl.tuple, FOLD: tl.constexpr, KIND: tl.constexpr) -> tl.tensor:
    """Whether an integer sum or product lies outside the 64-bit type of this KIND."""
    if FOLD == PRODUCT:
        low = state[2]
        high = unwrap(low, _float_product(state))
    else:
        tl.static_assert(FOLD == INTEGER_SUM)
        low = (state[1] << 32) | state[0]
        high = state[2]
    return high != (tl.zeros_like(low) if KIND == UNSIGNED else low >> 63)


@triton.jit
def finish(
    state: tl.tuple,
    count: tl.tensor,
    parameter: tl.tensor,
    scale: tl.tensor,
    FOLD: tl.constexpr,
    TERM: tl.constexpr,
    ENDING: tl.constexpr,
    SOURCE: tl.constexpr,
    ELEMENT: tl.constexpr,
    KIND: tl.constexpr,
    STORED: tl.constexpr,
) -> tl.tensor:
    """SOURCE and ELEMENT are the input's kind and storage; KIND and STORED are the result's."""
    if FOLD <= CAREFUL_SUM:
        result = from_double(_float_result(state, count, FOLD, TERM, ENDING), KIND, STORED)
    elif FOLD == INTEGER_SUM:
        result = _integer_result(state, count, ENDING, KIND, STORED)
    elif FOLD == PRODUCT:
        result = _product_result(state, SOURCE, ENDING, KIND, STORED)
    elif FOLD == COUNT:
        result = count
    elif FOLD == MOMENTS:
        variance, undo = moments.variance(state, count, double_of_word(parameter, count)), 1 / scale
        result = from_double(tl.sqrt(variance) * undo if ENDING == ROOT else variance * undo * undo, KIND, STORED)
    elif FOLD < LARGEST:
        tl.static_assert(FOLD >= FIRST_LARGEST)
        result = tl.where(count > 0, state[1].to(tl.int64), -1)
    elif TERM == MAGNITUDE:
        largest = _extreme_result(
            state[0], count, FOLD, UNSIGNED if SOURCE == SIGNED else SOURCE, ELEMENT, KIND, STORED
        )
        result = tl.where(count > 0, largest, tl.zeros_like(largest))
    else:
        tl.static_assert(FOLD <= SMALLEST)
        result = _extreme_result(state[0], count, FOLD, SOURCE, ELEMENT, KIND, STORED)
    return result
