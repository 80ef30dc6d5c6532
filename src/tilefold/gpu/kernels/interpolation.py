"""The number between two elements, with the roundings of cpu/select/ranks.py, so that the bits agree."""

import triton
import triton.language as tl

from tilefold.gpu.kernels.numbers import (
    BFLOAT,
    BOOL,
    as_double,
    as_two_doubles,
    as_whole,
    from_double,
    from_whole,
    round_half_even,
    round_to_odd,
    two_sum,
)


@triton.jit
def _is_finite(x: tl.tensor) -> tl.tensor:
    return x - x == 0


@triton.jit
def _sum_of_wholes(a: tl.tuple, b: tl.tuple) -> tl.tuple:
    low = a[0] + b[0]
    return low, a[1] + b[1] + (low.to(tl.uint64, bitcast=True) < a[0].to(tl.uint64, bitcast=True)).to(tl.int64)


@triton.jit
def _plus(whole: tl.tuple, steps: tl.tensor) -> tl.tuple:
    low = steps.to(tl.int64)
    return _sum_of_wholes(whole, (low, low >> 63))


@triton.jit
def _halfway_between_floats(a: tl.tensor, b: tl.tensor, KIND: tl.constexpr, STORED: tl.constexpr) -> tl.tensor:
    """Rounded once, with no overflow."""
    rounded, lost = two_sum(a, b)
    mean, lost = (
        tl.where(_is_finite(rounded), rounded * 0.5, a * 0.5 + b * 0.5),
        tl.where(_is_finite(rounded), lost, 0.0),
    )
    if KIND == BOOL:
        mean = rounded
    elif KIND < BFLOAT:
        is_false_tie = (lost != 0) & (tl.abs(mean - round_half_even(mean)) == 0.5)
        mean = tl.where(is_false_tie, tl.where(lost < 0, mean - 0.5, mean + 0.5), mean)
    elif tl.int64 != STORED:
        mean = round_to_odd(mean, lost)
    return from_double(mean, KIND, STORED)


@triton.jit
def _between_floats(a: tl.tensor, b: tl.tensor, weight: tl.tensor) -> tl.tensor:
    """Measured from the nearer end, as in NumPy, unless the distance is infinite."""
    distance = b - a
    usual = tl.where(weight < 0.5, a + distance * weight, b - distance * (1 - weight))
    return tl.where((weight == 0) | (a == b), a, tl.where(_is_finite(distance), usual, a * (1 - weight) + b * weight))


@triton.jit
def _halfway_between_wholes(a: tl.tuple, b: tl.tuple, KIND: tl.constexpr, STORED: tl.constexpr) -> tl.tensor:
    low, high = _sum_of_wholes(a, b)
    if KIND == BOOL or KIND >= BFLOAT:
        nearest, lost = as_two_doubles(low, high)
        result = from_double((nearest if tl.int64 == STORED else round_to_odd(nearest, lost)) * 0.5, KIND, STORED)
    else:
        half = ((low >> 1) & 0x7FFFFFFFFFFFFFFF) | (high << 63)
        low, high = _plus((half, high >> 1), low & half & 1)  # a tie goes to even
        result = from_whole(low, high, KIND, STORED)
    return result


@triton.jit
def _between_wholes(a: tl.tuple, b: tl.tuple, weight: tl.tensor, KIND: tl.constexpr, STORED: tl.constexpr) -> tl.tensor:
    """Only the offset from the nearer end passes through float64, which cannot hold the ends themselves."""
    end, end_high = tl.where(weight < 0.5, a[0], b[0]), tl.where(weight < 0.5, a[1], b[1])
    distance = (b[0] - a[0]).to(tl.uint64, bitcast=True).to(tl.float64)
    offset = distance * tl.where(weight < 0.5, weight, tl.where(weight == 0.5, 0.0, weight - 1))
    if KIND != BOOL and KIND < BFLOAT:  # from an even number, so that ties go to even
        low, high = _plus((end & -2, end_high), round_half_even(offset + (end & 1).to(tl.float64)))
        result = from_whole(low, high, KIND, STORED)
    else:
        steps = round_half_even(offset)
        low, high = _plus((end, end_high), steps)
        nearest, lost = as_two_doubles(low, high)
        inexact = from_double(nearest + (lost + (offset - steps)), KIND, STORED)
        result = tl.where(steps == offset, from_whole(low, high, KIND, STORED), inexact)
    return result


@triton.jit
def between(
    a: tl.tensor, b: tl.tensor, weight: tl.tensor, SOURCE: tl.constexpr, KIND: tl.constexpr, STORED: tl.constexpr
) -> tl.tensor:
    if SOURCE < BFLOAT and a.dtype == tl.int64:
        halfway = _halfway_between_wholes(as_whole(a, SOURCE), as_whole(b, SOURCE), KIND, STORED)
        weighted = _between_wholes(as_whole(a, SOURCE), as_whole(b, SOURCE), weight, KIND, STORED)
    else:
        halfway = _halfway_between_floats(as_double(a, SOURCE), as_double(b, SOURCE), KIND, STORED)
        weighted = from_double(_between_floats(as_double(a, SOURCE), as_double(b, SOURCE), weight), KIND, STORED)
    return tl.where(weight == 0.5, halfway, weighted)
