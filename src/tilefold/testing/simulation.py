"""Run an order in a float accumulator's own type, and measure every rounding on the way."""

import math

import numpy as np

from tilefold.dtypes import BOOL, F32, F64, Array, DType, float_info, integer_range, is_float
from tilefold.modes import ReduceMode
from tilefold.testing.orders import PAIRS, WIDE, Order

_VECTOR_WIDTH = 128  # from here on, a loop over a chain's steps beats NumPy's accumulate
_MEASURED_AT_ONCE = 1 << 16


def stored_as(values: Array, output: DType, to_whole: np.ufunc = np.rint) -> Array:
    """The float64 values that remain after a device stores these. An integer type saturates."""
    if is_float(output) or output == BOOL:
        return values.astype(output).astype(F64)
    low, high = integer_range(output)
    return np.asarray(np.clip(to_whole(values), float(low), float(high)))


class Simulation:
    """One run over many slices, which lie along the last axis of every array.

    `variance` sums the squared rounding errors. `moving_variance` leaves out the steps that changed nothing, since a
    stalled sum does not scatter. For a product, both are of relative errors.
    """

    def __init__(self, mode: ReduceMode, output: DType, unit: Array, measures: bool = True) -> None:
        """Errors are counted in each slice's `unit`, so that their squares stay in range."""
        self._measures = measures
        self._mode, self._output, self._unit = mode, output, unit
        self._is_product = mode == ReduceMode.PROD
        self.variance, self.moving_variance = np.zeros(len(unit)), np.zeros(len(unit))

    def total(self, terms: Array, order: Order, sizes: tuple[int, ...]) -> Array:
        count = terms.shape[-1]
        if order.axes:
            return self._axis_by_axis(terms.reshape(*sizes, count), order)
        parts = self._grouped((terms[::-1] if order.is_backward else terms)[None], order.block)[0]
        if order.lanes > 1:
            parts = self._chain(self._grouped(parts, order.lanes))
        totals = self._fold(parts, order.inner_fan_in, order.folds_halves)
        return np.asarray(self._fold(totals[None], order.outer_fan_in, order.folds_halves)[0], F64)

    def _axis_by_axis(self, terms: Array, order: Order) -> Array:
        parts, summed = terms.transpose(*order.axes, terms.ndim - 1), 1
        while parts.ndim > 1:
            summed *= len(parts)
            parts = self._fold(parts[None], order.inner_fan_in)[0]
            if order.stores_each_axis and parts.ndim > 1:
                divisor = summed if self._mode == ReduceMode.MEAN and not order.scales_first else 1
                parts = self._stored(parts, divisor, np.trunc if order.truncates else np.rint)
        return parts.astype(F64)

    def _stored(self, parts: Array, divisor: int, to_whole: np.ufunc) -> Array:
        exact = parts.astype(F64)
        if self._mode == ReduceMode.L2NORM:
            stored = stored_as(np.sqrt(exact), self._output, to_whole) ** 2
        else:
            stored = stored_as(exact / divisor, self._output, to_whole) * divisor
        errors = (stored - exact) / (exact if self._is_product else self._unit)
        if not is_float(self._output):  # saturation is a loss, not noise
            errors[abs(stored / divisor) >= integer_range(self._output)[1]] = 0
        self._count(np.where(exact == 0, 0, errors), stored != 0)
        return stored.astype(parts.dtype)

    def _grouped(self, values: Array, size: int) -> Array:
        """Splits axis 1 into groups of `size`, and pads the last group."""
        outer, length, *inner = values.shape
        size = min(size, length)
        if spare := -length % size:
            padding = np.full((outer, spare, *inner), int(self._is_product), values.dtype)
            values = np.concatenate([values, padding], axis=1)
        return values.reshape(outer, -1, size, *inner)

    def _fold(self, values: Array, fan_in: int, in_halves: bool = False) -> Array:
        if fan_in == WIDE:  # only its bits are ever asked for, so nothing is measured
            combine = np.multiply if self._is_product else np.add
            return np.asarray(combine.reduce(values.astype(F64), axis=1).astype(F32).astype(values.dtype))
        while values.shape[1] > 1:
            if in_halves and fan_in == PAIRS:
                half = 1 << (values.shape[1] - 1).bit_length() - 1
                groups = self._grouped(values, half).swapaxes(1, 2)
            else:
                groups = self._grouped(values, fan_in)
            values = self._chain(groups.reshape(-1, *groups.shape[2:])).reshape(*groups.shape[:2], *groups.shape[3:])
        return values[:, 0]

    def _chain(self, values: Array) -> Array:
        """Combines the values along axis 1, one after another."""
        combine, steps = np.multiply if self._is_product else np.add, values.swapaxes(0, 1)
        width, total = steps[0].size, steps[0]
        stride = max(1, _MEASURED_AT_ONCE // width)
        for start in range(1, len(steps), stride):
            terms = np.ascontiguousarray(steps[start : start + stride])
            partials = np.empty((len(terms) + 1, *total.shape), terms.dtype)
            partials[0] = total
            if width < _VECTOR_WIDTH:
                partials[1:] = terms
                combine.accumulate(partials, axis=0, out=partials)
            else:
                for step, term in enumerate(terms):
                    combine(partials[step], term, out=partials[step + 1])
            if self._measures:
                self._measure(partials, terms)
            total = partials[-1]
        return np.asarray(total)

    def _measure(self, partials: Array, terms: Array) -> None:
        wide = F64 if self._is_product or terms.dtype == F64 else F32
        is_widest = terms.dtype == F64
        partials, terms = partials.astype(wide, copy=False), terms.astype(wide, copy=False)
        before, after = partials[:-1], partials[1:]
        gained = after - before
        if not self._is_product:  # Knuth's two-sum gives each error exactly
            errors = ((before - (after - gained)) + (terms - gained)) / self._unit.astype(wide)
        elif is_widest:  # no wider type shows the error, so take its usual size
            errors = (abs(terms) != 1) * (float(float_info(F64).eps) / math.sqrt(12))
        else:
            errors = np.where(after == 0, 0, after / (before * terms) - 1)
        self._count(errors, gained != 0)

    def _count(self, errors: Array, moved: Array) -> None:
        errors, moved = (x.reshape(-1, len(self._unit)) for x in (errors, moved))
        if len(self._unit) < 16:  # NumPy is slow on a short inner axis
            errors, moved = np.asfortranarray(errors), np.asfortranarray(moved)
        self.variance += np.einsum("ij,ij->j", errors, errors)
        self.moving_variance += np.einsum("ij,ij->j", errors, errors * moved)
