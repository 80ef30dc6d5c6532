"""Count the elements that go into each result."""

import math
from typing import Any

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


class CountPlan(SlicePlan):
    """It also serves other statistics' calls, which may not skip NaN."""

    @cached_property
    def _of_numbers(self) -> Reduction:
        source = self.call.source
        recipe = recipes.count(source)
        strides = self.result.natural_strides(I64)
        masking = Masking(self.masks, quiet_nan_bits(source))
        return Reduction(self.layout, self.call.axes, recipe, 0, self.result, strides, masking)

    @cached_property
    def _first_mask(self) -> Layout:
        """A lone mask is read only once along the axes that it is broadcast over."""
        layout = self.masks[0].layout
        if len(self.masks) > 1 or layout.frames:
            return layout
        return layout._replace(shape=tuple(size if step else 1 for size, step in zip(*layout[:2], strict=True)))

    @cached_property
    def _of_truths(self) -> tuple[Reduction, tuple[int, ...], tuple[int, ...]]:
        """With the shape and strides of its result."""
        layout, axes = self._first_mask, self.call.axes
        recipe = recipes.sum_of("plain", endings.convert, Need(BOOL, I64, True, False, False))
        result = Result.of(layout, axes, self.call.keepdims)
        strides = result.natural_strides(I64)
        return Reduction(layout, axes, recipe, 0, result, strides, Masking(self.masks[1:], 0)), result.shape, strides

    def counts(self, operand: Operand) -> Array:
        """They may be a broadcast view."""
        call, (data, *masks) = self.call, operand.arrays
        if self.is_empty or not (call.skips_nan or masks):
            return np.broadcast_to(np.int64(call.length), call.shape)
        if call.skips_nan:
            counts = allocate(call.shape, I64, self.result.natural_strides(I64))
            self._of_numbers.run(data, counts, counts, *masks)
            return counts
        (reduction, shape, strides), layout = self._of_truths, self._first_mask
        sums = allocate(shape, I64, strides)
        read: Any = ..., *map(slice, layout.form[0])
        reduction.run(masks[0][read], sums, sums, *masks[1:])
        sums *= call.length // math.prod(layout.shape[axis] for axis in call.axes)
        return np.broadcast_to(np.subtract(call.length, sums, out=sums) if self.masks[0].hides else sums, call.shape)

    def compile(self) -> object:
        return self._of_numbers if self.call.skips_nan and not self.is_empty else None

    def write(self, x: Array, /, *results: Array) -> None:
        if self.compile() and results[0].strides == self.result.natural_strides(I64):
            self._of_numbers.run(x, results[0])
        else:
            results[0][...] = self.counts(Operand(x))

    def compute(self, operand: Operand, request: Request) -> list[Array]:
        return [np.require(self.counts(operand), requirements="W")]
