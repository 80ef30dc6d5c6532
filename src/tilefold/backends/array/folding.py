"""Run a statistic that accumulates in one pass."""

import numpy as np

from tilefold.backends.array.base import Plan, Strides
from tilefold.backends.array.counting import CountPlan
from tilefold.core import results
from tilefold.core.call import Call, Request
from tilefold.core.elements import element_bits
from tilefold.core.methods import Folding, method_of
from tilefold.core.operands import Operand
from tilefold.cpu.access.layout import Layout, Mask
from tilefold.cpu.fold.plan import Masking, Reduction
from tilefold.cpu.fold.totals import PADDING
from tilefold.dtypes import I64, Array, unsigned
from tilefold.forking import cached_property


class FoldPlan(Plan):
    def __init__(self, call: Call, layout: Layout, masks: tuple[Mask, ...], out_strides: Strides | None = None) -> None:
        self._weights = masks[-1].layout if call.statistic.takes_weights else None
        super().__init__(call, layout, masks[:-1] if self._weights else masks, out_strides)
        self._method = method_of(call, Folding)
        self._needs_counts = bool(masks) and self._method.needs_counts and not call.skips_nan
        self._reductions: dict[tuple[bool, bool], Reduction] = {}

    @cached_property
    def counter(self) -> CountPlan:
        return CountPlan(self.call, self.layout, self.masks)

    def reduction(self, careful: bool = False, keeps_totals: bool = False) -> Reduction:
        if (careful, keeps_totals) not in self._reductions:
            call, method = self.call, self._method
            recipe, strides = method.recipe_for(call, careful), None if keeps_totals else self.strides[0]
            masking = Masking(
                self.masks, method.neutral_bits(call) if self.masks else None, self._needs_counts, self._weights
            )
            self._reductions[careful, keeps_totals] = Reduction(
                self.layout, call.axes, recipe, method.parameter(call), self.result, strides, masking
            )
        return self._reductions[careful, keeps_totals]

    def compile(self) -> object:
        return None if self.is_empty else self.reduction()

    def write(self, x: Array, /, *arrays: Array) -> None:
        """With masks, the result is followed by the counts and the masks."""
        if self.is_empty:
            arrays[0][...] = result_of_nothing(self.call)
        elif not self.reduction().run(x, *arrays):
            if self.can_overflow:
                raise results.overflow_error(self.call)
            self.reduction(careful=True).run(x, *arrays)

    def counts(self, operand: Operand) -> Array:
        """Count the elements that go into each result. A weight of 0 hides its element."""
        if operand.weights is None:
            return self.counter.counts(operand)
        own_weights = operand.weights[tuple(slice(None if stride else 1) for stride in operand.weights.strides)]
        operand = operand.hiding(own_weights == 0)
        return CountPlan(self.call, self.layout, operand.mask_layouts).counts(operand)

    def compute(self, operand: Operand, request: Request) -> list[Array]:
        (result,), (data, *masks) = self.new_results(), operand.arrays
        masks += [] if operand.weights is None else [operand.weights]
        call = self.call
        shows_neutral = call.picks_element and call.initial is None
        masks_matter = bool(masks) and (shows_neutral or call.lacks_value_of_nothing)
        if not (operand.is_masked or call.must_find_empty_slices or masks_matter or self._needs_counts):
            self.write(data, result, result, *masks)
            return [result]
        counts, lengths = self.counts(operand), result
        if self._needs_counts:
            lengths = np.ones(result.size + PADDING, I64)
            self.result.in_walk_order(lengths)[...] = counts
        self.write(data, result, lengths, *masks)
        return mark_empty(self.call, result, counts, operand.is_masked)


def result_of_nothing(call: Call) -> Array:
    """With no axes. `initial` is an element, so the engine converts it as it would any other."""
    result = np.array(results.value_of_nothing(call), call.dtypes[0])
    if call.initial is not None:
        bits = np.array(element_bits(call.initial, call.source, "initial"), unsigned(call.source.itemsize))
        alone = call._replace(input_shape=(), axes=(), shape=())
        FoldPlan(alone, Layout((), (), call.source, False), ()).write(bits.view(call.source), result)
    return result


def mark_empty(call: Call, result: Array, counts: Array, has_own_mask: bool) -> list[Array]:
    """`counts` has the number of elements that went into each result."""
    empty = np.asarray((counts == 0) & (call.initial is None))
    if call.picks_element:  # where a neutral element stood in for all the others
        np.copyto(result, np.array(results.value_of_nothing(call), result.dtype), where=empty)
    return results.mark_empty(call, [result], empty, has_own_mask)
