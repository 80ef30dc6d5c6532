"""Products. The state is a fraction, an exponent and, for integers, the product's low 64 bits.

A row's lanes, and a lane's steps, must number under 1,000, so that a product of fractions cannot overflow.
"""

import triton
import triton.language as tl

from tilefold.gpu.kernels.folds.common import BITS, LOW_WORD, USED
from tilefold.gpu.kernels.numbers import BFLOAT, as_double, as_integer, from_double, from_whole, unwrap


@triton.jit
def start(like: tl.tensor, SOURCE: tl.constexpr, WIDE: tl.constexpr) -> tl.tuple:
    zeros = tl.zeros(like.shape, tl.int64)
    return (zeros + 1).to(tl.float64), zeros, zeros + 1


@triton.jit
def _split(x: tl.tensor) -> tl.tuple:
    """Split a normal float64 into a fraction from 1 to 2 and an exponent. Zero, infinity and NaN stay as they are."""
    bits = x.to(tl.int64, bitcast=True)
    field = (bits >> 52) & 0x7FF
    exponent = tl.where(((field + 1) & 0x7FE) != 0, field - 1023, 0)
    return (bits - (exponent << 52)).to(tl.float64, bitcast=True), exponent


@triton.jit
def step(state: tl.tuple, block: tl.tuple, SOURCE: tl.constexpr, TERM: tl.constexpr) -> tl.tuple:
    x = tl.where(block[USED], as_double(block[BITS], SOURCE), 1.0)
    is_subnormal = tl.abs(x) < 2.0**-1022
    fraction, exponent = _split(tl.where(is_subnormal, x * 2.0**64, x))
    low = state[2]
    if SOURCE < BFLOAT:
        low *= tl.where(block[USED], as_integer(block[BITS], SOURCE), 1)
    return state[0] * fraction, state[1] + (exponent - 64 * is_subnormal.to(tl.int64)), low


@triton.jit
def _product_of_rows(x: tl.tensor) -> tl.tensor:
    is_last = tl.arange(0, x.shape[1])[None, :] == x.shape[1] - 1
    return tl.sum(tl.where(is_last, tl.cumprod(x, 1).to(tl.int64, bitcast=True), 0), 1).to(x.dtype, bitcast=True)


@triton.jit
def collapse(state: tl.tuple, counts: tl.tensor) -> tl.tuple:
    fractions, early = _split(state[0])
    fraction, late = _split(_product_of_rows(fractions))
    return fraction, tl.sum(state[1] + early, 1) + late, _product_of_rows(state[2])


@triton.jit
def _as_float(state: tl.tuple) -> tl.tensor:
    # The exponent is applied in two halves, each of which is that of a float64.
    exponent = tl.minimum(tl.maximum(state[1], -1200), 1200)
    half = exponent >> 1
    product = state[0] * ((half + 1023) << 52).to(tl.float64, bitcast=True)
    return product * ((exponent - half + 1023) << 52).to(tl.float64, bitcast=True)


@triton.jit
def whole(state: tl.tuple) -> tl.tuple:
    return state[2], unwrap(state[2], _as_float(state))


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
    product = _as_float(state)
    if ENDING == LOW_WORD:
        result = state[2]
    elif SOURCE >= BFLOAT:
        result = from_double(product, KIND, STORED)
    elif KIND >= BFLOAT:
        result = from_double(tl.where(product == 0, 0.0, product), KIND, STORED)  # Integers have no -0.
    else:
        low, high = whole(state)
        result = from_whole(low, high, KIND, STORED)
    return result
