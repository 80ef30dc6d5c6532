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

_MOST_MASKS = 2  # The job for short slices takes an array in the place of each.


class RobustPlan(SlicePlan):
    """Its forms fill a list, `found`, with the method's values and then the counts, if those are wanted."""

    @cached_property
    def _method(self) -> Robust:
        return method_of(self.call, Robust)

    @cached_property
    def _is_counted(self) -> bool:
        """Counts can take more memory than the result, so they are made only if something reads them."""
        can_be_masked = any(mask.hides for mask in self.masks)
        returns_counts = self._method.value_count in self._method.order
        return can_be_masked or self._marks_empty or returns_counts

    @property
    def _marks_empty(self) -> bool:
        return self.call.fill_value is not None or self.call.lacks_value_of_nothing

    @cached_property
    def _in_lanes(self) -> Job:
        statistic, settings = self._method.of_columns(self.call)
        return short.plan_short(
            layout=self.layout,
            axes=self.call.axes,
            masks=self.masks,
            result=self.result,
            dtype=self.call.dtypes[0],
            statistic=statistic,
            options=settings,
            roundings=self._method.roundings,
            counted=self._is_counted,
        )

    @cached_property
    def _scanner(self) -> Scanner:
        return Scanner(self.layout, self.call.axes, self.masks, self.result)

    def _rounded(self, values: Array, dtype: DType, rounding: Rounding) -> Array:
        """Convert the float64 results to their type, with one rounding."""
        padded = np.append(values, np.zeros(LANES, F64))
        call(kernel(short.narrower, dtype, rounding), padded, values.size)
        return self.result.in_walk_order(padded.view(dtype))

    def compute(self, operand: Operand, request: Request) -> list[Array]:
        if large_integers.can_be_rounded(self.call.source) and not self.is_empty:
            large_integers.check_slices(self.call.statistic.name, operand, self.call.axes)
        dtypes = [self.call.dtypes[0]] * self._method.value_count
        if self._is_counted:
            dtypes.append(I64)
        found = [allocate(self.call.shape, dtype, self.result.natural_strides(dtype)) for dtype in dtypes]

        if self.is_empty:
            self._fill_with_nothing(found)
        elif self._has_short_slices:
            self._by_sorting(operand, found)
        else:
            self._by_passes(operand, found)

        outputs = [found[number] for number in self._method.order]
        if operand.is_masked or self._marks_empty:
            counts = found[-1]
            return results.mark_empty(self.call, outputs, np.asarray(counts == 0), operand.is_masked)
        return outputs

    @cached_property
    def _has_short_slices(self) -> bool:
        if self._method.takes_few_passes:  # The limit is then in bytes, and not in elements.
            return self.call.length <= short.LONGEST // self.call.source.itemsize
        return self.call.length <= short.LONGEST

    def _fill_with_nothing(self, found: list[Array]) -> None:
        for number, result in enumerate(found):
            is_counts = number == self._method.value_count
            result[...] = 0 if is_counts else results.value_of_nothing(self.call)

    def _by_sorting(self, operand: Operand, found: list[Array]) -> None:
        data, *masks = operand.arrays
        unread = [data] * (_MOST_MASKS - len(masks))
        self._in_lanes.run(data, *masks, *unread, *found)

    def _by_passes(self, operand: Operand, found: list[Array]) -> None:
        with np.errstate(all="ignore"):
            computed = self._method.by_passes(self.call, self._scanner, operand.arrays)
        roundings: list[Rounding] = [*self._method.roundings, "nearest"]  # The last is for the counts.
        for result, values, rounding in zip(found, computed, roundings, strict=False):
            result[...] = self._rounded(values, result.dtype, rounding)
