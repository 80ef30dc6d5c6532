"""The arithmetic of the reductions. A fold's state is three tensors, of which it may use fewer."""

import triton
import triton.language as tl

from tilefold.gpu.kernels import moments
from tilefold.gpu.kernels.numbers import (
    BFLOAT,
    SIGNED,
    UNSIGNED,
    as_double,
    as_integer,
    ordered,
    ordered_with_one_zero,
)

# FLOAT_SUM: a float64.  CAREFUL_SUM: float64s of usual, huge and tiny terms, the last two scaled.
# INTEGER_SUM: limbs of 2**0, 2**32 and 2**64.  PRODUCT: a fraction, an exponent, and an integer's low 64 bits.
# COUNT: nothing but the count that any fold can keep.  MOMENTS: see moments.py.
# LARGEST, SMALLEST: a key, inverted for the smallest.  FIRST_LARGEST, FIRST_SMALLEST: that key, and its position.
FLOAT_SUM, CAREFUL_SUM, INTEGER_SUM, PRODUCT, COUNT, MOMENTS = map(tl.constexpr, range(6))
FIRST_LARGEST, FIRST_SMALLEST, LARGEST, SMALLEST = map(tl.constexpr, range(6, 10))
PLAIN, MAGNITUDE, SQUARE = map(tl.constexpr, range(3))  # terms
_LIMB = tl.constexpr(0xFFFFFFFF)


@triton.jit
def start(like: tl.tensor, SOURCE: tl.constexpr, FOLD: tl.constexpr, WIDE: tl.constexpr) -> tl.tuple:
    """The state of no elements. `like` has the shape, and the type of a key."""
    zeros, lowest = tl.zeros(like.shape, tl.int64), tl.full(like.shape, like.dtype.get_int_min_value(), like.dtype)
    if FOLD == MOMENTS and SOURCE < BFLOAT and like.dtype == tl.int64:
        state = zeros, zeros.to(tl.float64), zeros.to(tl.float64)
    elif FOLD <= CAREFUL_SUM or FOLD == MOMENTS:
        state = zeros.to(tl.float64), zeros.to(tl.float64), zeros.to(tl.float64)
    elif FOLD == PRODUCT:
        state = (zeros + 1).to(tl.float64), zeros, zeros + 1
    elif FOLD >= LARGEST:
        state = lowest, zeros, zeros
    elif FOLD >= FIRST_LARGEST:
        PLACE: tl.constexpr = tl.int64 if WIDE else tl.int32
        state = lowest, tl.full(like.shape, PLACE.get_int_max_value(), PLACE), zeros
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
def _key_of_magnitude(bits: tl.tensor, KIND: tl.constexpr) -> tl.tensor:
    """That of a signed integer is an unsigned one's."""
    if KIND >= BFLOAT:
        key = bits & bits.dtype.get_int_max_value()
    elif KIND == SIGNED:
        key = ordered(tl.where(bits < 0, -bits, bits), UNSIGNED)
    else:
        key = ordered(bits, KIND)
    return key


@triton.jit
def terms_of(
    bits: tl.tensor,
    used: tl.tensor,
    nan: tl.tensor,
    positions: tl.tensor,
    nothing: tl.tuple,
    KIND: tl.constexpr,
    FOLD: tl.constexpr,
    TERM: tl.constexpr,
) -> tl.tuple:
    """Each element as a state of its own."""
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
    elif FOLD >= LARGEST:
        key = (_key_of_magnitude(bits, KIND) if TERM == MAGNITUDE else ordered(bits, KIND)).to(nothing[0].dtype)
        key = tl.where(nan, ~nothing[0], key if FOLD == LARGEST else ~key)
        terms = tl.where(used, key, nothing[0]), nothing[1], nothing[2]
    else:
        tl.static_assert(FOLD >= FIRST_LARGEST)
        key = ordered_with_one_zero(bits, KIND).to(nothing[0].dtype)
        key = tl.where(nan, ~nothing[0], key if FOLD == FIRST_LARGEST else ~key)
        terms = tl.where(used, key, nothing[0]), tl.where(used, positions, nothing[1]), nothing[2]
    return terms


@triton.jit
def combine(a: tl.tuple, b: tl.tuple, FOLD: tl.constexpr) -> tl.tuple:
    if FOLD == PRODUCT:
        state = a[0] * b[0], a[1] + b[1], a[2] * b[2]
    elif FOLD >= LARGEST:
        state = tl.maximum(a[0], b[0]), a[1], a[2]
    elif FOLD >= FIRST_LARGEST:
        wins = (b[0] > a[0]) | ((b[0] == a[0]) & (b[1] < a[1]))
        state = tl.maximum(a[0], b[0]), tl.where(wins, b[1], a[1]), a[2]
    else:
        state = a[0] + b[0], a[1] + b[1], a[2] + b[2]
    return state


@triton.jit
def _product_of_rows(x: tl.tensor) -> tl.tensor:
    is_last = tl.arange(0, x.shape[1])[None, :] == x.shape[1] - 1
    return tl.sum(tl.where(is_last, tl.cumprod(x, 1).to(tl.int64, bitcast=True), 0), 1).to(x.dtype, bitcast=True)


@triton.jit
def collapse(state: tl.tuple, counts: tl.tensor, FOLD: tl.constexpr) -> tl.tuple:
    """Join each row. A product's rows, and its steps, must number under 1,000, so that fractions cannot overflow."""
    a, b, c = state[0], state[1], state[2]
    if FOLD == PRODUCT:
        fractions, early = _split(a)
        fraction, late = _split(_product_of_rows(fractions))
        joined = fraction, tl.sum(b + early, 1) + late, _product_of_rows(c)
    elif FOLD >= LARGEST:
        joined = tl.max(a, 1), tl.sum(b, 1), tl.sum(c, 1)
    elif FOLD >= FIRST_LARGEST:
        best = tl.max(a, 1)
        joined = best, tl.min(tl.where(a == best[:, None], b, b.dtype.get_int_max_value()), 1), tl.sum(c, 1)
    elif FOLD == MOMENTS:
        joined = moments.joined(state, counts)
    elif FOLD == INTEGER_SUM:
        low = tl.sum(a, 1)
        middle = tl.sum(b, 1) + (low >> 32)
        joined = low & _LIMB, middle & _LIMB, tl.sum(c, 1) + (middle >> 32)
    else:
        joined = tl.sum(a, 1), tl.sum(b, 1), tl.sum(c, 1)
    return joined
