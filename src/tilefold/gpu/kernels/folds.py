"""The arithmetic of the reductions. A fold's state is three tensors, of which it may use fewer."""

import triton
import triton.language as tl

from tilefold.gpu.kernels.numbers import (
    BFLOAT,
    BOOL,
    UNSIGNED,
    as_double,
    as_integer,
    as_two_doubles,
    from_double,
    from_whole,
    ordered,
    round_half_even,
    unwrap,
)

# FLOAT_SUM: a float64.  CAREFUL_SUM: float64s of usual, huge and tiny terms, the last two scaled.
# INTEGER_SUM: limbs of 2**0, 2**32 and 2**64.  PRODUCT: a fraction, an exponent, and an integer's low 64 bits.
# LARGEST, SMALLEST: a key, inverted for the smallest.  COUNT: nothing but the count that any fold can keep.
FLOAT_SUM, CAREFUL_SUM, INTEGER_SUM, PRODUCT, COUNT, LARGEST, SMALLEST = map(tl.constexpr, range(7))
PLAIN, MAGNITUDE, SQUARE = map(tl.constexpr, range(3))  # terms
CONVERT, WRAP, DIVIDE, ROOT = map(tl.constexpr, range(4))  # endings
_LIMB = tl.constexpr(0xFFFFFFFF)


@triton.jit
def start(like: tl.tensor, FOLD: tl.constexpr) -> tl.tuple:
    """The state of no elements. `like` has the shape, and the type of a key."""
    zeros = tl.zeros(like.shape, tl.int64)
    if FOLD <= CAREFUL_SUM:
        state = zeros.to(tl.float64), zeros.to(tl.float64), zeros.to(tl.float64)
    elif FOLD == PRODUCT:
        state = (zeros + 1).to(tl.float64), zeros, zeros + 1
    elif FOLD >= LARGEST:
        state = tl.full(like.shape, like.dtype.get_int_min_value(), like.dtype), zeros, zeros
    else:
        state = zeros, zeros, zeros
    return state


@triton.jit
def _split(x: tl.tensor) -> tl.tuple:
    """A normal float64 as a fraction from 1 to 2 and an exponent. Zero, infinity and NaN stay as they are."""
    bits = x.to(tl.int64, bitcast=True)
    field = (bits >> 52) & 0x7FF
    exponent = tl.where(((field + 1) & 0x7FE) != 0, field - 1023, 0)
    return (bits - (exponent << 52)).to(tl.float64, bitcast=True), exponent


@triton.jit
def _float_terms(x: tl.tensor, FOLD: tl.constexpr, TERM: tl.constexpr) -> tl.tuple:
    size = tl.abs(x)
    if TERM == MAGNITUDE:
        x = size
    if FOLD == FLOAT_SUM:
        terms = x * x if TERM == SQUARE else x, tl.zeros_like(x), tl.zeros_like(x)
    elif TERM == SQUARE:
        huge, tiny = tl.where(size > 2.0**450, x, 0.0) * 2.0**-600, tl.where(size < 2.0**-500, x, 0.0) * 2.0**600
        usual = tl.where((size > 2.0**450) | (size < 2.0**-500), 0.0, x)
        terms = usual * usual, huge * huge, tiny * tiny
    else:
        terms = tl.where(size > 2.0**900, 0.0, x), tl.where(size > 2.0**900, x, 0.0) * 2.0**-128, tl.zeros_like(x)
    return terms


@triton.jit
def _integer_terms(bits: tl.tensor, KIND: tl.constexpr, TERM: tl.constexpr) -> tl.tuple:
    WIDTH: tl.constexpr = bits.dtype.primitive_bitwidth
    x = as_integer(bits, KIND)
    zeros = tl.zeros_like(x)
    if TERM != PLAIN and KIND != UNSIGNED:
        x = tl.where(x < 0, -x, x)
    # A square of 2**64 or more saturates any integer type, so it only has to stay that large.
    beyond = ((x >> 32) != 0).to(tl.int64) if TERM == SQUARE and WIDTH == 64 else zeros
    if TERM == SQUARE:
        x = x * x
    if (16 if TERM == SQUARE else 32) >= WIDTH:
        terms = x, zeros, zeros
    elif TERM == PLAIN and KIND != UNSIGNED:
        terms = x & _LIMB, x >> 32, zeros
    else:
        terms = x & _LIMB, (x >> 32) & _LIMB, beyond
    return terms


@triton.jit
def terms_of(
    bits: tl.tensor,
    used: tl.tensor,
    nan: tl.tensor,
    key_like: tl.tensor,
    KIND: tl.constexpr,
    FOLD: tl.constexpr,
    TERM: tl.constexpr,
) -> tl.tuple:
    """Each element as a state of its own."""
    nothing = start(key_like, FOLD)
    if FOLD <= CAREFUL_SUM:
        terms = _float_terms(as_double(tl.where(used, bits, tl.zeros_like(bits)), KIND), FOLD, TERM)
    elif FOLD == INTEGER_SUM:
        terms = _integer_terms(tl.where(used, bits, tl.zeros_like(bits)), KIND, TERM)
    elif FOLD == PRODUCT:
        x = tl.where(used, as_double(bits, KIND), 1.0)
        subnormal = tl.abs(x) < 2.0**-1022
        fraction, exponent = _split(tl.where(subnormal, x * 2.0**64, x))
        low = tl.where(used, as_integer(bits, KIND), 1) if KIND < BFLOAT else nothing[2]
        terms = fraction, exponent - 64 * subnormal.to(tl.int64), low
    elif FOLD == COUNT:
        terms = nothing
    else:
        key = ordered(bits, KIND).to(key_like.dtype)
        key = tl.where(nan, ~nothing[0], key if FOLD == LARGEST else ~key)
        terms = tl.where(used, key, nothing[0]), nothing[1], nothing[2]
    return terms


@triton.jit
def combine(a: tl.tuple, b: tl.tuple, FOLD: tl.constexpr) -> tl.tuple:
    if FOLD == PRODUCT:
        state = a[0] * b[0], a[1] + b[1], a[2] * b[2]
    elif FOLD >= LARGEST:
        state = tl.maximum(a[0], b[0]), a[1], a[2]
    else:
        state = a[0] + b[0], a[1] + b[1], a[2] + b[2]
    return state


@triton.jit
def _product_of_rows(x: tl.tensor) -> tl.tensor:
    is_last = tl.arange(0, x.shape[1])[None, :] == x.shape[1] - 1
    return tl.sum(tl.where(is_last, tl.cumprod(x, 1).to(tl.int64, bitcast=True), 0), 1).to(x.dtype, bitcast=True)


@triton.jit
def collapse(state: tl.tuple, FOLD: tl.constexpr) -> tl.tuple:
    """Join each row. A product's rows, and its steps, must number under 1,000, so that fractions cannot overflow."""
    a, b, c = state[0], state[1], state[2]
    if FOLD == PRODUCT:
        fractions, early = _split(a)
        fraction, late = _split(_product_of_rows(fractions))
        joined = fraction, tl.sum(b + early, 1) + late, _product_of_rows(c)
    elif FOLD >= LARGEST:
        joined = tl.max(a, 1), tl.sum(b, 1), tl.sum(c, 1)
    elif FOLD == INTEGER_SUM:
        low = tl.sum(a, 1)
        middle = tl.sum(b, 1) + (low >> 32)
        joined = low & _LIMB, middle & _LIMB, tl.sum(c, 1) + (middle >> 32)
    else:
        joined = tl.sum(a, 1), tl.sum(b, 1), tl.sum(c, 1)
    return joined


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
def _product_result(
    state: tl.tuple, SOURCE: tl.constexpr, ENDING: tl.constexpr, KIND: tl.constexpr, STORED: tl.constexpr
) -> tl.tensor:
    exponent = tl.minimum(tl.maximum(state[1], -1200), 1200)
    half = exponent >> 1
    product = state[0] * ((half + 1023) << 52).to(tl.float64, bitcast=True)
    product *= ((exponent - half + 1023) << 52).to(tl.float64, bitcast=True)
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
    if SOURCE >= BFLOAT or KIND >= BFLOAT:
        no_value = count == 0
        if SOURCE >= BFLOAT:
            no_value |= key == key.dtype.get_int_max_value()
        nan = from_double(tl.full(key.shape, 0x7FF8 << 48, tl.int64).to(tl.float64, bitcast=True), KIND, STORED)
    if SOURCE >= BFLOAT:
        result = from_double(as_double(bits, SOURCE), KIND, STORED)
    else:
        low = as_integer(bits, SOURCE)
        result = from_whole(low, tl.zeros_like(low) if SOURCE == UNSIGNED else low >> 63, KIND, STORED)
    if SOURCE >= BFLOAT or KIND >= BFLOAT:
        result = tl.where(no_value, nan, result)
    return result


@triton.jit
def finish(
    state: tl.tuple,
    count: tl.tensor,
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
    else:
        result = _extreme_result(state[0], count, FOLD, SOURCE, ELEMENT, KIND, STORED)
    return result
