"""Run `kthvalue` and `topk`, for which NaN is an element like any other."""

import math

import numpy as np

from tilefold.backends.array.base import SlicePlan
from tilefold.backends.array.counting import CountPlan
from tilefold.core import results
from tilefold.core.call import Call, Request
from tilefold.core.operands import Operand
from tilefold.cpu.access.layout import allocate
from tilefold.cpu.select.plan import plan_selection
from tilefold.cpu.select.problem import Selection, Wanted
from tilefold.cpu.top.plan import TopK
from tilefold.dtypes import BOOL, I64, Array, Form
from tilefold.forking import cached_property
from tilefold.modes import QuantileMethod


def _with_unfilled(call: Call, found: list[Array], unfilled: Array, is_masked: bool) -> list[Array]:
    for number, result in enumerate(found if unfilled.any() else ()):
        np.copyto(result, np.array(results.value_of_nothing(call, number), result.dtype), where=unfilled)
    return results.mark_empty(call, found, unfilled, is_masked)


class KthPlan(SlicePlan):
    @cached_property
    def _counter(self) -> CountPlan:
        return CountPlan(self.call, self.layout, self.masks)

    @cached_property
    def _selection(self) -> Selection:
        wanted = Wanted(QuantileMethod.NEAREST, True, self.call.source, self.strides[0])
        wanted = wanted._replace(index_strides=self.strides[1], quantiles=1, q_for_each=True, nan_last=True)
        return plan_selection(self.layout, self.call.axes, self.result, wanted, self.masks)

    def _counts(self, operand: Operand) -> Array:
        return self._counter.counts(operand) if operand.masks else np.array(self.call.length)

    def _select(self, operand: Operand, ranks: int | Array, counts: Array, found: list[Array]) -> None:
        (data, *masks), q = operand.arrays, np.zeros(found[0].size + 64)
        self.result.in_walk_order(q)[...] = np.clip(ranks / np.maximum(counts - 1, 1), 0, 1)
        self._selection.run(data, *found, q, np.empty(q.size, BOOL), *masks)

    def compute(self, operand: Operand, request: Request) -> list[Array]:
        call, found = self.call, self.new_results()
        if self.is_empty:
            return _with_unfilled(call, found, np.zeros(call.shape, bool), operand.is_masked)
        k, counts = call.options["k"], self._counts(operand)
        self._select(operand, k - 1, counts, found)
        return _with_unfilled(call, found, np.asarray(counts < k), operand.is_masked)

    def indices_at(self, operand: Operand, ranks: Array) -> Array:
        """For a plan with `keepdims`. Each slice has its own ranks, along the axis; one outside it gives -1."""
        (axis,), counts, found = self.call.axes, self._counts(operand), self.new_results()
        indices = np.empty(ranks.shape, I64)
        for number in range(ranks.shape[axis]):
            one = (slice(None),) * axis + (slice(number, number + 1),)
            self._select(operand, ranks[one], counts, found)
            indices[one] = np.where((ranks[one] >= 0) & (ranks[one] < counts), found[1], -1)
        return indices


class TopPlan(SlicePlan):
    @cached_property
    def _outs(self) -> list[Form]:
        """The k places come first, and yet lie in memory as the input's `dim` does."""
        call, (k,) = self.call, self.call.leading_shape
        step = min((abs(self.layout.strides[axis]) or math.inf for axis in call.axes), default=0)
        inner = [axis for axis in self.result.kept.axes if (abs(self.layout.strides[axis]) or math.inf) < step]
        run = math.prod(max(1, self.layout.shape[axis]) for axis in inner)
        forms: list[Form] = []
        for dtype in call.dtypes:
            natural = zip(self.result.axes, self.result.natural_strides(dtype), strict=True)
            strides = (stride * (1 if axis in inner else max(k, 1)) for axis, stride in natural)
            forms.append(((k, *call.shape), (run * dtype.itemsize, *strides), dtype))
        return forms

    @cached_property
    def _top(self) -> TopK:
        return TopK(self.layout, self.call.axes, self.masks, self.result, self.call.options["largest"], *self._outs)

    def compute(self, operand: Operand, request: Request) -> list[Array]:
        (data, *masks), found = (
            operand.arrays,
            [allocate(shape, dtype, strides) for shape, strides, dtype in self._outs],
        )
        if not self.is_empty:
            self._top.run(data, found[0], found[1], *masks)
        return _with_unfilled(self.call, found, found[1] < 0 if masks else np.array(False), operand.is_masked)
