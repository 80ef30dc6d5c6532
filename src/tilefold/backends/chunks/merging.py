"""Statistics whose chunks merge in one pass, with no loss."""

import copy
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from tilefold.backends.array import folding
from tilefold.backends.array.counting import CountPlan
from tilefold.backends.array.plans import plan_for
from tilefold.backends.chunks.passes import Passes
from tilefold.core import results
from tilefold.core.call import Request, reduced_shape, resolve
from tilefold.core.methods import Folding, method_of
from tilefold.core.operands import Operand
from tilefold.cpu.fold import chunk_totals, positions
from tilefold.cpu.fold.endings import Recipe
from tilefold.dtypes import F64, I64, Array, DType


class Partial(NamedTuple):
    counts: Array
    is_masked: bool
    totals: Array | None = None  # a fold's, in C order; None if there are no elements


class MergedCounts(Passes):
    _partial: Partial

    def scan(self, chunk: Operand, start: Sequence[int]) -> Partial:
        self._check_chunk(chunk)
        if 0 in chunk.data.shape:  # an error for some statistics, but only if the whole is empty
            shape = reduced_shape(chunk.data.shape, self._call.axes, self._call.keepdims)
            return Partial(np.zeros(shape, I64), chunk.is_masked)
        return self._scan_elements(chunk, start)

    def _scan_elements(self, chunk: Operand, start: Sequence[int]) -> Partial:
        plan = plan_for(self._request, chunk)
        assert isinstance(plan, CountPlan)
        return Partial(plan.counts(chunk), chunk.is_masked)

    def combine(self, *partials: Partial) -> Partial:
        if len(shapes := {partial.counts.shape for partial in partials}) > 1:
            sizes = " and ".join(map(str, shapes))
            raise ValueError(f"chunks that should span the same results differ in size: {sizes}")
        counts = np.asarray(sum(partial.counts for partial in partials))
        return Partial(counts, any(partial.is_masked for partial in partials))

    def advance(self, finding: Partial) -> Self:
        after = copy.copy(self)
        after._partial = finding
        return after

    def finish(self) -> list[Array]:
        return [np.array(self._partial.counts)]


class MergedFold(MergedCounts):
    def __init__(self, request: Request, shape: Sequence[int], dtype: DType) -> None:
        call = resolve(request, shape, dtype)
        # No chunk can tell whether an integer result will fit, and the length of the whole may be unknown. So all keep
        # the exact totals that an explicit `dtype=` asks for, and the last step checks them.
        self._must_fit = call.refuses_overflow
        super().__init__(request._replace(dtype=call.dtypes[0]) if self._must_fit else request, shape, dtype)

    @property
    def _careful(self) -> bool:
        """No chunk can tell whether the whole will overflow."""
        return self._call.source == F64 or self._call.statistic.takes_weights

    @property
    def _recipe(self) -> Recipe:
        recipe = method_of(self._call, Folding).recipe_for(self._call, self._careful)
        return recipe._replace(checks_fit=self._must_fit)

    def _scan_elements(self, chunk: Operand, start: Sequence[int]) -> Partial:
        plan = plan_for(self._request, chunk)
        assert isinstance(plan, folding.FoldPlan)
        counts, (data, *masks) = plan.counts(chunk), chunk.arrays
        masks += [] if chunk.weights is None else [chunk.weights]
        found, ordered = (chunk_totals.new_totals(self._recipe, counts.size) for _ in range(2))
        plan.reduction(self._careful, keeps_totals=True).run(data, found, found, *masks)
        for target, part in zip(ordered, found, strict=True):
            target[: counts.size].reshape(counts.shape)[...] = plan.result.in_walk_order(part)
        if self._recipe.fold.takes_positions:
            self._place_in_the_whole(ordered[positions.POSITION, : counts.size].view(I64), chunk.data.shape, start)
        return Partial(counts, chunk.is_masked, ordered)

    def _place_in_the_whole(self, found: Array, shape: Sequence[int], start: Sequence[int]) -> None:
        axes, is_somewhere = self._call.axes, found != positions.NOWHERE
        if axes:
            within = np.unravel_index(found[is_somewhere], [shape[axis] for axis in axes])
            moved = [part + start[axis] for part, axis in zip(within, axes, strict=True)]
            found[is_somewhere] = np.ravel_multi_index(moved, [self._call.input_shape[axis] for axis in axes])

    def combine(self, *partials: Partial) -> Partial:
        counted = super().combine(*partials)
        present = [partial.totals for partial in partials if partial.totals is not None]
        if not present:
            return counted
        merged = present[0].copy()
        for others in present[1:]:
            chunk_totals.merge_into(merged, np.ascontiguousarray(others), self._recipe)
        return counted._replace(totals=merged)

    def finish(self) -> list[Array]:
        (counts, is_masked, totals), call = self._partial, self._call
        if totals is None:
            result = np.full(counts.shape, folding.result_of_nothing(call))
        else:
            parameter = method_of(call, Folding).parameter(call)
            result, is_doubtful = chunk_totals.finish(np.ascontiguousarray(totals), self._recipe, counts, parameter)
            if is_doubtful and self._must_fit:
                raise results.overflow_error(call)
        return folding.mark_empty(call, result, counts, is_masked)
