"""The robust statistics of slices too long to sort: a few passes, each over all slices, with a number for each.

Every array here has one float64 for each slice, in the order of the walk.
"""

import math
import sys
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tilefold.cpu.access.layout import Cuts, Layout, Mask, Result, Traversal
from tilefold.cpu.access.plan import plan_masks
from tilefold.cpu.robust import bands
from tilefold.cpu.robust.columns import MAD_TO_STD
from tilefold.cpu.runtime.loader import kernel
from tilefold.cpu.runtime.pool import Job
from tilefold.cpu.select.long_plan import long_tiling
from tilefold.cpu.select.plan import plan_selection
from tilefold.cpu.select.problem import Selection, Wanted
from tilefold.dtypes import BOOL, F64, Array
from tilefold.forking import cached_property
from tilefold.modes import QuantileMethod

PerSlice = Array | float  # a number for each slice, or one for all

_COST_PER_ELEMENT = 12  # in bytes that could be read in the same time
_Q_PADDING = 64  # as `Wanted.q_for_each` asks


class Census(NamedTuple):
    """What a pass finds about a *band*, which is the values between two bounds."""

    valid: Array  # the number of elements that are neither NaN nor hidden
    below: Array  # the number below the band
    inside: Array  # the number in it
    largest: Array  # the largest magnitude in it


class _BandJob(NamedTuple):
    job: Job
    parts: int  # of each slice


class Scanner:
    """Makes passes over long slices. Each method takes the input and its masks."""

    def __init__(self, layout: Layout, axes: tuple[int, ...], masks: Sequence[Mask], result: Result) -> None:
        self._layout = layout
        self._axes = axes
        self._masks = masks
        self._result = result
        self.count = math.prod(result.shape)
        self._strides = result.in_walk_order(np.empty(self.count, F64)).strides

    def _band_job(self, sums: bool) -> _BandJob:
        layout = self._layout
        kept = self._result.kept
        order = Traversal.along_memory(layout, self._axes)
        raw = layout._replace(swapped=False)  # The kernel swaps the bytes itself.
        source, tiles, parts = long_tiling(raw, layout.walk(kept), layout.walk(order))
        plan = bands.BandPlan(
            source=source,
            masks=plan_masks(self._masks, kept, order),
            tiles=Cuts.of(self.count, self.count, limit=tiles.width),
            parts=parts,
            scan=kernel(bands.scanner, layout.dtype, layout.swapped, sums),
        )
        forms = layout.form, None, None, *(mask.layout.form for mask in self._masks)
        work = _COST_PER_ELEMENT * self.count * source.positions.size
        job = Job(kernel(bands.scan_part), plan, plan.tiles.pieces * parts.pieces, work, forms)
        return _BandJob(job, parts.pieces)

    @cached_property
    def _counting(self) -> _BandJob:
        return self._band_job(sums=False)

    @cached_property
    def _summing(self) -> _BandJob:
        return self._band_job(sums=True)

    def _selection(self, wanted: Wanted) -> Selection:
        return plan_selection(self._layout, self._axes, self._result, wanted, self._masks)

    @cached_property
    def _of_ranks(self) -> Selection:
        return self._selection(
            Wanted(QuantileMethod.NEAREST_HALF, True, F64, self._strides, quantiles=1, q_for_each=True)
        )

    @cached_property
    def _of_distances(self) -> Selection:
        return self._selection(Wanted(QuantileMethod.MIDPOINT, True, F64, self._strides, distances=True))

    def _bands(self, *fields: PerSlice) -> Array:
        """Make the table of each slice's lower bound, upper bound, centre and scale. Those left out are 1."""
        table = np.ones((self.count, 4))
        for number, field in enumerate(fields):
            table[:, number] = field
        return table

    def _scan(self, scan: _BandJob, arrays: Sequence[Array], *band: PerSlice) -> Array:
        """Make one pass, and give its findings by field, slice and part."""
        data, *masks = arrays
        findings = np.empty((self.count, scan.parts, bands.FIELDS))
        scan.job.run(data, self._bands(*band), findings, *masks)
        return np.ascontiguousarray(findings.transpose(2, 0, 1))

    def _select(self, selection: Selection, arrays: Sequence[Array], table: Array) -> Array:
        """Run a selection. It reads `table` either as the bands, in the place of the indices, or as `q`."""
        data, *masks = arrays
        values = np.empty(self.count)
        unread_empty_flags = np.empty(self.count, BOOL)
        selection.run(data, self._result.in_walk_order(values), table, table, unread_empty_flags, *masks)
        return values

    def census(self, arrays: Sequence[Array], low: PerSlice = -math.inf, high: PerSlice = math.inf) -> Census:
        valid, below, inside, largest = self._scan(self._counting, arrays, low, high)
        return Census(valid.sum(axis=1), below.sum(axis=1), inside.sum(axis=1), largest.max(axis=1))

    def sums(self, arrays: Sequence[Array], low: PerSlice, high: PerSlice, centre: PerSlice, scale: Array) -> Array:
        """Give the sum of the band's distances from the centre, the counts below and inside, and the sum of squares."""
        return np.asarray(self._scan(self._summing, arrays, low, high, centre, scale).sum(axis=2))

    def at(self, arrays: Sequence[Array], ranks: Array, valid: Array) -> Array:
        """Find each slice's element of a rank, which may lie halfway between two. `valid` has the slices' counts."""
        q = ranks / np.maximum(valid - 1, 1)
        return self._select(self._of_ranks, arrays, np.append(q, np.zeros(_Q_PADDING)))

    def median(self, arrays: Sequence[Array], census: Census) -> Array:
        middle = self.at(arrays, census.below + (census.inside - 1) / 2, census.valid)
        return np.where(census.inside > 0, middle, math.nan)

    def median_distance(self, arrays: Sequence[Array], low: PerSlice, high: PerSlice, median: Array) -> Array:
        found = self._select(self._of_distances, arrays, self._bands(low, high, median))
        return np.where(np.isfinite(median), found, math.nan)


def _scale_for(largest: Array) -> Array:
    """Give a power of two that brings `largest` near 1, so that no sum or square overflows."""
    return np.asarray(np.ldexp(1.0, -np.frexp(largest)[1].clip(-1000, 1000)))


def mad(scanner: Scanner, arrays: Sequence[Array], scale: float) -> list[Array]:
    census = scanner.census(arrays)
    median = scanner.median(arrays, census)
    return [scale * scanner.median_distance(arrays, -math.inf, math.inf, median), census.valid]


def trimmed_mean(scanner: Scanner, arrays: Sequence[Array], proportion: float) -> list[Array]:
    """The elements at the two ends may be tied with trimmed ones, so they are counted and not summed."""
    valid = scanner.census(arrays).valid
    cut = np.floor(proportion * valid)
    low = scanner.at(arrays, cut, valid)
    high = scanner.at(arrays, valid - 1 - cut, valid)
    kept = valid - 2 * cut
    scale = np.minimum(_scale_for(np.maximum(abs(low), abs(high))), 1)
    between, upto_low, inside, _ = scanner.sums(
        arrays, np.nextafter(low, math.inf), np.nextafter(high, -math.inf), 0, scale
    )
    at_low = upto_low - cut
    ends = at_low * (low * scale) + (kept - at_low - inside) * (high * scale)
    mean = np.where(np.isfinite(low) & np.isfinite(high), (between + ends) / kept / scale, low + high)
    return [np.where(low == high, low, mean), kept]


def _mean_and_std(
    scanner: Scanner, arrays: Sequence[Array], band: tuple[Array, Array], census: Census, median: Array
) -> tuple[Array, Array]:
    scale = _scale_for(census.largest)
    distances, _, count, squares = scanner.sums(arrays, *band, median, scale)
    offset = distances / count
    return (median * scale + offset) / scale, np.sqrt(abs(squares - distances * offset) / count) / scale


def _bound(centre: Array, spread: Array, unit: float, sigma: float) -> Array:
    """Go `sigma` spreads from the centre, in the direction of `unit`."""
    if sigma == math.inf:
        return np.full_like(centre, math.inf * unit)
    found = centre + spread * unit * sigma
    # The distance may overflow where the bound itself does not.
    return np.where(np.isfinite(found), found, (centre * 0.25 + spread * 0.25 * unit * sigma) * 4)


def sigma_clipped(
    scanner: Scanner,
    arrays: Sequence[Array],
    sigmas: tuple[float, float],
    most_passes: int,
    about_the_mean: bool,
    by_mad: bool,
    takes_back: bool,
) -> list[Array]:
    """Give the mean, the median, the standard deviation, the two bounds and the count."""
    finite = np.full(scanner.count, sys.float_info.max)
    band = -finite, finite
    lower = upper = np.full(scanner.count, math.nan)
    census = scanner.census(arrays, *band)
    unit = MAD_TO_STD if by_mad else 1.0
    for _ in range(most_passes):
        centre = median = scanner.median(arrays, census)
        if about_the_mean or not by_mad:
            mean, spread = _mean_and_std(scanner, arrays, band, census, median)
            centre = mean if about_the_mean else median
        if by_mad:
            spread = scanner.median_distance(arrays, *band, median)
        lower = np.where(census.inside > 0, _bound(centre, spread, -unit, sigmas[0]), lower)
        upper = np.where(census.inside > 0, _bound(centre, spread, unit, sigmas[1]), upper)
        band = np.maximum(band[0], lower), np.minimum(band[1], upper)
        before = census
        census = scanner.census(arrays, *band)
        if (census.inside == before.inside).all():
            break
    if takes_back:  # The last bounds may hold what earlier ones rejected.
        band = np.maximum(-finite, lower), np.minimum(finite, upper)
        census = scanner.census(arrays, *band)
    else:
        lower, upper = band
    median = scanner.median(arrays, census)
    mean, std = _mean_and_std(scanner, arrays, band, census, median)
    return [mean, median, std, lower, upper, census.inside]
