"""Elements from their bits, and results rounded once into bits."""

import triton
import triton.language as tl

BOOL, SIGNED, UNSIGNED, BFLOAT, FLOAT = map(tl.constexpr, range(5))  # kinds of element; the last two are floats


@triton.jit
def as_integer(bits: tl.tensor, KIND: tl.constexpr) -> tl.tensor:
    """An int64. A uint64 keeps its bits."""
    if KIND == BOOL:
        number = (bits != 0).to(tl.int64)
    elif KIND == UNSIGNED and bits.dtype != tl.int64:
        number = bits.to(tl.int64) & (2 * bits.dtype.get_int_max_value() + 1)
    else:
        number = bits.to(tl.int64)
    return number


@triton.jit
def as_whole(bits: tl.tensor, KIND: tl.constexpr) -> tl.tuple:
    """The low and high words of a 128-bit integer."""
    low = as_integer(bits, KIND)
    return low, tl.zeros_like(low) if KIND == UNSIGNED else low >> 63


@triton.jit
def word_like(word: tl.tensor, like: tl.tensor) -> tl.tensor:
    """An int64 in each lane. The interpreter gives an argument the narrowest type that holds it."""
    return tl.zeros_like(like).to(tl.int64) + word


@triton.jit
def double_of_word(word: tl.tensor, like: tl.tensor) -> tl.tensor:
    return word_like(word, like).to(tl.float64, bitcast=True)


@triton.jit
def nan_like(like: tl.tensor) -> tl.tensor:
    return tl.full(like.shape, 0x7FF8 << 48, tl.int64).to(tl.float64, bitcast=True)


@triton.jit
def as_single(bits: tl.tensor, KIND: tl.constexpr) -> tl.tensor:
    """A float of up to 32 bits, as float32."""
    if KIND == BFLOAT:
        x = (bits.to(tl.int32) << 16).to(tl.float32, bitcast=True)
    elif bits.dtype == tl.int16:
        x = bits.to(tl.float16, bitcast=True).to(tl.float32)
    else:
        x = bits.to(tl.float32, bitcast=True)
    return x


@triton.jit
def as_double(bits: tl.tensor, KIND: tl.constexpr) -> tl.tensor:
    if KIND == FLOAT and bits.dtype == tl.int64:
        x = bits.to(tl.float64, bitcast=True)
    elif KIND >= BFLOAT:
        x = as_single(bits, KIND).to(tl.float64)
    elif KIND == UNSIGNED and bits.dtype == tl.int64:
        x = bits.to(tl.uint64, bitcast=True).to(tl.float64)
    else:
        x = as_integer(bits, KIND).to(tl.float64)
    return x


@triton.jit
def is_nan(bits: tl.tensor, KIND: tl.constexpr) -> tl.tensor:
    if KIND < BFLOAT:
        found = bits != bits
    elif bits.dtype == tl.int16:
        found = (bits & 0x7FFF) > (0x7F80 if KIND == BFLOAT else 0x7C00)
    elif bits.dtype == tl.int32:
        found = (bits & 0x7FFFFFFF) > 0x7F800000
    else:
        found = (bits & 0x7FFFFFFFFFFFFFFF) > 0x7FF0000000000000
    return found


@triton.jit
def ordered(bits: tl.tensor, KIND: tl.constexpr) -> tl.tensor:
    """Signed integers in the elements' order, with -0 just below +0. But for bools, it is its own inverse."""
    if KIND == BOOL:
        key = (bits != 0).to(bits.dtype)
    elif KIND == UNSIGNED:
        key = bits ^ bits.dtype.get_int_min_value()
    elif KIND == SIGNED:
        key = bits
    else:
        key = tl.where(bits < 0, bits ^ bits.dtype.get_int_max_value(), bits)
    return key


@triton.jit
def ordered_with_one_zero(bits: tl.tensor, KIND: tl.constexpr) -> tl.tensor:
    key = ordered(bits, KIND)
    return tl.where(key == -1, tl.zeros_like(key), key) if KIND >= BFLOAT else key


@triton.jit
def two_sum(a: tl.tensor, b: tl.tensor) -> tl.tuple:
    """The rounded sum, and what the rounding lost."""
    nearest = a + b
    share = nearest - a
    return nearest, (a - (nearest - share)) + (b - share)


@triton.jit
def round_to_odd(nearest: tl.tensor, lost: tl.tensor) -> tl.tensor:
    """A float64 that rounds to any narrower float as `nearest + lost` would."""
    is_too_large = (lost != 0) & ((nearest < 0) != (lost < 0))
    odd = (nearest.to(tl.int64, bitcast=True) - is_too_large.to(tl.int64)) | (lost != 0).to(tl.int64)
    return odd.to(tl.float64, bitcast=True)


@triton.jit
def round_half_even(x: tl.tensor) -> tl.tensor:
    size = tl.abs(x)
    whole = tl.where(size < 2.0**52, (size + 2.0**52) - 2.0**52, size)
    return tl.where(x < 0, -whole, whole)


@triton.jit
def from_single(x: tl.tensor, KIND: tl.constexpr, STORED: tl.constexpr) -> tl.tensor:
    """A float32 as a float of up to 32 bits, to nearest, ties to even."""
    bits = x.to(tl.int32, bitcast=True)
    if KIND == BFLOAT:
        result = tl.where(x == x, (bits + 0x7FFF + ((bits >> 16) & 1)) >> 16, 0x7FC0).to(tl.int16)
    elif tl.int16 == STORED:
        result = x.to(tl.float16).to(tl.int16, bitcast=True)
    else:
        result = bits
    return result


@triton.jit
def from_double(x: tl.tensor, KIND: tl.constexpr, STORED: tl.constexpr) -> tl.tensor:
    """To nearest, ties to even. An integer type saturates, and takes NaN to 0."""
    if KIND == BOOL:
        result = (tl.abs(x) > 0).to(STORED)
    elif KIND == FLOAT and tl.int64 == STORED:
        result = x.to(tl.int64, bitcast=True)
    elif KIND >= BFLOAT:
        single = x.to(tl.float32)
        if tl.int16 == STORED:  # round to odd first, so that the second rounding gives what one would
            back = single.to(tl.float64)
            odd = (single.to(tl.int32, bitcast=True) - (tl.abs(back) > tl.abs(x)).to(tl.int32)) | (back != x).to(
                tl.int32
            )
            single = odd.to(tl.float32, bitcast=True)
        result = from_single(single, KIND, STORED)
    else:
        whole = round_half_even(tl.where(x == x, tl.minimum(tl.maximum(x, -(2.0**65)), 2.0**65), 0.0))
        upper = tl.floor(whole * 2.0**-32)
        low = (upper.to(tl.int64) << 32) + (whole - upper * 2.0**32).to(tl.int64)
        result = _saturated(low, upper.to(tl.int64) >> 32, KIND, STORED)
    return result


@triton.jit
def _saturated(low: tl.tensor, high: tl.tensor, KIND: tl.constexpr, STORED: tl.constexpr) -> tl.tensor:
    if KIND == UNSIGNED and tl.int64 == STORED:
        result = tl.where(high == 0, low, -(high > 0).to(tl.int64))
    else:
        lowest = tl.full(low.shape, STORED.get_int_min_value(), tl.int64)
        highest = ~lowest
        if KIND == UNSIGNED:
            lowest, highest = lowest - lowest, highest - lowest
        fitted = tl.minimum(tl.maximum(low, lowest), highest)
        result = tl.where(high == low >> 63, fitted, tl.where(high < 0, lowest, highest)).to(STORED)
    return result


@triton.jit
def as_two_doubles(low: tl.tensor, high: tl.tensor) -> tl.tuple:
    """`high * 2**64 + low`, with `low` unsigned: the nearest float64, and what that leaves out."""
    upper = high.to(tl.float64) * 2.0**64 + ((low >> 48) & 0xFFFF).to(tl.float64) * 2.0**48
    lower = (low & ((1 << 48) - 1)).to(tl.float64)
    return two_sum(upper, lower)


@triton.jit
def unwrap(low: tl.tensor, estimate: tl.tensor) -> tl.tensor:
    """The high word of the integer near `estimate` that has these low 64 bits."""
    bounded = tl.minimum(tl.maximum(estimate, -(2.0**80)), 2.0**80)
    return round_half_even((bounded - low.to(tl.uint64, bitcast=True).to(tl.float64)) * 2.0**-64).to(tl.int64)


@triton.jit
def from_whole(low: tl.tensor, high: tl.tensor, KIND: tl.constexpr, STORED: tl.constexpr) -> tl.tensor:
    if KIND == BOOL:
        result = ((low | high) != 0).to(STORED)
    elif KIND < BFLOAT:
        result = _saturated(low, high, KIND, STORED)
    else:
        nearest, lost = as_two_doubles(low, high)
        result = from_double(nearest if tl.int64 == STORED else round_to_odd(nearest, lost), KIND, STORED)
    return result
