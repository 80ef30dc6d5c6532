"""Run a statistic that works on whole slices in order."""

import numpy as np

from tilefold.backends.array import large_integers
from tilefold.backends.array.base import SlicePlan
from tilefold.core import results
from tilefold.core.call import Request
from tilefold.core.methods import Robust, method_of
from tilefold.core.operands import Operand
from tilefold.cpu.access.layout import allocate
from tilefold.cpu.robust import short
from tilefold.cpu.robust.columns import LANES
from tilefold.cpu.robust.long import Scanner
from tilefold.cpu.runtime.loader import kernel
from tilefold.cpu.runtime.pool import Job, call
from tilefold.cpu.simd.floats import Rounding
from tilefold.dtypes import F64, I64, Array, DType
from tilefold.forking import cached_property


class RobustPlan(SlicePlan):
    @cached_property
    def _method(self) -> Robust:
        return method_of(self.call, Robust)

    @cached_property
    def _is_counted(self) -> bool:
        """Counts can take more memory than the result, so they are made only if something reads them."""
        can_be_masked = any(mask.hides for mask in self.masks)
        return can_be_masked or self._marks_empty or self._method.values in self._method.order

    @property
    def _marks_empty(self) -> bool:
        return self.call.fill_value is not None or self.call.lacks_value_of_nothing

    @cached_property
    def _in_lanes(self) -> Job:
        statistic, options = self._method.of_columns(self.call)
        given = self.layout, self.call.axes, self.masks, self.result, self.call.dtypes[0]
        return short.plan_short(*given, statistic, options, self._method.roundings, self._is_counted)

    @cached_property
    def _scanner(self) -> Scanner:
        return Scanner(self.layout, self.call.axes, self.masks, self.result)

    def _rounded(self, values: Array, dtype: DType, rounding: Rounding) -> Array:
        """Convert the float64 results to their type, with one rounding."""
        padded = np.append(values, np.zeros(LANES, F64))
        call(kernel(short.narrower, dtype, rounding), padded, values.size)
        return self.result.in_walk_order(padded.view(dtype))

    def compute(self, operand: Operand, request: Request) -> list[Array]:
        data, *masks = arrays = operand.arrays
        if large_integers.can_be_rounded(self.call.source) and not self.is_empty:
            large_integers.check_slices(self.call.statistic.name, operand, self.call.axes)
        dtypes = *[self.call.dtypes[0]] * self._method.values, *[I64] * self._is_counted
        found = [allocate(self.call.shape, dtype, self.result.natural_strides(dtype)) for dtype in dtypes]
        if self.is_empty:
            for number, result in enumerate(found):
                result[...] = 0 if number == self._method.values else results.value_of_nothing(self.call)
        elif self.call.length <= short.LONGEST // (data.itemsize if self._method.takes_few_passes else 1):
            self._in_lanes.run(data, *masks, *[data] * (2 - len(masks)), *found)
        else:
            with np.errstate(all="ignore"):
                computed = self._method.by_passes(self.call, self._scanner, arrays)
            for result, values, rounding in zip(found, computed, (*self._method.roundings, "nearest"), strict=False):
                result[...] = self._rounded(values, result.dtype, rounding)
        outputs = [found[number] for number in self._method.order]
        if operand.is_masked or self._marks_empty:
            return results.mark_empty(self.call, outputs, np.asarray(found[-1] == 0), operand.is_masked)
        return outputs
