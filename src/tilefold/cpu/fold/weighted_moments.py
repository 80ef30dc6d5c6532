"""The variance and the standard deviation, with weights that count as repeats."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

from tilefold.cpu.fold import moments
from tilefold.cpu.fold.anchors import Anchored
from tilefold.cpu.fold.base import HIDDEN_WEIGHT, State
from tilefold.cpu.fold.endings import Ending, Recipe, Totals
from tilefold.cpu.fold.recipes import Need
from tilefold.cpu.fold.totals import blend
from tilefold.cpu.simd.numbers import Real
from tilefold.cpu.simd.vector import Vec, full, where
from tilefold.dtypes import F64, I64, DType


class _Total(NamedTuple):
    weight: Vec
    anchor: Vec
    offset: Vec  # the mean is `anchor + offset`
    variance: Vec  # Unlike a sum of squares, this does not depend on how large the weights are.


@dataclass(frozen=True)
class WeightedMoments(Anchored):
    """Merges each element as a total of its own. A first element of little weight would be a poor anchor."""

    takes_weights = True

    @property
    def block(self) -> int:
        return 256

    @property
    def total_types(self) -> tuple[DType, ...]:
        return F64, self._anchor_type, F64, F64

    def start(self) -> State:
        return tuple(full(0, dtype, self.lanes) for dtype in self.total_types)

    def step_with(self, partial: State, raw: Vec, extra: Vec) -> State:
        x = self._widened(raw)
        is_used = extra.view(I64) != HIDDEN_WEIGHT
        if self._skips:
            is_used &= x == x
        nan_unless_finite = self._distance(x, x)
        return self.combine(partial, (where(is_used, extra, 0), x, extra.like(0), nan_unless_finite))

    def combine(self, a: State, b: State) -> State:
        # The mean moves from that of the heavier, so the rounding of the move is small beside the spread.
        is_in_order = a[0] >= b[0]
        heavy, light = _Total(*blend(is_in_order, a, b)), _Total(*blend(is_in_order, b, a))
        weight = heavy.weight + light.weight
        share = light.weight / weight
        apart = self._distance(light.anchor, heavy.anchor) + (light.offset - heavy.offset)
        move = apart * share
        variance = heavy.variance + (light.variance - heavy.variance) * share + move * (apart - move)
        anchor, offset = self._recentred(heavy.anchor, heavy.offset + move)
        return blend(light.weight > 0, (weight, anchor, offset, variance), tuple(heavy))

    def value(self, total: State) -> Real:
        return Real(_Total(*total).variance)

    def counted(self, total: State) -> Vec:
        return _Total(*total).weight

    def doubtful(self, total: State) -> Vec | None:
        found = _Total(*total)
        return moments.is_out_of_range(found.variance, found.anchor, found.weight > 0) if self.dtype == F64 else None


@dataclass(frozen=True)
class CarefulWeightedMoments(moments.CarefulMoments):
    takes_weights = True

    def step_with(self, partial: State, raw: Vec, extra: Vec) -> State:
        folds = (replace(self.plain, scale=scale) for scale in moments.CAREFUL_SCALES)
        pairs = zip(folds, self._thirds(partial), strict=True)
        return moments.joined(fold.step_with(part, raw, extra) for fold, part in pairs)


def _variance(totals: Totals) -> Real:
    """The counts are the sums of the weights, and the parameter has the bits of `ddof`."""
    biased = totals.fold.value(totals.state)
    assert isinstance(biased, Real)
    weight = totals.counts
    freedom = weight - full(totals.parameter, I64, weight.lanes).view(F64)
    return Real(where((freedom > 0) & (weight > 0), biased.value * (weight / freedom), math.nan), biased.scale)


def variance(totals: Totals, result: DType) -> Vec:
    return _variance(totals).convert(result)


def standard_deviation(totals: Totals, result: DType) -> Vec:
    return _variance(totals).root().convert(result)


def recipe(ending: Ending, need: Need) -> Recipe:
    fold = WeightedMoments(need.source, need.skips_nan)
    is_careful = need.careful and need.source == F64
    return Recipe(CarefulWeightedMoments(need.source, fold) if is_careful else fold, ending, need.result)
