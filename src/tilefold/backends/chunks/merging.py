"""Statistics whose chunks merge in one pass, with no loss."""

import copy
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from tilefold.backends.array import folding
from tilefold.backends.array.counting import CountPlan
from tilefold.backends.array.plans import plan_for
from tilefold.backends.array.repeats import check_repeats
from tilefold.backends.chunks.passes import Passes
from tilefold.core import results
from tilefold.core.call import Request, reduced_shape, resolve
from tilefold.core.methods import Folding, method_of
from tilefold.core.operands import Operand
from tilefold.cpu.fold import chunk_totals, positions
from tilefold.cpu.fold.endings import Recipe
from tilefold.dtypes import F64, I64, Array, DType


class Finding(NamedTuple):
    """What one or more chunks add to each result."""

    counts: Array
    is_masked: bool
    totals: Array | None = None  # a fold's, in C order; None if there are no elements


class MergedCounts(Passes):
    """Adds up the chunks' counts."""

    _whole: Finding  # set by `advance`

    def scan(self, chunk: Operand, start: Sequence[int]) -> Finding:
        self._check_chunk(chunk)
        if 0 in chunk.data.shape:  # an error for some statistics, but only if the whole is empty
            shape = reduced_shape(chunk.data.shape, self._call.axes, self._call.keepdims)
            return Finding(np.zeros(shape, I64), chunk.is_masked)
        return self._scan_elements(chunk, start)

    def _scan_elements(self, chunk: Operand, start: Sequence[int]) -> Finding:
        plan = plan_for(self._request, chunk)
        assert isinstance(plan, CountPlan)
        return Finding(plan.counts(chunk), chunk.is_masked)

    def combine(self, *findings: Finding) -> Finding:
        if len(shapes := {finding.counts.shape for finding in findings}) > 1:
            sizes = " and ".join(map(str, shapes))
            raise ValueError(f"chunks that should span the same results differ in size: {sizes}")
        counts = np.asarray(sum(finding.counts for finding in findings))
        return Finding(counts, any(finding.is_masked for finding in findings))

    def advance(self, finding: Finding) -> Self:
        after = copy.copy(self)
        after._whole = finding
        return after

    def finish(self) -> list[Array]:
        return [np.array(self._whole.counts)]


class MergedFold(MergedCounts):
    """Merges the chunks' totals beside their counts, and applies the ending only to the whole."""

    def __init__(self, request: Request, shape: Sequence[int], dtype: DType) -> None:
        call = resolve(request, shape, dtype)
        # No chunk can tell whether an integer result will fit, and the length of the whole may be unknown. So all keep
        # the exact totals that an explicit `dtype=` asks for, and the last step checks them.
        self._must_fit = call.refuses_overflow
        super().__init__(request._replace(dtype=call.dtypes[0]) if self._must_fit else request, shape, dtype)

    @property
    def _careful(self) -> bool:
        """Whether to use the careful arithmetic from the start. No chunk can tell whether the whole will overflow."""
        return self._call.source == F64 or self._call.statistic.takes_weights

    @property
    def _recipe(self) -> Recipe:
        recipe = method_of(self._call, Folding).recipe_for(self._call, self._careful)
        return recipe._replace(checks_fit=self._must_fit)

    def _scan_elements(self, chunk: Operand, start: Sequence[int]) -> Finding:
        plan = plan_for(self._request, chunk)
        assert isinstance(plan, folding.FoldPlan)
        if self._call.statistic.weights_are_repeats:
            check_repeats(chunk)
        counts = plan.counts(chunk)
        data, *masks_and_weights = chunk.arrays
        if chunk.weights is not None:
            masks_and_weights.append(chunk.weights)
        walked = chunk_totals.new_totals(self._recipe, counts.size)
        unread = walked  # The engine takes an array in the place of the counts.
        plan.reduction(self._careful, keeps_totals=True).run(data, walked, unread, *masks_and_weights)

        # Chunks may differ in layout, so their totals go from the order of the walk to C order.
        ordered = chunk_totals.new_totals(self._recipe, counts.size)
        for target, part in zip(ordered, walked, strict=True):
            target[: counts.size].reshape(counts.shape)[...] = plan.result.in_walk_order(part)
        if self._recipe.fold.takes_positions:
            self._place_in_the_whole(ordered[positions.POSITION, : counts.size].view(I64), chunk.data.shape, start)
        return Finding(counts, chunk.is_masked, ordered)

    def _place_in_the_whole(self, found: Array, shape: Sequence[int], start: Sequence[int]) -> None:
        """Turn flat positions in a chunk's slices into those in the whole slices, in place."""
        axes = self._call.axes
        is_somewhere = found != positions.NOWHERE
        if axes:
            within = np.unravel_index(found[is_somewhere], [shape[axis] for axis in axes])
            moved = [part + start[axis] for part, axis in zip(within, axes, strict=True)]
            found[is_somewhere] = np.ravel_multi_index(moved, [self._call.input_shape[axis] for axis in axes])

    def combine(self, *findings: Finding) -> Finding:
        counted = super().combine(*findings)
        present = [finding.totals for finding in findings if finding.totals is not None]
        if not present:
            return counted
        merged = present[0].copy()
        for others in present[1:]:
            chunk_totals.merge_into(merged, np.ascontiguousarray(others), self._recipe)
        return counted._replace(totals=merged)

    def finish(self) -> list[Array]:
        call = self._call
        counts, is_masked, totals = self._whole
        if totals is None:
            result = np.full(counts.shape, folding.result_of_nothing(call))
        else:
            parameter = method_of(call, Folding).parameter(call)
            result, is_doubtful = chunk_totals.finish(np.ascontiguousarray(totals), self._recipe, counts, parameter)
            if is_doubtful and self._must_fit:
                raise results.overflow_error(call)
        return folding.mark_empty(call, result, counts, is_masked)
