"""Run a statistic that needs the elements of a few ranks."""

import math

import numpy as np

from tilefold.backends.array.base import SlicePlan
from tilefold.core import results
from tilefold.core.call import Request
from tilefold.core.operands import Operand
from tilefold.cpu.access.layout import allocate
from tilefold.cpu.runtime.pool import Job
from tilefold.cpu.select.plan import LONGEST_MEDIUM, plan_selection
from tilefold.cpu.select.problem import Selection, Wanted
from tilefold.dtypes import BOOL, Array
from tilefold.forking import cached_property

_QUANTILES_AT_ONCE = 4096  # A task finds them all for its slices, and Ctrl-C waits for it.
_ELEMENTS_PER_QUANTILE = 8  # A long slice is read again for each batch, so its batches grow with it.
_MEDIAN = 0  # As a number of quantiles, this asks the engine for the median.


class RankPlan(SlicePlan):
    @cached_property
    def _selections(self) -> dict[int, Selection]:
        """The engine's plans so far, by their number of quantiles."""
        return {}

    @cached_property
    def _quantile_stride(self) -> int:
        """The bytes from one quantile's results to the next one's."""
        return math.prod(self.call.shape) * self.call.dtypes[0].itemsize

    @property
    def _has_indices(self) -> bool:
        return len(self.call.dtypes) == 2

    def _selection(self, quantiles: int) -> Selection:
        if quantiles not in self._selections:
            call = self.call
            wanted = Wanted(
                method=call.options["method"],
                skipna=call.options["skipna"],
                dtype=call.dtypes[0],
                strides=self.strides[0],
                index_strides=self.strides[1] if self._has_indices else None,
                quantiles=quantiles,
                quantile_stride=self._quantile_stride,
                tells_empty=call.must_find_empty_slices,
            )
            self._selections[quantiles] = plan_selection(self.layout, call.axes, self.result, wanted, self.masks)
        return self._selections[quantiles]

    def _run(self, quantiles: int, x: Array, values: Array, *others: Array) -> None:
        """Select into `values`. `others` are the indices, `q`, the flags of empty slices and the masks, as needed."""
        if self.is_empty:
            values[...] = results.value_of_nothing(self.call)
            if self._has_indices:
                others[0][...] = results.value_of_nothing(self.call, output=1)
        else:
            self._selection(quantiles).run(x, values, *others)

    def write(self, x: Array, /, *found: Array) -> None:
        self._run(_MEDIAN, x, *found)

    def only_job(self) -> Job | None:
        selection = self._selection(_MEDIAN)
        return selection if isinstance(selection, Job) else None

    def compute(self, operand: Operand, request: Request) -> list[Array]:
        call = self.call
        data, *masks = operand.arrays
        if (masks or call.must_find_empty_slices) and not self.is_empty:
            empty = allocate(call.shape, BOOL, self.result.natural_strides(BOOL))  # The engine fills it in.
        else:
            empty = np.broadcast_to(0 in call.input_shape, call.shape)
        if request.leading is None:
            found = self.new_results()
            # The engine takes an array in each place, even for the indices and the `q` that it does not use.
            values = found[0]
            indices = found[1] if self._has_indices else values
            self._run(_MEDIAN, data, values, indices, empty, empty, *masks)
        else:
            found = [self._quantiles(np.array(request.leading.flat, float), data, empty, masks)]
        return results.mark_empty(call, found, empty, operand.is_masked)

    def _quantiles(self, q: Array, data: Array, empty: Array, masks: list[Array]) -> Array:
        """Find the quantiles, a batch at a time."""
        call = self.call
        found = allocate((len(q), *call.shape), call.dtypes[0], (self._quantile_stride, *self.strides[0]))
        batch = call.length // _ELEMENTS_PER_QUANTILE if call.length > LONGEST_MEDIUM else _QUANTILES_AT_ONCE
        for first in range(0, len(q), batch):
            values = found[first : first + batch]
            unused_indices = values
            self._run(len(values), data, values, unused_indices, q[first:], empty, *masks)
        return found.reshape((*call.leading_shape, *call.shape))
