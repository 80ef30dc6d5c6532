"""Plan weighted quantiles: by sorting, or for long slices by a few passes that keep no element."""

from collections.abc import Sequence

import numpy as np

from tilefold.cpu.access.layout import Cuts, Layout, Mask, Result
from tilefold.cpu.runtime.loader import kernel
from tilefold.cpu.runtime.pool import Job, call
from tilefold.cpu.sort import pairs
from tilefold.cpu.weighted import digits, sorting
from tilefold.cpu.weighted.digits import DIGIT_BITS, DIGITS, SLOTS
from tilefold.cpu.weighted.reading import MASKS, OWN_ARRAYS, PANEL_ELEMENTS, WORK_BYTES, plan_reading
from tilefold.dtypes import BOOL, F64, I64, Array, DType
from tilefold.sizes import ceil_div

_MOST_LINES = 256
_MOST_TASKS = 16  # Their number sets the order in which weights are added, so it does not follow the threads.
_QUANTILES_AT_ONCE = 32
# For each element, in bytes that could be read in the same time.
_SORTING_COST = 300
_WEIGHING_COST = 40


class WeightedQuantiles:
    def __init__(
        self,
        layout: Layout,
        axes: tuple[int, ...],
        result: Result,
        masks: Sequence[Mask],
        weights: Layout,
        dtype: DType,
        skipna: bool,
    ) -> None:
        self._source = layout.dtype
        self._result = result
        self._dtype = dtype
        self._skipna = skipna
        self._reading = plan_reading(layout, axes, result, masks, weights)
        self._slices = self._reading.source.lines.size
        self._length = self._reading.source.positions.size
        self._forms = layout.form, weights.form, *(mask.layout.form for mask in masks)

    def run(self, q: Array, values: Array, empty: Array, data: Array, weights: Array, *masks: Array) -> None:
        """`values` has a result for each `q` in turn. Those and `empty` have their natural strides."""
        unread = [data] * (OWN_ARRAYS - MASKS - len(masks))
        arrays = data, weights, *masks, *unread
        if self._length <= PANEL_ELEMENTS:
            self._sorting_job(len(q), values.strides[0]).run(*arrays, q, values, empty)
            return
        job = self._weighing_job()
        found = np.empty((len(q), self._slices), self._dtype)
        is_empty = np.empty(self._slices, BOOL)
        for number in range(self._slices):
            for first in range(0, len(q), _QUANTILES_AT_ONCE):
                some = slice(first, first + _QUANTILES_AT_ONCE)
                found[some, number], is_empty[number] = self._by_digits(job, arrays, number, q[some])
        for target, flat in zip((*values[:, np.newaxis], empty), (*found, is_empty), strict=True):
            target[...] = self._result.in_walk_order(flat)

    def _sorting_job(self, quantiles: int, quantile_stride: int) -> Job:
        assert 16 * self._length + pairs.spare_bytes(self._length) <= WORK_BYTES
        result = self._result
        plan = sorting.SortingPlan(
            reading=self._reading,
            tiles=Cuts.of(self._slices, self._slices, limit=min(_MOST_LINES, PANEL_ELEMENTS // self._length)),
            sort=kernel(pairs.sort_pairs),
            quantiles=quantiles,
            quantile_stride=quantile_stride,
            values=result.walk(result.natural_strides(self._dtype)),
            empty=result.walk(result.natural_strides(BOOL)),
        )
        select = kernel(sorting.selector, self._source, self._dtype, self._skipna)
        work = self._slices * (self._length + quantiles) * _SORTING_COST
        return Job(select, plan, plan.tiles.pieces, work, self._forms)

    def _weighing_job(self) -> Job:
        parts = Cuts.of(self._length, self._length, limit=PANEL_ELEMENTS // 4)
        plan = digits.DigitPlan(self._reading, parts, parts_per_task=ceil_div(parts.pieces, _MOST_TASKS))
        tasks = ceil_div(parts.pieces, plan.parts_per_task)
        return Job(kernel(digits.weigher, self._source), plan, tasks, self._length * _WEIGHING_COST, self._forms)

    def _by_digits(self, job: Job, arrays: tuple[Array, ...], number: int, q: Array) -> tuple[Array, bool]:
        """Give one slice's quantiles, and whether it is empty."""
        shift = 8 * self._source.itemsize - 1  # the bits that are not yet settled; the sign's starts as both prefixes
        prefixes = np.array([-1, 0], I64)
        keys = np.zeros(len(q), I64)
        below = np.zeros(len(q), F64)  # the weight under each key's prefix
        total = nan_weight = None
        while shift:
            width = min(shift, DIGIT_BITS)
            shift -= width
            tables = np.zeros((job.tasks, len(prefixes), SLOTS), F64)
            job.run(*arrays, np.array([number, len(prefixes), shift, width], I64), prefixes, tables)
            sums = tables.sum(axis=0)
            weights = sums[:, : 1 << width]
            if total is None:
                nan_weight = sums[0, DIGITS]
                total = np.cumsum(weights)[-1]
                if total == 0:
                    break
                candidates = [(-1 << width, weights.ravel())] * len(q)
            else:
                candidates = [(int(key) << width, weights[prefixes.searchsorted(key)]) for key in keys]
            for place, (lowest, own) in enumerate(candidates):
                digit, below[place] = _digit_reaching(q[place], own, below[place], total)
                keys[place] = lowest + digit
            prefixes = np.unique(keys)

        is_spoiled = bool(nan_weight) and not self._skipna
        values = np.empty(len(q), self._dtype)
        call(kernel(digits.converter, self._source, self._dtype), keys, len(q), int(is_spoiled or not total), values)
        return values, not (total or is_spoiled)


def _digit_reaching(q: float, weights: Array, below: float, total: float) -> tuple[int, float]:
    """Find the first digit with a weight at which the share reaches `q`, and the weight below it."""
    (present,) = np.nonzero(weights)
    if not present.size:  # Another thread has changed the input, so no answer is the right one.
        return 0, below
    sums = below + np.cumsum(weights[present])
    # The last digit must do if rounding leaves its sum just short. It also must for 1, however little it weighs.
    place = present.size - 1 if q == 1 else min(int(np.searchsorted(sums / total, q)), present.size - 1)
    return int(present[place]), float(sums[place - 1]) if place else below
