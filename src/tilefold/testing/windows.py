"""Which results an order explains: those within its rounding noise, its bias, or the reach of its stall."""

import math
from typing import NamedTuple

import numpy as np

from tilefold.dtypes import F64, Array, DType, float_info, is_float
from tilefold.forking import cached_property
from tilefold.modes import ReduceMode
from tilefold.testing.errors import ulp_at
from tilefold.testing.orders import Order
from tilefold.testing.simulation import Simulation, stored_as

SQUARING = ReduceMode.SUMSQUARE, ReduceMode.L2NORM
LARGE_LOSS = 1 / 16
_CHANCE_DEVIATIONS = 3  # an order that errs by more is biased
_BIAS_MARGIN = 1.25  # for sizes between those that are run
_STALL_MARGIN = 1 / 32  # likewise
_ROUNDINGS_OF_A_TERM = 3  # narrowed, then squared or divided
_FALSE_ALARM_CHANCE = 1e-4  # for a whole dump, if the noise is normal


def terms_of(elements: Array, mode: ReduceMode) -> Array:
    """Returns what a mode adds or multiplies."""
    return elements * elements if mode in SQUARING else abs(elements) if mode == ReduceMode.ASUM else elements


def finished(totals: Array, mode: ReduceMode, count: Array | int) -> Array:
    """Returns the float64 results that a mode makes of its totals."""
    totals = totals.astype(F64)
    return np.sqrt(totals) if mode == ReduceMode.L2NORM else totals / count if mode == ReduceMode.MEAN else totals


class Reduction(NamedTuple):
    mode: ReduceMode
    sizes: tuple[int, ...]  # of the reduced axes
    accumulator: DType
    output: DType
    results: int

    @property
    def deviations(self) -> float:
        """The worst of many results strays further than the worst of a few."""
        return math.sqrt(2 * math.log(self.results / _FALSE_ALARM_CHANCE))


class Slices(NamedTuple):
    """One slice, and one result, for each position on the last axis."""

    elements: Array
    present: Array  # how many elements count; the others have been made neutral
    actual: Array
    true: Array
    tolerated: Array

    @property
    def loss(self) -> Array:
        """Each error, less the tolerance and what storing the result may cost: half an ulp, or 1 for an integer."""
        output = self.actual.dtype
        storing = ulp_at(self.true, output) / 2 if is_float(output) else 1
        return np.asarray(abs(self.actual.astype(F64) - self.true) - self.tolerated - storing)

    def taken(self, chosen: Array) -> "Slices":
        return Slices(*(np.take(x, chosen, axis=-1) for x in self))


class Terms(NamedTuple):
    values: Array  # in the accumulator's type
    variance: Array  # of rounding to it


class FloatJudge:
    """Holds what all orders share for one batch of slices."""

    def __init__(self, reduction: Reduction, slices: Slices) -> None:
        self._reduction, self._slices, mode = reduction, slices, reduction.mode
        self._is_product, self._actual = mode == ReduceMode.PROD, slices.actual.astype(F64)
        self._exact = terms_of(slices.elements.astype(F64), mode)
        self._divisor = np.maximum(slices.present, 1) if mode == ReduceMode.MEAN else np.ones(len(slices.true))
        self._true_total = slices.true**2 if mode == ReduceMode.L2NORM else slices.true * self._divisor
        self._magnitude = abs(slices.true) if self._is_product else abs(self._exact).sum(axis=0)
        info = float_info(reduction.accumulator)
        self._eps, self._largest = float(info.eps), float(info.max)
        self._unit = np.clip(np.nan_to_num(self._magnitude) * self._eps, float(info.tiny), self._largest)

    def _rounded(self, scale: Array | int) -> Terms:
        accumulator, exact = self._reduction.accumulator, self._exact * scale
        values = exact.astype(accumulator)
        errors = values.astype(F64) - exact
        errors = np.where(exact == 0, 0, errors / exact) if self._is_product else errors / self._unit
        variance = np.einsum("ij,ij->j", errors, errors)
        if self._reduction.mode in SQUARING:  # an element may be rounded before it is squared too
            narrowed = self._slices.elements.astype(accumulator).astype(F64) ** 2
            errors, values = (narrowed - exact) / self._unit, narrowed.astype(accumulator)
            variance += np.einsum("ij,ij->j", errors, errors)
        return Terms(values, variance)

    @cached_property
    def _plain_terms(self) -> Terms:
        return self._rounded(1)

    @cached_property
    def _divided_terms(self) -> Terms:
        return self._rounded(1 / self._divisor)

    @cached_property
    def _scaled_terms(self) -> Terms:
        """The terms as a device has them that narrows each element, and multiplies it by the count's reciprocal."""
        plain = self._plain_terms
        return plain._replace(values=plain.values * (1 / self._divisor).astype(self._reduction.accumulator))

    def may_explain(self, order: Order) -> bool:
        """False if even the order's worst case reaches no result, which is known without running it."""
        if self._is_product or order.axes or not np.isfinite(self._actual + self._magnitude).all():
            return True
        roundings, true = sum(order.chains(self._reduction.sizes)) + _ROUNDINGS_OF_A_TERM, self._true_total
        underflow = len(self._exact) * self._divisor * float(float_info(self._reduction.accumulator).smallest_subnormal)
        worst = math.expm1(min(roundings * self._eps, 40)) * self._magnitude + underflow
        return bool(self._is_within(*self._results(true - worst, true + worst, np.zeros(len(true)))).any())

    def _is_within(self, low: Array, high: Array) -> Array:
        tolerated = self._slices.tolerated
        return np.asarray((low - tolerated <= self._actual) & (self._actual <= high + tolerated))

    def explains(self, order: Order) -> tuple[Array, Array]:
        """Whether the order explains each result, and how far its noise alone reaches."""
        reduction, true = self._reduction, self._true_total
        terms, scale = (self._divided_terms, self._divisor) if order.scales_first else (self._plain_terms, 1)
        run = Simulation(reduction.mode, reduction.output, self._unit)
        total = run.total(terms.values, order, reduction.sizes) * scale
        unit = 1 if self._is_product else self._unit * scale
        noise, stall_noise = (np.sqrt(x + terms.variance) * unit for x in (run.variance, run.moving_variance))
        error = total - true
        is_biased = abs(error) > _CHANCE_DEVIATIONS * noise * (abs(true) if self._is_product else 1)
        is_stalled = (is_biased & (abs(error) > LARGE_LOSS * self._magnitude)) | np.isinf(true)
        drifted, spread = true + np.where(is_biased, _BIAS_MARGIN * error, 0), _STALL_MARGIN * abs(total)
        low, high = self._results(
            np.where(is_stalled, total - spread, np.minimum(true, drifted)),
            np.where(is_stalled, total + spread, np.maximum(true, drifted)),
            np.where(is_stalled, stall_noise, noise),
        )
        explained = np.isfinite(total) & self._is_within(low, high)
        if not np.isfinite(self._actual).all():
            explained |= self._overflows(order, terms, total)
        return explained, np.where(is_stalled | ~np.isfinite(high - low), 0, (high - low) / 2)

    def is_reproduced_by(self, order: Order) -> bool:
        """Says whether the order gives every result bit for bit, in one of the usual ways to take a mean or a root."""
        forms = (self._divided_terms, self._scaled_terms) if order.scales_first else (self._plain_terms,)
        return any(self._gives_every_bit(order, terms) for terms in forms)

    def _gives_every_bit(self, order: Order, terms: Terms) -> bool:
        mode, accumulator, output = self._reduction.mode, self._reduction.accumulator, self._reduction.output
        total = Simulation(mode, output, self._unit, measures=False).total(terms.values, order, self._reduction.sizes)
        endings = [finished(total, mode, 1 if order.scales_first else self._divisor)]
        if mode == ReduceMode.MEAN and not order.scales_first:
            endings.append(total / stored_as(self._divisor, accumulator))
            endings.append(total * stored_as(1 / self._divisor, accumulator))
        endings += [stored_as(ending, accumulator) for ending in endings]
        roundings = (np.rint,) if is_float(output) else (np.rint, np.trunc)
        dumps = (stored_as(ending, output, to_whole) for ending in endings for to_whole in roundings)
        counts = ~np.isnan(self._slices.true)  # a NaN, or the mean of nothing, is the same in every order
        return any(np.array_equal(dump[counts], self._actual[counts], equal_nan=True) for dump in dumps)

    def is_reproduced_by_cuts(self, cuts: Array) -> Array:
        """For a single slice: whether two running sums that meet at each cut give exactly its result."""
        combine, terms = np.multiply if self._is_product else np.add, self._plain_terms.values[:, 0]
        rests = np.array([combine.accumulate(terms[cut:])[-1] for cut in cuts], terms.dtype)
        totals = combine(combine.accumulate(terms)[cuts - 1], rests).astype(F64)
        low, high = self._results(totals, totals, np.zeros(len(cuts)))
        return np.asarray((low <= self._actual) & (self._actual <= high))

    def _results(self, low: Array, high: Array, noise: Array) -> tuple[Array, Array]:
        """The stored results that a range of totals can become, with noise."""
        mode, output, reach = self._reduction.mode, self._reduction.output, noise * self._reduction.deviations
        if self._is_product:
            low, high = low * np.exp(-np.sign(low) * reach), high * np.exp(np.sign(high) * reach)
        else:
            low, high = low - reach, high + reach
        if mode in (*SQUARING, ReduceMode.ASUM):
            low = np.maximum(low, 0)
        if mode in (ReduceMode.MEAN, ReduceMode.L2NORM):
            low, high = (np.sqrt(x) if mode == ReduceMode.L2NORM else x / self._divisor for x in (low, high))
            low, high = low - abs(low) * self._last_step, high + abs(high) * self._last_step
        if not is_float(output):  # a device may round or truncate
            low, high = np.minimum(low, np.trunc(low)), np.maximum(high, np.trunc(high))
        return stored_as(low, output), stored_as(high, output)

    @cached_property
    def _last_step(self) -> Array:
        """The relative error of a root, a division, or a multiplication by the count's rounded reciprocal."""
        reciprocal = (1 / self._divisor).astype(self._reduction.accumulator).astype(F64)
        return np.asarray(self._eps + np.where(reciprocal > 0, abs(reciprocal * self._divisor - 1), 0))

    def _overflows(self, order: Order, terms: Terms, total: Array) -> Array:
        """Whether overflow on the way explains each infinity or NaN."""
        actual, reduction = self._actual, self._reduction
        same = ~np.isfinite(total) & ((actual == total) | (np.isnan(actual) & np.isnan(total)))
        if not self._is_product:
            # Where this order comes within half of the limit, a similar one may pass it, if the signs allow.
            run = Simulation(reduction.mode, reduction.output, self._unit)
            is_near = ~np.isfinite(run.total(terms.values + terms.values, order, reduction.sizes))
            values = terms.values.astype(F64)
            rises, falls = (np.maximum(x, 0).sum(axis=0) >= self._largest for x in (values, -values))
            same |= is_near & np.select([actual == np.inf, actual == -np.inf], [rises, falls], rises & falls)
        return np.asarray(same & ~np.isfinite(actual) & ~np.isnan(self._slices.true))
