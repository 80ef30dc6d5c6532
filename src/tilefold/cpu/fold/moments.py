"""The mean and the sum of squared deviations from it, in one pass, however large the mean is beside the spread."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

from tilefold.cpu.fold.base import Fold, State
from tilefold.cpu.fold.endings import Ending, Recipe, Totals
from tilefold.cpu.fold.recipes import Need
from tilefold.cpu.fold.totals import blend
from tilefold.cpu.simd.floats import as_float, two_sum
from tilefold.cpu.simd.numbers import Real
from tilefold.cpu.simd.shuffles import halves
from tilefold.cpu.simd.vector import Vec, full, maximum, minimum, shuffle, where
from tilefold.dtypes import F64, I64, U64, DType, is_float

_RESCALING = 2.0**600


class _Total(NamedTuple):
    elements: Vec
    anchor: Vec
    offset: Vec  # the mean is `anchor + offset`, which has about twice float64's digits
    squares: Vec  # the sum of squared deviations from the mean
    lost: Vec  # what the roundings of `squares` lost


def _sum_of_lanes(x: Vec) -> Vec:
    while x.lanes > 1:
        low, high = halves(x)
        x = low + high
    return x


def _in_every_lane(x: Vec, lanes: int) -> Vec:
    return shuffle(x, [0] * lanes)


@dataclass(frozen=True)
class Moments(Fold):
    """A partial sums the distances from its first element, and their squares. Totals merge as in Chan's method."""

    skipna: bool = False
    scale: float = 1.0  # multiplies every element

    @property
    def block(self) -> int:
        return 64  # a first element that is an outlier costs up to 1.5 * block**2 roundings, which is under 2**-40

    @property
    def _anchor_type(self) -> DType:
        return self.dtype if self.dtype in (I64, U64) else F64

    @property
    def total_types(self) -> tuple[DType, ...]:
        return F64, self._anchor_type, F64, F64, F64

    def _distance(self, x: Vec, anchor: Vec) -> Vec:
        if x.dtype == F64:
            return x - anchor
        size = (maximum(x, anchor) - minimum(x, anchor)).view(U64).astype(F64)
        return where(x < anchor, size * -1, size)

    def _recentred(self, anchor: Vec, offset: Vec) -> tuple[Vec, Vec]:
        """The same mean, with the anchor as near to it as its type allows."""
        if anchor.dtype == F64:
            return two_sum(anchor, offset)
        # Falling a little short keeps a rounded offset from carrying the anchor out of its type's range.
        move = (abs(offset) * (1 - 2.0**-30) + 0.5).astype(U64).view(anchor.dtype)
        moved = where(offset < 0, anchor - move, anchor + move)
        return moved, offset - self._distance(moved, anchor)

    def start(self) -> State:
        return tuple(full(0, dtype, self.lanes) for dtype in self.total_types[:4])

    def step(self, partial: State, raw: Vec) -> State:
        count, anchor, distances, squares = partial
        x = raw if raw.dtype == anchor.dtype else as_float(raw, self.dtype).astype(F64)
        x = x if self.scale == 1 else x * self.scale
        anchor = where(count == 0, x, anchor)
        distance = self._distance(x, anchor)
        stepped = count + 1, anchor, distances + distance, squares + distance * distance
        return blend(x == x, stepped, partial) if self.skipna and is_float(self.dtype) else stepped

    def _about_the_mean(self, partial: State) -> _Total:
        count, anchor, distances, squares = partial
        divisor = maximum(count, 1)
        deviations = abs(count * squares - distances * distances) / divisor
        return _Total(count, anchor, distances / divisor, deviations, count.like(0))

    def widen(self, partial: State) -> State:
        return tuple(self._about_the_mean(partial))

    def total_of_lanes(self, partial: State) -> State:
        each, lanes = self._about_the_mean(partial), partial[0].lanes
        count, anchor = each.elements, each.anchor
        while count.lanes > 1:
            (low, high), anchors = halves(count), halves(anchor)
            count, anchor = low + high, where(low > 0, *anchors)
        means = where(each.elements > 0, self._distance(each.anchor, _in_every_lane(anchor, lanes)) + each.offset, 0)
        offset = _sum_of_lanes(each.elements * means) / maximum(count, 1)
        apart = means - _in_every_lane(offset, lanes)
        return count, anchor, offset, _sum_of_lanes(each.squares + each.elements * apart * apart), count.like(0)

    def merge(self, a: State, b: State) -> State:
        first, second = _Total(*a), _Total(*b)
        count = first.elements + second.elements
        apart = self._distance(second.anchor, first.anchor) + (second.offset - first.offset)
        move = apart * (second.elements / maximum(count, 1))
        squares, lost = two_sum(first.squares, second.squares + first.elements * apart * move)
        merged = count, *self._recentred(first.anchor, first.offset + move), squares, first.lost + second.lost + lost
        return blend(first.elements == 0, b, blend(second.elements == 0, a, merged))

    def value(self, total: State) -> Real:
        return Real(_Total(*total).squares + _Total(*total).lost)

    def counted(self, total: State) -> Vec:
        return total[0]

    def doubtful(self, total: State) -> Vec | None:
        if self.dtype != F64:
            return None
        found = _Total(*total)
        # Around a larger mean, neighbouring floats lie too far apart for a square to underflow.
        is_tiny = (found.squares < 2.0**-900) & (abs(found.anchor) < 2.0**-380) & (found.elements > 1)
        return is_tiny | ~(found.squares < 2.0**900)


@dataclass(frozen=True)
class CarefulMoments(Fold):
    """For float64 near the ends of its range: also folds the elements scaled down and scaled up.

    Those count only where `Moments` is doubtful, so one slice cannot change another's result.
    """

    plain: Moments

    @property
    def block(self) -> int:
        return self.plain.block

    @property
    def total_types(self) -> tuple[DType, ...]:
        return self.plain.total_types * 3

    def _thirds(self, state: State) -> list[State]:
        size = len(state) // 3
        return [state[first : first + size] for first in range(0, len(state), size)]

    def start(self) -> State:
        return self.plain.start() * 3

    def step(self, partial: State, raw: Vec) -> State:
        folds = (replace(self.plain, scale=scale) for scale in (1.0, 1 / _RESCALING, _RESCALING))
        return sum((fold.step(part, raw) for fold, part in zip(folds, self._thirds(partial), strict=True)), ())

    def widen(self, partial: State) -> State:
        return sum(map(self.plain.widen, self._thirds(partial)), ())

    def total_of_lanes(self, partial: State) -> State:
        return sum(map(self.plain.total_of_lanes, self._thirds(partial)), ())

    def merge(self, a: State, b: State) -> State:
        return sum(map(self.plain.merge, self._thirds(a), self._thirds(b)), ())

    def value(self, total: State) -> Real:
        usual, down, up = (self.plain.value(part).value for part in self._thirds(total))
        doubtful = self.plain.doubtful(self._thirds(total)[0])
        assert doubtful is not None
        is_tiny = usual < 1
        scale = where(is_tiny, usual.like(1 / _RESCALING), _RESCALING)
        return Real(where(doubtful, where(is_tiny, up, down), usual), where(doubtful, scale, 1))

    def counted(self, total: State) -> Vec:
        return total[0]


def _variance(totals: Totals) -> Real:
    """The parameter has the bits of `ddof`."""
    squares, counts = totals.fold.value(totals.state), totals.counts
    assert isinstance(squares, Real)
    freedom = counts - full(totals.parameter, I64, counts.lanes).view(F64)
    return Real(where((freedom > 0) & (counts > 0), squares.value / freedom, math.nan), squares.scale)


def variance(totals: Totals, result: DType) -> Vec:
    return _variance(totals).convert(result)


def standard_deviation(totals: Totals, result: DType) -> Vec:
    return _variance(totals).root().convert(result)


def recipe(ending: Ending, need: Need) -> Recipe:
    fold = Moments(need.source, need.skips_nan)
    return Recipe(CarefulMoments(need.source, fold) if need.careful else fold, ending, need.result)
