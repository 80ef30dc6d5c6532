"""The skewness and the kurtosis, in one pass."""

import math
import sys
from dataclasses import dataclass
from typing import NamedTuple

from tilefold.cpu.fold.anchors import Anchored
from tilefold.cpu.fold.base import State
from tilefold.cpu.fold.endings import Ending, Recipe, Totals
from tilefold.cpu.fold.recipes import Need
from tilefold.cpu.fold.totals import blend
from tilefold.cpu.simd.numbers import Real
from tilefold.cpu.simd.shuffles import halves
from tilefold.cpu.simd.vector import Vec, full, maximum, minimum, sqrt, where
from tilefold.dtypes import F64, I64, DType

_BIAS = 1023
_LEAST_EXPONENT, _MOST_EXPONENT = 1, 2045  # biased; a power of two between these has a normal inverse


class _Sums(NamedTuple):
    """Both a partial and a total. A partial's anchor is its first element, and a total's lies at its mean."""

    elements: Vec  # their number
    anchor: Vec
    # Fourth powers of float64 could overflow or underflow. So its distances count in a unit near the largest of them,
    # which is the power of two with this biased exponent. Other types need no unit, and ignore this.
    exponent: Vec
    firsts: Vec  # the sum of the distances from the anchor
    seconds: Vec  # and those of their powers
    thirds: Vec
    fourths: Vec


def _power_of_two(biased: Vec) -> Vec:
    return (biased << 52).view(F64)


def _finite(move: Vec) -> Vec:
    """Limit an anchor's move, which may have overflowed. An anchor need only lie near the mean."""
    return maximum(minimum(move, sys.float_info.max), -sys.float_info.max)


def _moved(sums: _Sums, shift: Vec) -> _Sums:
    """Add `shift` to every distance, by the binomial theorem."""
    count, _, _, firsts, seconds, thirds, fourths = sums
    everyone = count * shift
    return sums._replace(
        firsts=firsts + everyone,
        seconds=seconds + shift * (firsts * 2 + everyone),
        thirds=thirds + shift * (seconds * 3 + shift * (firsts * 3 + everyone)),
        fourths=fourths + shift * (thirds * 4 + shift * (seconds * 6 + shift * (firsts * 4 + everyone))),
    )


@dataclass(frozen=True)
class PowerSums(Anchored):
    @property
    def block(self) -> int:
        return 64  # As in `Moments`, this bounds what a first element that is an outlier costs.

    @property
    def total_types(self) -> tuple[DType, ...]:
        return F64, self._anchor_type, I64, F64, F64, F64, F64

    def start(self) -> State:
        zeros = _Sums(*(full(0, dtype, self.lanes) for dtype in self.total_types))
        return tuple(zeros._replace(exponent=zeros.exponent.like(_LEAST_EXPONENT)))

    def _in_unit(self, sums: _Sums, exponent: Vec) -> _Sums:
        """Change to a unit that is at least as large."""
        if self.dtype != F64:
            return sums
        ratio = _power_of_two(maximum(sums.exponent - exponent + _BIAS, 0))
        square = ratio * ratio
        powers = (
            sums.firsts * ratio,
            sums.seconds * square,
            sums.thirds * square * ratio,
            sums.fourths * square * square,
        )
        return _Sums(sums.elements, sums.anchor, exponent, *powers)

    def _with_room_for(self, sums: _Sums, x: Vec, anchor: Vec) -> tuple[_Sums, Vec]:
        """Give the sums, and the distance of `x` from the anchor, in a unit that suits both."""
        distance = self._distance(x, anchor)
        if self.dtype != F64:
            return sums, distance
        exponent = maximum(minimum(abs(distance).view(I64) >> 52, _MOST_EXPONENT), sums.exponent)
        factor = _power_of_two(exponent.like(2 * _BIAS) - exponent)
        scaled = where(abs(distance) < math.inf, distance * factor, x * factor - anchor * factor)
        return self._in_unit(sums, exponent), scaled

    def _about(self, sums: _Sums, anchor: Vec) -> _Sums:
        old_anchor = where(sums.elements > 0, sums.anchor, anchor)
        return _moved(*self._with_room_for(sums, old_anchor, anchor))._replace(anchor=anchor)

    def _mean_distance(self, sums: _Sums) -> Vec:
        distance = sums.firsts / maximum(sums.elements, 1)
        return _finite(distance * _power_of_two(sums.exponent)) if self.dtype == F64 else distance

    def step(self, partial: State, raw: Vec) -> State:
        x = self._widened(raw)
        sums = _Sums(*partial)
        anchor = where(sums.elements == 0, x, sums.anchor)
        sums, distance = self._with_room_for(sums, x, anchor)
        square = distance * distance
        powers = distance, square, square * distance, square * square
        added = (total + power for total, power in zip(sums[3:], powers, strict=True))
        stepped = sums.elements + 1, anchor, sums.exponent, *added
        return blend(x == x, stepped, partial) if self._skips else stepped

    def _joined_about(self, a: _Sums, b: _Sums, anchor: Vec) -> State:
        a, b = self._about(a, anchor), self._about(b, anchor)
        exponent = maximum(a.exponent, b.exponent)
        a, b = self._in_unit(a, exponent), self._in_unit(b, exponent)
        return a.elements + b.elements, anchor, exponent, *(x + y for x, y in zip(a[3:], b[3:], strict=True))

    def combine(self, a: State, b: State) -> State:
        first, second = _Sums(*a), _Sums(*b)
        return self._joined_about(first, second, where(first.elements > 0, first.anchor, second.anchor))

    def widen(self, partial: State) -> State:
        sums = _Sums(*partial)
        anchor, _ = self._recentred(sums.anchor, self._mean_distance(sums))
        return tuple(self._about(sums, anchor))

    def total_of_lanes(self, partial: State) -> State:
        total = self.widen(partial)
        while total[0].lanes > 1:
            total = self.merge(*zip(*map(halves, total), strict=True))
        return total

    def merge(self, a: State, b: State) -> State:
        first, second = _Sums(*a), _Sums(*b)
        start = where(first.elements > 0, first.anchor, second.anchor)
        share = second.elements / maximum(first.elements + second.elements, 1)
        anchor, _ = self._recentred(start, _finite(self._distance(second.anchor, start)) * share)
        return self._joined_about(first, second, anchor)

    def value(self, total: State) -> Real:
        raise TypeError("the sums stand for no one number; the endings read them")

    def counted(self, total: State) -> Vec:
        return _Sums(*total).elements


def _about_the_mean(totals: Totals) -> _Sums:
    sums = _Sums(*totals.state)
    return _moved(sums, sums.firsts / maximum(sums.elements, 1) * -1)


def _is_corrected(totals: Totals, fewest: int) -> Vec:
    """The parameter is 1 for the biased estimate. As in SciPy, too few elements to correct it leave it biased."""
    return (full(totals.parameter, I64, totals.counts.lanes) == 0) & (totals.counts >= fewest)


def skewness(totals: Totals, result: DType) -> Vec:
    sums = _about_the_mean(totals)
    count = totals.counts
    biased = sqrt(count / sums.seconds) * (sums.thirds / sums.seconds)
    corrected = biased * sqrt(count * (count - 1)) / (count - 2)
    found = where(_is_corrected(totals, 3), corrected, biased)
    return Real(where(sums.seconds > 0, found, math.nan)).convert(result)


def excess_kurtosis(totals: Totals, result: DType) -> Vec:
    sums = _about_the_mean(totals)
    count = totals.counts
    biased = count * (sums.fourths / sums.seconds / sums.seconds) - 3
    corrected = (biased * (count + 1) + 6) * (count - 1) / ((count - 2) * (count - 3))
    found = where(_is_corrected(totals, 4), corrected, biased)
    return Real(where(sums.seconds > 0, found, math.nan)).convert(result)


def recipe(ending: Ending, need: Need) -> Recipe:
    return Recipe(PowerSums(need.source, need.skips_nan), ending, need.result)
