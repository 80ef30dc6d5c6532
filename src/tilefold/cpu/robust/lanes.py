"""The robust statistics of sorted columns. Each leaves float64 results, and then a count, `RESULT_PITCH` apart."""

import math
import sys
from collections.abc import Callable

from tilefold.cpu.compiler.markers import inline
from tilefold.cpu.robust import columns
from tilefold.cpu.robust.columns import (
    LANES,
    MAD_TO_STD,
    ColumnSettings,
    Pair,
    mean_and_std,
    median_distance,
    median_of,
    number,
    range_within,
)
from tilefold.cpu.simd.floats import two_sum
from tilefold.cpu.simd.memory import store
from tilefold.cpu.simd.vector import Vec, any_lane, full, maximum, minimum, where
from tilefold.cpu.sort.plan import MOST_SLICES
from tilefold.dtypes import F64, I64

RESULT_PITCH = 8 * (MOST_SLICES + 72)

Kernel = Callable[[ColumnSettings, int, int, int], None]  # (options, rows, length, results)


@inline
def _everything() -> Pair:
    return full(-math.inf, F64, LANES), full(math.inf, F64, LANES)


@inline
def _all_finite() -> Pair:
    return full(-sys.float_info.max, F64, LANES), full(sys.float_info.max, F64, LANES)


@inline
def _leave(results: int, values: tuple[Vec, ...], span: Pair) -> None:
    for place, value in enumerate((*values, span[1].astype(I64))):
        store(results + place * RESULT_PITCH, value)


@inline
def _times(a: Vec, b: Vec) -> Vec:
    return a * b


def mad(options: ColumnSettings, rows: int, length: int, results: int) -> None:
    span = range_within(rows, length, _everything())
    _leave(results, (_times(median_distance(rows, span, median_of(rows, span)), number(options.first)),), span)


def trimmed_mean(wide: bool) -> Kernel:
    """Only `wide` elements, of 64 bits, can overflow a sum in float64 or lose much to its roundings."""

    @inline
    def begin(rows: int, whole: Pair, proportion: Vec) -> tuple[Pair, Pair, Pair, Vec]:
        cut = (whole[1].astype(F64) * proportion).astype(whole[1].dtype)
        span, zero = (cut, whole[1] - cut - cut), proportion.like(0)
        ends = cut.astype(I64), (whole[1] - cut).astype(I64)
        return span, ends, (zero, zero), minimum(columns.scale_of(rows, span), 1) if wide else proportion.like(1)

    @inline
    def add_row(sums: Pair, rows: int, rank: int, ends: Pair, scale: Vec) -> Pair:
        x = where((ends[0] <= rank) & (ends[1] > rank), columns.row(rows, rank) * scale, 0)
        total, lost = two_sum(sums[0], x)
        return total, sums[1] + lost if wide else sums[1]

    @inline
    def finish(sums: Pair, span: Pair, scale: Vec) -> Vec:
        return where(abs(sums[0]) < math.inf, sums[0] + sums[1], sums[0]) / span[1].astype(F64) / scale

    def of_columns(options: ColumnSettings, rows: int, length: int, results: int) -> None:
        span, ends, sums, scale = begin(rows, range_within(rows, length, _everything()), number(options.first))
        for rank in range(length):
            sums = add_row(sums, rows, rank, ends, scale)
        _leave(results, (finish(sums, span, scale),), span)

    return of_columns


def sigma_clipped(wide: bool, about_the_mean: bool, by_mad: bool, takes_back: bool) -> Kernel:
    """Leaves the mean, median, standard deviation, and the two bounds. Only `wide` floats need rescaling."""

    @inline
    def no_bounds() -> Pair:
        return (full(math.nan, F64, LANES),) * 2

    def bound(centre: Vec, spread: Vec, unit: float, sigma: Vec) -> Vec:
        """Go `sigma` spreads from the centre, in the direction of `unit`. `long._bound` does the same."""
        found = centre + spread * unit * sigma
        if wide:  # the distance may overflow where the bound itself does not
            found = where(abs(found) < math.inf, found, (centre * 0.25 + spread * 0.25 * unit * sigma) * 4)
        return where(sigma < math.inf, found, math.inf * unit)

    @inline
    def new_bounds(last: Pair, span: Pair, centre: Vec, spread: Vec, sigmas: Pair) -> Pair:
        unit = MAD_TO_STD if by_mad else 1.0
        found = bound(centre, spread, -unit, sigmas[0]), bound(centre, spread, unit, sigmas[1])
        return where(span[1] > 0, found[0], last[0]), where(span[1] > 0, found[1], last[1])

    @inline
    def within_both(a: Pair, b: Pair) -> Pair:
        return maximum(a[0], b[0]), minimum(a[1], b[1])  # a NaN in `b` passes through, and then nothing is within

    @inline
    def differ(a: Pair, b: Pair) -> int:
        return any_lane((a[1] != b[1]) | ((a[0] != b[0]) & (a[1] > 0)))

    @inline
    def any_widened(left: Pair, last: Pair) -> int:
        return any_lane((last[0] < left[0]) | (last[1] > left[1]))

    def of_columns(options: ColumnSettings, rows: int, length: int, results: int) -> None:
        left, last, sigmas = _all_finite(), no_bounds(), (number(options.first), number(options.second))
        span, passes = range_within(rows, length, left), options.passes
        while True:
            median = median_of(rows, span)
            mean, std = median, median
            if about_the_mean or not by_mad or not passes:
                mean, std = mean_and_std(rows, length, left, span, median, wide)
            if not passes:
                break
            spread = median_distance(rows, span, median) if by_mad else std
            last = new_bounds(last, span, mean if about_the_mean else median, spread, sigmas)
            left, before, passes = within_both(left, last), span, passes - 1
            span = range_within(rows, length, left)
            if passes and differ(span, before):
                continue
            if not takes_back:
                last = left
            if any_widened(left, last):  # the last bounds may take back what earlier ones rejected
                left = within_both(_all_finite(), last)
                span = range_within(rows, length, left)
            if (about_the_mean or not by_mad) and not differ(span, before):
                break
            passes = 0  # one more round, for the statistics alone
        _leave(results, (mean, median, std, last[0], last[1]), span)

    return of_columns
