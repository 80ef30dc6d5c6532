"""Run the weighted statistics that are no folds: quantiles, and the mean of what clipping leaves."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from tilefold.backends.array.base import Plan, SlicePlan
from tilefold.core import results
from tilefold.core.blocks import blocks
from tilefold.core.call import Call, Request, request_for
from tilefold.core.operands import Operand
from tilefold.cpu.access.layout import Layout, Mask, Traversal, allocate
from tilefold.cpu.weighted.plan import WeightedQuantiles
from tilefold.dtypes import BOOL, F64, Array
from tilefold.forking import cached_property
from tilefold.stats.reductions import AVERAGE
from tilefold.stats.robust import SIGMA_CLIPPED, Clipped

_ELEMENTS_AT_ONCE = 1 << 21  # Each has a byte that tells whether clipping left it.


class WeightedRankPlan(SlicePlan):
    """The weights' layout is the last of its masks."""

    @cached_property
    def _quantiles(self) -> WeightedQuantiles:
        *masks, weights = self.masks
        call = self.call
        return WeightedQuantiles(
            self.layout, call.axes, self.result, masks, weights.layout, call.dtypes[0], call.options["skipna"]
        )

    def compute(self, operand: Operand, request: Request) -> list[Array]:
        assert request.leading is not None and operand.weights is not None
        call = self.call
        q = np.array(request.leading.flat, F64)
        quantile_stride = math.prod(call.shape) * call.dtypes[0].itemsize
        found = allocate((len(q), *call.shape), call.dtypes[0], (quantile_stride, *self.strides[0]))
        empty = allocate(call.shape, BOOL, self.result.natural_strides(BOOL))
        if self.is_empty:
            found[...] = results.value_of_nothing(call)
            empty[...] = 0 in call.input_shape
        else:
            data, *masks = operand.arrays
            self._quantiles.run(q, found, empty, data, operand.weights, *masks)
        found = found.reshape((*call.leading_shape, *call.shape))
        return results.mark_empty(call, [found], empty, operand.is_masked)


class ReweightingPlan(Plan):
    """Clips with no weights, and then takes the weighted mean of the elements between the bounds."""

    def __init__(
        self, call: Call, layout: Layout, masks: tuple[Mask, ...], plan_for: Callable[[Request, Operand], Plan]
    ) -> None:
        super().__init__(call, layout, masks)
        self._plan_for = plan_for

    def compute(self, operand: Operand, request: Request) -> list[Array]:
        call = self.call
        clipping = request._replace(statistic=SIGMA_CLIPPED, keepdims=True)
        unweighted = operand._replace(weights=None)
        clipped = Clipped(*self._plan_for(clipping, unweighted).compute(unweighted, clipping))
        means, lower, upper = map(np.ma.getdata, (clipped.mean, clipped.lower, clipped.upper))

        averaging = request_for(AVERAGE, call.axes, keepdims=True)
        kept = Traversal.along_memory(self.layout, set(range(len(call.input_shape))) - set(call.axes)).axes
        for block in blocks(call.input_shape, kept, _ELEMENTS_AT_ONCE // max(call.length, 1)):
            place: Any = (*(slice(None) if axis in call.axes else cut for axis, cut in enumerate(block)), ...)
            part = operand.block(block)._replace(is_masked=False)
            data = part.arrays[0]
            part = part.hiding(~((data >= lower[place]) & (data <= upper[place])))
            means[place] = self._plan_for(averaging, part).compute(part, averaging)[0]
        return [result.reshape(call.shape) for result in clipped]
