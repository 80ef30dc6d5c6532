"""Which two ranks make a quantile, and the number that lies between the elements at those ranks."""

import math
from collections.abc import Callable

from tilefold.cpu.compiler.markers import inline
from tilefold.cpu.simd.floats import as_float, from_float, load_elements, round_to_integer, round_to_odd, two_sum
from tilefold.cpu.simd.memory import load, store
from tilefold.cpu.simd.numbers import Real, Whole
from tilefold.cpu.simd.vector import Vec, full, maximum, minimum, where
from tilefold.dtypes import BOOL, F32, F64, I64, U64, DType, is_float
from tilefold.modes import QuantileMethod

LANES = 8


def _floor(x: Vec) -> Vec:
    nearest = round_to_integer(x)
    return where(nearest > x, nearest - 1, nearest)


def _ceiling(x: Vec) -> Vec:
    nearest = round_to_integer(x)
    return where(nearest < x, nearest + 1, nearest)


def placed(valid: Vec, q: Vec, method: QuantileMethod, rank_type: DType) -> tuple[Vec, Vec, Vec]:
    """The lower rank, the upper, and the upper one's weight."""
    count = maximum(valid, 1)
    position = minimum(maximum(method.position(count, count.like(q), _floor, _ceiling, round_to_integer), 0), count - 1)
    lower = position.astype(rank_type)
    weight = position - lower.astype(F64)
    return lower, where(weight > 0, lower + 1, lower), weight


def placer(method: QuantileMethod) -> Callable[[int, int, int, int], None]:
    @inline
    def place_one(valid: int, q: int, ranks: int, weight: int) -> None:
        lower, upper, share = placed(full(valid, F64, 1), load(q, F64, 0), method, I64)
        store(ranks, lower)
        store(ranks + 8, upper)
        store(weight, share)

    def place(valid: int, q: int, ranks: int, weight: int) -> None:
        """For one slice: two words of ranks. `q` is the address of a float64."""
        place_one(valid, q, ranks, weight)

    return place


def _as_float64(raw: Vec, dtype: DType) -> Vec:
    return as_float(raw, dtype).astype(F64)


def _halfway(a: Vec, b: Vec, dtype: DType, result: DType) -> Vec:
    """Rounded once, with no overflow."""
    if dtype.itemsize == 8 and not is_float(dtype):
        total = Whole.of(a) + Whole.of(b)
        if is_float(result) and result != F64:
            return from_float(total.rounded_to_odd() * 0.5, result)
        return total.divide(full(2, F64, a.lanes), result).convert(result)
    if dtype == result and dtype in (F32, F64):
        # A sum that is too small to be halved exactly was itself exact, so there is only one rounding.
        return where(abs(a + b) < math.inf, (a + b) * 0.5, a * 0.5 + b * 0.5)
    a, b = _as_float64(a, dtype), _as_float64(b, dtype)
    rounded, lost = two_sum(a, b)
    if result == BOOL:
        return from_float(rounded, result)
    is_finite = abs(rounded) < math.inf
    mean = where(is_finite, rounded * 0.5, a * 0.5 + b * 0.5) if dtype == F64 else rounded * 0.5
    if not is_float(dtype) or result in (dtype, F64):  # what the sum lost cannot change these
        return from_float(mean, result)
    is_inexact = is_finite & (lost != 0)
    if is_float(result):
        return from_float(round_to_odd(mean, is_inexact & ((mean < 0) ^ (lost < 0)), is_inexact), result)
    is_false_tie = is_inexact & (abs(mean - round_to_integer(mean)) == 0.5)
    return from_float(where(is_false_tie, mean + where(lost < 0, mean.like(-0.5), 0.5), mean), result)


def _between_floats(a: Vec, b: Vec, weight: Vec) -> Vec:
    """Measured from the nearer end, as in NumPy, unless the distance is infinite."""
    distance = b - a
    usual = where(weight < 0.5, a + distance * weight, b - distance * (weight.like(1) - weight))
    blended = where(abs(distance) < math.inf, usual, a * (weight.like(1) - weight) + b * weight)
    return where((weight == 0) | (a == b), a, blended)


def _between_wide_integers(a: Vec, b: Vec, weight: Vec, result: DType) -> Vec:
    """Only the offset from the nearer end passes through float64, which cannot hold the ends themselves."""
    end, distance = where(weight < 0.5, a, b), (b - a).view(U64).astype(F64)
    offset = distance * where(weight < 0.5, weight, where(weight == 0.5, weight.like(0), weight - 1))
    if result.kind in "iu":  # from an even number, so that ties go to even
        steps = round_to_integer(offset + (end & 1).astype(F64))
        return (Whole.of(end & -2) + Whole.of(steps.astype(I64))).convert(result)
    steps = round_to_integer(offset)
    whole = Whole.of(end) + Whole.of(steps.astype(I64))
    return where(steps == offset, whole.convert(result), whole.plus_fraction(offset - steps).convert(result))


def between(a: Vec, b: Vec, weight: Vec | None, dtype: DType, result: DType) -> Vec:
    """With no weight, halfway."""
    halfway = _halfway(a, b, dtype, result)
    if weight is None:
        return halfway
    if dtype.itemsize == 8 and not is_float(dtype):
        weighted = _between_wide_integers(a, b, weight, result)
    else:
        weighted = Real(_between_floats(_as_float64(a, dtype), _as_float64(b, dtype), weight)).convert(result)
    return where(weight == 0.5, halfway, weighted)


def interpolator(dtype: DType, result: DType, weighted: bool) -> Callable[[int, int, int, int, int], None]:
    @inline
    def interpolate_some(lower: int, upper: int, weights: int, at: int, values: int) -> None:
        a, b = (load_elements(side + at * dtype.itemsize, dtype, LANES) for side in (lower, upper))
        weight = load(weights + 8 * at, F64, LANES) if weighted else None
        store(values + at * result.itemsize, between(a, b, weight, dtype, result))

    def interpolate(lower: int, upper: int, weights: int, count: int, values: int) -> None:
        for at in range(0, count, LANES):
            interpolate_some(lower, upper, weights, at, values)

    return interpolate
