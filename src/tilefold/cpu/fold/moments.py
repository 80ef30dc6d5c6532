"""The mean and the sum of squared deviations from it, in one pass, however large the mean is beside the spread."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, cast

from tilefold.cpu.fold.anchors import Anchored
from tilefold.cpu.fold.base import Fold, State
from tilefold.cpu.fold.endings import Ending, Recipe, Totals
from tilefold.cpu.fold.recipes import Need
from tilefold.cpu.fold.totals import blend
from tilefold.cpu.simd.floats import is_nan, two_sum
from tilefold.cpu.simd.numbers import Real, small_to_float
from tilefold.cpu.simd.shuffles import halves
from tilefold.cpu.simd.vector import Vec, full, maximum, shuffle, where
from tilefold.dtypes import F64, I64, DType, is_float

_RESCALING = 2.0**600  # brings the square of any doubtful distance back into float64's range
CAREFUL_SCALES = 1.0, 1 / _RESCALING, _RESCALING
# A sum of squares outside these bounds may have underflowed or overflowed.
_LEAST_SOUND_SQUARES = 2.0**-900
_MOST_SOUND_SQUARES = 2.0**900
# Around a larger mean than this, neighbouring floats lie too far apart for a square to underflow.
_TINY_MEAN = 2.0**-380


class _Total(NamedTuple):
    elements: Vec  # their number
    anchor: Vec  # a value near the mean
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
class Moments(Anchored):
    """A partial sums the distances from its first element, and their squares. Totals merge as in Chan's method."""

    has_narrow_result: bool = False  # whether the result is a float of at most 32 bits
    has_anchors: bool = False  # whether every lane has its first element already

    @property
    def block(self) -> int:
        """A first element that is an outlier costs up to 1.5 * block**2 roundings.

        That is under 2**-40 for the short block. For the long one it is under 2**-28, which a narrow result hides.
        """
        return 4096 if self.has_narrow_result else 64

    @property
    def total_types(self) -> tuple[DType, ...]:
        return F64, self._anchor_type, F64, F64, F64

    def start(self) -> State:
        """A partial has the count, the anchor, the sum of the distances from it, and the sum of their squares."""
        return tuple(full(0, dtype, self.lanes) for dtype in (I64, self._anchor_type, F64, F64))

    def step(self, partial: State, raw: Vec) -> State:
        count, anchor, distances, squares = partial
        x = self._widened(raw)
        if not self.has_anchors:
            anchor = where(count == 0, x, anchor)
        distance = self._distance(x, anchor)
        if self._skips:
            # An infinite anchor has made the sums NaN already, so the distance can tell. Its mask is as wide as theirs.
            is_valid = distance == distance if self.has_anchors else x == x
            distance = where(is_valid, distance, 0)
            count = count - is_valid.spread(I64)
        else:
            count = count + 1
        return count, anchor, distances + distance, squares + distance * distance

    def settled(self) -> Fold:
        return replace(self, has_anchors=True)

    def unsettled(self, partial: State) -> Vec:
        return partial[0] == 0

    def partial_of(self, rows: Sequence[Vec]) -> State:
        """With all rows at hand, the anchors can be found first, among elements that are still narrow."""
        first = rows[0]
        for raw in rows[1:] if self._skips else ():
            first = where(is_nan(first, self.dtype), raw, first)
        start = self.start_in(first.lanes)
        partial: State = start[0], *self.step(start, first)[1:]  # The count stays 0, as `first` will come again.
        for raw in rows:
            partial = self.settled().step(partial, raw)
        return partial

    def combine(self, a: State, b: State) -> State:
        """Measure the second partial's distances from the first one's anchor, as if its elements came after."""
        count, anchor, distances, squares = a
        other_count, other_anchor, other_distances, other_squares = b
        anchor = where(count == 0, other_anchor, anchor)
        shift = where(other_count != 0, self._distance(other_anchor, anchor), 0)
        moved = other_distances + small_to_float(other_count) * shift
        squares = squares + (other_squares + shift * (other_distances + moved))
        return count + other_count, anchor, distances + moved, squares

    def _about_the_mean(self, partial: State) -> _Total:
        """Turn the squared distances from the anchor into squared deviations from the mean."""
        whole_count, anchor, distances, squares = partial
        count = small_to_float(whole_count)
        anchor = where(count > 0, anchor, 0)  # A lane that has only skipped NaN has that for its anchor.
        divisor = maximum(count, 1)
        deviations = abs(count * squares - distances * distances) / divisor
        return _Total(count, anchor, distances / divisor, deviations, count.like(0))

    def widen(self, partial: State) -> State:
        return tuple(self._about_the_mean(partial))

    def total_of_lanes(self, partial: State) -> State:
        lanes = partial[0].lanes
        each = self._about_the_mean(partial)
        # Add up the counts, and take the anchor of a lane that has elements as the common one.
        count = each.elements
        anchor = each.anchor
        while count.lanes > 1:
            low_count, high_count = halves(count)
            low_anchor, high_anchor = halves(anchor)
            count = low_count + high_count
            anchor = where(low_count > 0, low_anchor, high_anchor)
        # From here on, the lanes' means and the overall mean are offsets from that anchor.
        means = where(each.elements > 0, self._distance(each.anchor, _in_every_lane(anchor, lanes)) + each.offset, 0)
        offset = _sum_of_lanes(each.elements * means) / maximum(count, 1)
        apart = means - _in_every_lane(offset, lanes)
        squares = _sum_of_lanes(each.squares + each.elements * apart * apart)
        return count, anchor, offset, squares, count.like(0)

    def merge(self, a: State, b: State) -> State:
        first, second = _Total(*a), _Total(*b)
        count = first.elements + second.elements
        apart = self._distance(second.anchor, first.anchor) + (second.offset - first.offset)
        move = apart * (second.elements / maximum(count, 1))
        squares, lost = two_sum(first.squares, second.squares + first.elements * apart * move)
        anchor, offset = self._recentred(first.anchor, first.offset + move)
        merged = count, anchor, offset, squares, first.lost + second.lost + lost
        return blend(first.elements == 0, b, blend(second.elements == 0, a, merged))

    def value(self, total: State) -> Real:
        found = _Total(*total)
        return Real(found.squares + found.lost)

    def counted(self, total: State) -> Vec:
        return _Total(*total).elements

    def doubtful(self, total: State) -> Vec | None:
        if self.dtype != F64:
            return None
        found = _Total(*total)
        return is_out_of_range(found.squares, found.anchor, has_spread=found.elements > 1)


def is_out_of_range(squares: Vec, anchor: Vec, has_spread: Vec) -> Vec:
    """Mark the lanes whose squares may have underflowed or overflowed."""
    is_tiny = (squares < _LEAST_SOUND_SQUARES) & (abs(anchor) < _TINY_MEAN) & has_spread
    is_huge_or_nan = ~(squares < _MOST_SOUND_SQUARES)
    return is_tiny | is_huge_or_nan


def joined(states: Iterable[State]) -> State:
    return tuple(part for state in states for part in state)


@dataclass(frozen=True)
class CarefulMoments(Fold):
    """Serves float64 near the ends of its range, by also folding the elements scaled down and scaled up.

    Those count only where `Moments` is doubtful, so one slice cannot change another's result.
    """

    plain: Anchored

    @property
    def block(self) -> int:
        return self.plain.block

    @property
    def total_types(self) -> tuple[DType, ...]:
        return self.plain.total_types * 3

    def _thirds(self, state: State) -> list[State]:
        """Split a state into those of the elements as they are, scaled down and scaled up."""
        size = len(state) // 3
        return [state[first : first + size] for first in range(0, len(state), size)]

    def start(self) -> State:
        return self.plain.start() * 3

    def step(self, partial: State, raw: Vec) -> State:
        folds = (replace(self.plain, scale=scale) for scale in CAREFUL_SCALES)
        return joined(fold.step(part, raw) for fold, part in zip(folds, self._thirds(partial), strict=True))

    def combine(self, a: State, b: State) -> State:
        return joined(map(self.plain.combine, self._thirds(a), self._thirds(b)))

    def widen(self, partial: State) -> State:
        return joined(map(self.plain.widen, self._thirds(partial)))

    def total_of_lanes(self, partial: State) -> State:
        return joined(map(self.plain.total_of_lanes, self._thirds(partial)))

    def merge(self, a: State, b: State) -> State:
        return joined(map(self.plain.merge, self._thirds(a), self._thirds(b)))

    def value(self, total: State) -> Real:
        usual, down, up = (cast(Real, self.plain.value(part)).value for part in self._thirds(total))
        doubtful = self.plain.doubtful(self._thirds(total)[0])
        assert doubtful is not None
        is_tiny = usual < 1
        scale = where(is_tiny, usual.like(1 / _RESCALING), _RESCALING)
        return Real(where(doubtful, where(is_tiny, up, down), usual), where(doubtful, scale, 1))

    def counted(self, total: State) -> Vec:
        return total[0]


def _variance(totals: Totals) -> Real:
    """Divide the squared deviations by the degrees of freedom. The parameter has the bits of `ddof`."""
    squares = totals.fold.value(totals.state)
    counts = totals.counts
    assert isinstance(squares, Real)
    freedom = counts - full(totals.parameter, I64, counts.lanes).view(F64)
    return Real(where((freedom > 0) & (counts > 0), squares.value / freedom, math.nan), squares.scale)


def variance(totals: Totals, result: DType) -> Vec:
    return _variance(totals).convert(result)


def standard_deviation(totals: Totals, result: DType) -> Vec:
    return _variance(totals).root().convert(result)


def recipe(ending: Ending, need: Need) -> Recipe:
    fold = Moments(need.source, need.skips_nan, has_narrow_result=is_float(need.result) and need.result.itemsize <= 4)
    return Recipe(CarefulMoments(need.source, fold) if need.careful else fold, ending, need.result)
