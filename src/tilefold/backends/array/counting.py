"""Count the elements that go into each result."""

import math
from types import EllipsisType
from typing import NamedTuple

import numpy as np

from tilefold.backends.array.base import SlicePlan
from tilefold.core.call import Request
from tilefold.core.operands import Operand
from tilefold.cpu.access.layout import Layout, Result, allocate
from tilefold.cpu.fold import endings, recipes
from tilefold.cpu.fold.plan import Masking, Reduction
from tilefold.cpu.fold.recipes import Need
from tilefold.dtypes import BOOL, I64, Array, quiet_nan_bits
from tilefold.forking import cached_property


class _MaskSum(NamedTuple):
    """The sum of a mask's true elements, with the shape and strides of its result."""

    reduction: Reduction
    shape: tuple[int, ...]
    strides: tuple[int, ...]


class CountPlan(SlicePlan):
    """The plan of `count`. It also counts for the calls of other statistics, which may not skip NaN."""

    @cached_property
    def _of_numbers(self) -> Reduction:
        """Counts what is not NaN in the data, after the masks have turned each hidden element into one."""
        source = self.call.source
        return Reduction(
            layout=self.layout,
            axes=self.call.axes,
            recipe=recipes.count(source),
            parameter=0,
            result=self.result,
            strides=self.result.natural_strides(I64),
            masking=Masking(self.masks, neutral=quiet_nan_bits(source)),
        )

    @cached_property
    def _first_mask(self) -> Layout:
        """The part of the first mask that is read. A lone mask is read only once along its broadcast axes."""
        layout = self.masks[0].layout
        if len(self.masks) > 1 or layout.frames:
            return layout
        shape = tuple(size if stride else 1 for size, stride in zip(layout.shape, layout.strides, strict=True))
        return layout._replace(shape=shape)

    @cached_property
    def _of_truths(self) -> _MaskSum:
        """Sums the first mask, under any others, so that the data is not read at all."""
        layout = self._first_mask
        need = Need(source=BOOL, result=I64, surely_fits=True, skips_nan=False, careful=False)
        result = Result.of(layout, self.call.axes, self.call.keepdims)
        strides = result.natural_strides(I64)
        reduction = Reduction(
            layout=layout,
            axes=self.call.axes,
            recipe=recipes.sum_of("plain", endings.convert, need),
            parameter=0,
            result=result,
            strides=strides,
            masking=Masking(self.masks[1:], neutral=0),
        )
        return _MaskSum(reduction, result.shape, strides)

    def counts(self, operand: Operand) -> Array:
        """Count the elements of each slice that are used. The result may be a broadcast view."""
        call = self.call
        data, *masks = operand.arrays
        if self.is_empty or not (call.skips_nan or masks):
            return np.broadcast_to(np.int64(call.length), call.shape)
        if not call.skips_nan:
            return self._counts_from_masks(masks)
        counts = allocate(call.shape, I64, self.result.natural_strides(I64))
        unread = counts  # The engine takes an array in the place of a mean's counts.
        self._of_numbers.run(data, counts, unread, *masks)
        return counts

    def _counts_from_masks(self, masks: list[Array]) -> Array:
        call = self.call
        first, *others = masks
        layout = self._first_mask
        shape_read, _, _ = layout.form
        read: tuple[EllipsisType | slice, ...] = (..., *map(slice, shape_read))  # The dots keep a 0-d mask an array.
        summing = self._of_truths
        truths = allocate(summing.shape, I64, summing.strides)
        unread = truths
        summing.reduction.run(first[read], truths, unread, *others)
        # Each element that was read stands for all those that it is broadcast to.
        truths *= call.length // math.prod(layout.shape[axis] for axis in call.axes)
        counts = np.subtract(call.length, truths, out=truths) if self.masks[0].hides else truths
        return np.broadcast_to(counts, call.shape)

    def write(self, x: Array, /, *results: Array) -> None:
        (counts,) = results
        must_read_data = self.call.skips_nan and not self.is_empty
        if must_read_data and counts.strides == self.result.natural_strides(I64):
            self._of_numbers.run(x, counts)
        else:
            counts[...] = self.counts(Operand(x))

    def compute(self, operand: Operand, request: Request) -> list[Array]:
        return [np.require(self.counts(operand), requirements="W")]
