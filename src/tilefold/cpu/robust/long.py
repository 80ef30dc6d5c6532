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

Numbers = Array | float


class Census(NamedTuple):
    valid: Array
    below: Array  # the band
    inside: Array
    largest: Array  # magnitude inside


class Scanner:
    """Makes passes over long slices. Each method takes the input and its masks."""

    def __init__(self, layout: Layout, axes: tuple[int, ...], masks: Sequence[Mask], result: Result) -> None:
        self._layout, self._axes, self._masks, self._result = layout, axes, masks, result
        self.count = math.prod(result.shape)
        self._strides = result.in_walk_order(np.empty(self.count, F64)).strides

    def _band_job(self, sums: bool) -> tuple[Job, int]:
        layout, kept, order = self._layout, self._result.kept, Traversal.along_memory(self._layout, self._axes)
        source, tiles, parts = long_tiling(layout._replace(swapped=False), layout.walk(kept), layout.walk(order))
        tiles, scan = (
            Cuts.of(self.count, self.count, tiles.width),
            kernel(bands.scanner, layout.dtype, layout.swapped, sums),
        )
        plan = bands.BandPlan(source, plan_masks(self._masks, kept, order), tiles, parts, scan)
        forms = layout.form, None, None, *(mask.layout.form for mask in self._masks)
        work = 12 * self.count * source.positions.size
        return Job(kernel(bands.scan_part), plan, tiles.pieces * parts.pieces, work, forms), parts.pieces

    @cached_property
    def _counting(self) -> tuple[Job, int]:
        return self._band_job(sums=False)

    @cached_property
    def _summing(self) -> tuple[Job, int]:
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

    def _bands(self, *fields: Numbers) -> Array:
        table = np.ones((self.count, 4))
        for number, field in enumerate(fields):
            table[:, number] = field
        return table

    def _scan(self, job: tuple[Job, int], arrays: Sequence[Array], *band: Numbers) -> Array:
        """By field, slice and part."""
        findings = np.empty((self.count, job[1], bands.FIELDS))
        job[0].run(arrays[0], self._bands(*band), findings, *arrays[1:])
        return np.ascontiguousarray(findings.transpose(2, 0, 1))

    def _select(self, selection: Selection, arrays: Sequence[Array], table: Array) -> Array:
        values = np.empty(self.count)
        selection.run(
            arrays[0], self._result.in_walk_order(values), table, table, np.empty(self.count, BOOL), *arrays[1:]
        )
        return values

    def census(self, arrays: Sequence[Array], low: Numbers = -math.inf, high: Numbers = math.inf) -> Census:
        found = self._scan(self._counting, arrays, low, high)
        return Census(*found[:3].sum(axis=2), *found[3:].max(axis=2))

    def sums(self, arrays: Sequence[Array], low: Numbers, high: Numbers, centre: Numbers, scale: Array) -> Array:
        """The sum of the distances from the centre, two counts as in a census, and the sum of the squares."""
        return np.asarray(self._scan(self._summing, arrays, low, high, centre, scale).sum(axis=2))

    def at(self, arrays: Sequence[Array], ranks: Array, valid: Array) -> Array:
        """A rank may lie halfway between two."""
        return self._select(self._of_ranks, arrays, np.append(ranks / np.maximum(valid - 1, 1), np.zeros(64)))

    def median(self, arrays: Sequence[Array], census: Census) -> Array:
        middle = self.at(arrays, census.below + (census.inside - 1) / 2, census.valid)
        return np.where(census.inside > 0, middle, math.nan)

    def median_distance(self, arrays: Sequence[Array], low: Numbers, high: Numbers, median: Array) -> Array:
        found = self._select(self._of_distances, arrays, self._bands(low, high, median))
        return np.where(np.isfinite(median), found, math.nan)


def _scale_for(largest: Array) -> Array:
    """A power of two that brings it near 1, so that no sum or square overflows."""
    return np.asarray(np.ldexp(1.0, -np.frexp(largest)[1].clip(-1000, 1000)))


def mad(scanner: Scanner, arrays: Sequence[Array], scale: float) -> list[Array]:
    census = scanner.census(arrays)
    return [scale * scanner.median_distance(arrays, -math.inf, math.inf, scanner.median(arrays, census)), census.valid]


def trimmed_mean(scanner: Scanner, arrays: Sequence[Array], proportion: float) -> list[Array]:
    """The elements at the two ends may be tied with trimmed ones, so they are counted and not summed."""
    valid = scanner.census(arrays).valid
    cut = np.floor(proportion * valid)
    low, high = scanner.at(arrays, cut, valid), scanner.at(arrays, valid - 1 - cut, valid)
    kept, scale = valid - 2 * cut, np.minimum(_scale_for(np.maximum(abs(low), abs(high))), 1)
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
    most: int,
    about_the_mean: bool,
    by_mad: bool,
) -> list[Array]:
    """The mean, median, standard deviation, the two bounds and the count."""
    finite = np.full(scanner.count, sys.float_info.max)
    band, lower, upper = (-finite, finite), finite * math.nan, finite * math.nan
    census = scanner.census(arrays, *band)
    unit = MAD_TO_STD if by_mad else 1.0
    for _ in range(most):
        centre = median = scanner.median(arrays, census)
        if about_the_mean or not by_mad:
            mean, spread = _mean_and_std(scanner, arrays, band, census, median)
            centre = mean if about_the_mean else median
        if by_mad:
            spread = scanner.median_distance(arrays, *band, median)
        lower = np.where(census.inside > 0, _bound(centre, spread, -unit, sigmas[0]), lower)
        upper = np.where(census.inside > 0, _bound(centre, spread, unit, sigmas[1]), upper)
        band, before = (np.maximum(band[0], lower), np.minimum(band[1], upper)), census
        census = scanner.census(arrays, *band)
        if (census.inside == before.inside).all():
            break
    band = np.maximum(-finite, lower), np.minimum(finite, upper)  # may take back what earlier bounds rejected
    census = scanner.census(arrays, *band)
    median = scanner.median(arrays, census)
    mean, std = _mean_and_std(scanner, arrays, band, census, median)
    return [mean, median, std, lower, upper, census.inside]
