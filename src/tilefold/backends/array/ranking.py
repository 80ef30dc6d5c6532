"""Run a statistic that needs the elements of a few ranks."""

import math

import numpy as np

from tilefold.backends.array.base import SlicePlan
from tilefold.core import results
from tilefold.core.call import Request
from tilefold.core.operands import Operand
from tilefold.cpu.access.layout import allocate
from tilefold.cpu.select.plan import LONGEST_MEDIUM, plan_selection
from tilefold.cpu.select.problem import Selection, Wanted
from tilefold.dtypes import BOOL, Array
from tilefold.forking import cached_property

_QUANTILES_AT_ONCE = 4096  # a task finds them all for its slices, and Ctrl-C waits for it
_ELEMENTS_PER_QUANTILE = 8  # a long slice is read again for each batch, so its batches grow with it


class RankPlan(SlicePlan):
    @cached_property
    def _selections(self) -> dict[int, Selection]:
        return {}

    @cached_property
    def _quantile_stride(self) -> int:
        return math.prod(self.call.shape) * self.call.dtypes[0].itemsize

    def _selection(self, quantiles: int) -> Selection:
        """With 0 quantiles, of the median."""
        if quantiles not in self._selections:
            call, (strides, *others) = self.call, self.strides
            wanted = Wanted(
                call.options["method"], call.options["skipna"], call.dtypes[0], strides, next(iter(others), None)
            )
            wanted = wanted._replace(
                quantiles=quantiles, quantile_stride=self._quantile_stride, tells_empty=call.must_find_empty_slices
            )
            self._selections[quantiles] = plan_selection(self.layout, call.axes, self.result, wanted, self.masks)
        return self._selections[quantiles]

    def _run(self, quantiles: int, x: Array, values: Array, *others: Array) -> None:
        if self.is_empty:
            values[...] = results.value_of_nothing(self.call)
            if len(self.call.dtypes) == 2:
                others[0][...] = results.value_of_nothing(self.call, 1)
        else:
            self._selection(quantiles).run(x, values, *others)

    def compile(self) -> object:
        return None if self.is_empty else self._selection(0)

    def write(self, x: Array, /, *found: Array) -> None:
        self._run(0, x, *found)

    def compute(self, operand: Operand, request: Request) -> list[Array]:
        call, (data, *masks) = self.call, operand.arrays
        empty = np.broadcast_to(0 in call.input_shape, call.shape)
        if (masks or call.must_find_empty_slices) and not self.is_empty:
            empty = allocate(call.shape, BOOL, self.result.natural_strides(BOOL))
        if request.leading is None:
            found = self.new_results()
            self._run(0, data, found[0], found[-1], empty, empty, *masks)
        else:
            q = np.array(request.leading.flat, float)
            each = allocate((len(q), *call.shape), call.dtypes[0], (self._quantile_stride, *self.strides[0]))
            batch = call.length // _ELEMENTS_PER_QUANTILE if call.length > LONGEST_MEDIUM else _QUANTILES_AT_ONCE
            for first in range(0, len(q), batch):
                some = each[first : first + batch]
                self._run(len(some), data, some, some, q[first:], empty, *masks)
            found = [each.reshape((*call.leading_shape, *call.shape))]
        return results.mark_empty(call, found, empty, operand.is_masked)
