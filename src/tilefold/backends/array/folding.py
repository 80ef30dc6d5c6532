"""Run a statistic that accumulates whole slices in one pass."""

import numpy as np

from tilefold.backends.array.base import SlicePlan, Strides
from tilefold.backends.array.counting import CountPlan
from tilefold.backends.array.repeats import distinct_part
from tilefold.backends.array.retrying import retry
from tilefold.core import results
from tilefold.core.call import Call, Request
from tilefold.core.elements import element_bits
from tilefold.core.methods import Folding, method_of
from tilefold.core.operands import Operand
from tilefold.cpu.access.layout import Layout, Mask
from tilefold.cpu.fold.plan import Masking, Reduction
from tilefold.cpu.fold.totals import PADDING
from tilefold.cpu.runtime.pool import Job
from tilefold.dtypes import I64, Array, unsigned
from tilefold.forking import cached_property


class FoldPlan(SlicePlan):
    def __init__(self, call: Call, layout: Layout, masks: tuple[Mask, ...], out_strides: Strides | None = None) -> None:
        """If the statistic takes weights, their layout is the last of `masks`."""
        self._weights = None
        if call.statistic.takes_weights:
            self._weights = masks[-1].layout
            masks = masks[:-1]
        super().__init__(call, layout, masks, out_strides)
        self._method = method_of(call, Folding)
        # A fold that skips NaN counts its elements anyway. Otherwise a mean must be told how many a mask left.
        self._needs_counts = bool(masks) and self._method.needs_counts and not call.skips_nan
        self._reductions: dict[tuple[bool, bool], Reduction] = {}

    def reduction(self, careful: bool = False, keeps_totals: bool = False) -> Reduction:
        """Plan the engine's work, once for each variant. One that `keeps_totals` serves a block of Dask or a file."""
        variant = careful, keeps_totals
        if variant not in self._reductions:
            masking = Masking(
                masks=self.masks,
                neutral=self._method.neutral_bits(self.call) if self.masks else None,
                has_counts=self._needs_counts,
                weights=self._weights,
            )
            self._reductions[variant] = Reduction(
                layout=self.layout,
                axes=self.call.axes,
                recipe=self._method.recipe_for(self.call, careful),
                parameter=self._method.parameter(self.call),
                result=self.result,
                strides=None if keeps_totals else self.strides[0],
                masking=masking,
            )
        return self._reductions[variant]

    def write(self, x: Array, /, *arrays: Array) -> None:
        """Fold `x` into the first of `arrays`. Any others are the counts, then the masks, then the weights."""
        if self.is_empty:
            arrays[0][...] = result_of_nothing(self.call)
        elif not self._usual_reduction.run(x, *arrays):
            retry(self.call, lambda: self.reduction(careful=True).run(x, *arrays))

    def only_job(self) -> Job | None:
        return self._usual_reduction.only_job

    @cached_property
    def _usual_reduction(self) -> Reduction:
        return self.reduction()

    def compute(self, operand: Operand, request: Request) -> list[Array]:
        (result,) = self.new_results()
        data, *masks_and_weights = operand.arrays
        if operand.weights is not None:
            masks_and_weights.append(operand.weights)
        unread = result  # The engine takes an array in the place of the counts even if it does not read them.
        if not (self._needs_counts or self._must_mark_empty(operand)):
            self.write(data, result, unread, *masks_and_weights)
            return [result]
        counts = self.counts(operand)
        self.write(data, result, self._for_the_engine(counts) if self._needs_counts else unread, *masks_and_weights)
        return mark_empty(self.call, result, counts, operand.is_masked)

    def _must_mark_empty(self, operand: Operand) -> bool:
        """Tell whether the fold's own result for an empty slice would not be the right one."""
        call = self.call
        if operand.is_masked or call.must_find_empty_slices:
            return True
        can_hide = bool(self.masks) or self._weights is not None
        # A maximum, say, puts -inf in the place of each hidden element, and would give that for an empty slice.
        would_show_neutral = call.picks_element and call.initial is None
        return can_hide and (would_show_neutral or call.lacks_value_of_nothing)

    def _for_the_engine(self, counts: Array) -> Array:
        """Lay the counts out in the order in which the engine visits the results, with room for whole vectors."""
        padded = np.ones(counts.size + PADDING, I64)
        self.result.in_walk_order(padded)[...] = counts
        return padded

    @cached_property
    def _counter(self) -> CountPlan:
        return CountPlan(self.call, self.layout, self.masks)

    def counts(self, operand: Operand) -> Array:
        """Count the elements that go into each result. A weight of 0 hides its element."""
        if operand.weights is None:
            return self._counter.counts(operand)
        operand = operand.hiding(distinct_part(operand.weights) == 0)
        return CountPlan(self.call, self.layout, operand.mask_layouts).counts(operand)


def result_of_nothing(call: Call) -> Array:
    """Give the result of a slice of length 0, as an array with no axes."""
    result = np.array(results.value_of_nothing(call), call.dtypes[0])
    if call.initial is not None:
        # `initial` is an element, so the engine converts it as it would any other.
        bits = np.array(element_bits(call.initial, call.source, "initial"), unsigned(call.source.itemsize))
        of_one_element = call._replace(input_shape=(), axes=(), shape=())
        scalar = Layout(shape=(), strides=(), dtype=call.source, swapped=False)
        FoldPlan(of_one_element, scalar, masks=()).write(bits.view(call.source), result)
    return result


def mark_empty(call: Call, result: Array, counts: Array, has_own_mask: bool) -> list[Array]:
    """Fill, mask or refuse the results that no element went into. `counts` has the number for each."""
    empty = np.asarray((counts == 0) & (call.initial is None))
    if call.picks_element:
        # The fold has picked the neutral element that stood in for the hidden ones.
        np.copyto(result, np.array(results.value_of_nothing(call), result.dtype), where=empty)
    return results.mark_empty(call, [result], empty, has_own_mask)
