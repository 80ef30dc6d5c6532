"""Run `kthvalue` and `topk`, for which NaN is an element like any other."""

import math

import numpy as np

from tilefold.backends.array.base import SlicePlan
from tilefold.backends.array.counting import CountPlan
from tilefold.core import results
from tilefold.core.call import Call, Request
from tilefold.core.operands import Operand
from tilefold.cpu.access.layout import allocate, step_size
from tilefold.cpu.select.plan import plan_selection
from tilefold.cpu.select.problem import Selection, Wanted
from tilefold.cpu.top.plan import TopK
from tilefold.dtypes import BOOL, I64, Array, Form
from tilefold.forking import cached_property
from tilefold.modes import QuantileMethod

_Q_PADDING = 64  # as `Wanted.q_for_each` asks


def _with_unfilled(call: Call, found: list[Array], unfilled: Array, is_masked: bool) -> list[Array]:
    """Treat as empty the results that a slice had too few visible elements for."""
    if unfilled.any():
        for number, result in enumerate(found):
            np.copyto(result, np.array(results.value_of_nothing(call, number), result.dtype), where=unfilled)
    return results.mark_empty(call, found, unfilled, is_masked)


class KthPlan(SlicePlan):
    """Finds a rank as the nearest element to a quantile. Under masks, each slice needs a quantile of its own."""

    @cached_property
    def _counter(self) -> CountPlan:
        return CountPlan(self.call, self.layout, self.masks)

    @cached_property
    def _selection(self) -> Selection:
        wanted = Wanted(
            method=QuantileMethod.NEAREST,
            skipna=True,
            dtype=self.call.source,
            strides=self.strides[0],
            index_strides=self.strides[1],
            quantiles=1,
            q_for_each=True,
            nan_last=True,
        )
        return plan_selection(self.layout, self.call.axes, self.result, wanted, self.masks)

    def _counts(self, operand: Operand) -> Array:
        return self._counter.counts(operand) if operand.masks else np.array(self.call.length)

    def _select(self, operand: Operand, ranks: int | Array, counts: Array, found: list[Array]) -> None:
        """Write the element of each slice's rank, and its index, into `found`."""
        data, *masks = operand.arrays
        values, indices = found
        q = np.zeros(values.size + _Q_PADDING)
        self.result.in_walk_order(q)[...] = np.clip(ranks / np.maximum(counts - 1, 1), 0, 1)
        unread_empty_flags = np.empty(q.size, BOOL)
        self._selection.run(data, values, indices, q, unread_empty_flags, *masks)

    def compute(self, operand: Operand, request: Request) -> list[Array]:
        call = self.call
        found = self.new_results()
        if self.is_empty:
            return _with_unfilled(call, found, np.zeros(call.shape, bool), operand.is_masked)
        k = call.options["k"]
        counts = self._counts(operand)
        self._select(operand, k - 1, counts, found)
        return _with_unfilled(call, found, np.asarray(counts < k), operand.is_masked)

    def indices_at(self, operand: Operand, ranks: Array) -> Array:
        """Find where the elements of these ranks lie. The plan must have `keepdims`.

        Each slice has its own ranks, along the axis. A rank outside the slice gives -1.
        """
        (axis,) = self.call.axes
        counts = self._counts(operand)
        found = self.new_results()
        indices = np.empty(ranks.shape, I64)
        for number in range(ranks.shape[axis]):
            one = (slice(None),) * axis + (slice(number, number + 1),)
            self._select(operand, ranks[one], counts, found)
            indices[one] = np.where((ranks[one] >= 0) & (ranks[one] < counts), found[1], -1)
        return indices


class TopPlan(SlicePlan):
    @cached_property
    def _outs(self) -> list[Form]:
        """The forms of the values and the indices. The axis of `k` comes first, yet lies in memory as `dim` does."""
        call = self.call
        (k,) = call.leading_shape
        dim_step = min((step_size(self.layout.strides[axis]) for axis in call.axes), default=0)
        inner = [axis for axis in self.result.kept.axes if step_size(self.layout.strides[axis]) < dim_step]
        inner_size = math.prod(max(1, self.layout.shape[axis]) for axis in inner)
        forms: list[Form] = []
        for dtype in call.dtypes:
            natural = zip(self.result.axes, self.result.natural_strides(dtype), strict=True)
            strides = (stride if axis in inner else stride * max(k, 1) for axis, stride in natural)
            forms.append(((k, *call.shape), (inner_size * dtype.itemsize, *strides), dtype))
        return forms

    @cached_property
    def _top(self) -> TopK:
        return TopK(self.layout, self.call.axes, self.masks, self.result, self.call.options["largest"], *self._outs)

    def compute(self, operand: Operand, request: Request) -> list[Array]:
        data, *masks = operand.arrays
        values, indices = (allocate(shape, dtype, strides) for shape, strides, dtype in self._outs)
        if not self.is_empty:
            self._top.run(data, values, indices, *masks)
        unfilled = indices < 0 if masks else np.array(False)
        return _with_unfilled(self.call, [values, indices], unfilled, operand.is_masked)
