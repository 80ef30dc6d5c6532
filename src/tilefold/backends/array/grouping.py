"""Run a statistic on each group along some axes.

Groups have no arithmetic of their own: those of one size are copied into an array, and become its slices.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, cast

import numpy as np

from tilefold.backends.array import large_integers
from tilefold.backends.array.base import Plan
from tilefold.backends.array.members import Members, with_axes_first
from tilefold.backends.array.one_pass_groups import folded_in_one_pass
from tilefold.backends.array.repeats import distinct_part
from tilefold.core import results
from tilefold.core.call import Call, Request, request_for
from tilefold.core.memory import check_fits_in_memory
from tilefold.core.operands import Operand
from tilefold.core.scopes import SLICES, Groups
from tilefold.core.statistic import Scale
from tilefold.cpu.access.layout import Layout, Mask
from tilefold.dtypes import LARGEST_EXACT, Array
from tilefold.stats.reductions import COUNT

_BYTES_PER_GROUP = 64  # in the tables of a dealing


class GroupPlan(Plan):
    def __init__(
        self, call: Call, layout: Layout, masks: tuple[Mask, ...], plan_for: Callable[[Request, Operand], Plan]
    ) -> None:
        """`plan_for` finds the plans for the slices that the groups become."""
        super().__init__(call, layout, masks)
        self._plan_for = plan_for
        self._scale = call.statistic.outputs[0].scale

    def compute(self, operand: Operand, request: Request) -> list[Array]:
        scope = cast(Groups, request.scope)
        result = self._new_result(scope.number, operand.is_masked)
        if not result.size:
            return [result]
        result = self._of_groups(request, scope, operand, result)
        if scope.min_count and self._scale is not Scale.COUNT:
            if request.dtype is None and self.call.picks_element:
                self._refuse_rounded_integers(result)
            return [self._unless_too_few(scope, operand, result)]
        return [result]

    def _of_groups(self, request: Request, scope: Groups, operand: Operand, result: Array) -> Array:
        call = self.call
        given = operand.arrays if operand.weights is None else [*operand.arrays, operand.weights]
        arrays, leading = with_axes_first(given, call.axes)
        if len(arrays) == 1 and scope.members is None and not operand.is_masked:
            assert scope.labels is not None
            if (folded := folded_in_one_pass(call, arrays[0], scope.labels)) is not None:
                return folded

        quantiles: Any = (slice(None),) * len(call.leading_shape)
        by_group = np.moveaxis(result, len(quantiles) + call.axes[0], len(quantiles))
        members = Members(scope, arrays, leading)
        of_slices = request._replace(scope=SLICES, axis=1)
        if of_slices.result_types(call.source) != call.dtypes:  # The result has been made a float, to hold NaN.
            of_slices = of_slices._replace(dtype=call.dtypes[0])
        for alike in members.dealing.classes:
            if alike.size == 0:
                nothing = self._of_empty_group(of_slices, alike.groups[0], operand)
                by_group[*quantiles, alike.groups] = nothing.reshape(*call.leading_shape, *[1] * len(call.shape))
                continue
            for piece in members.pieces(alike):
                found = self._compute(of_slices, _holding(operand, piece.arrays))
                if self._scale is Scale.INDEX:
                    members.count_along_axis(np.ma.getdata(found), alike, piece)
                by_group[*quantiles, alike.groups[piece.groups], *piece.block] = found
        return result

    def _new_result(self, groups: int, is_masked: bool) -> Array:
        shape = (*self.call.leading_shape, *self.call.shape)
        dtype = self.call.dtypes[0]
        if 0 not in shape:
            size = math.prod(shape) * dtype.itemsize + groups * _BYTES_PER_GROUP
            check_fits_in_memory(size, f"the result and its tables for {groups} groups, of shape {shape},")
        result = np.empty(shape, dtype)
        if is_masked and self._scale is not Scale.COUNT:
            return results.masked_where(np.array(False), result)
        return result

    def _compute(self, request: Request, operand: Operand) -> Array:
        return self._plan_for(request, operand).compute(operand, request)[0]

    def _of_empty_group(self, request: Request, group: int, operand: Operand) -> Array:
        """Compute the result of a slice whose one element is hidden."""
        if self.call.lacks_value_of_nothing and not operand.is_masked:
            raise ValueError(
                f"group {group} is empty, and {self.call.dtypes[0]} has no NaN; use a float dtype=, or fill_value="
            )
        weights = None if operand.weights is None else np.ones((1, 1))
        element = Operand(np.zeros((1, 1), self.call.source), is_masked=operand.is_masked, weights=weights)
        return self._compute(request, element.hiding(np.ones((1, 1), bool)))

    def _unless_too_few(self, scope: Groups, operand: Operand, result: Array) -> Array:
        """Treat a group with under `min_count` elements as one with no result. A weight of 0 hides its element."""
        counted = operand._replace(is_masked=False, weights=None)
        if operand.weights is not None:
            counted = counted.hiding(distinct_part(operand.weights) == 0)
        if not self.call.skips_nan:  # Every element counts, whatever its value.
            counted = counted._replace(data=np.broadcast_to(True, counted.data.shape))
        counting = request_for(COUNT, self.call.axes, scope=replace(scope, min_count=0))
        is_too_few = self._compute(counting, counted) < scope.min_count
        values = np.ma.getdata(result)
        if self._scale is Scale.INDEX:
            values[is_too_few] = -1
        elif self.call.fill_value is None:
            values[..., is_too_few] = np.nan
        return results.mark_empty(self.call, [values], is_too_few, operand.is_masked)[0]

    def _refuse_rounded_integers(self, result: Array) -> None:
        is_converted = large_integers.can_be_rounded(self.call.source) and result.dtype != self.call.source
        if is_converted and (np.abs(np.ma.getdata(result)) >= LARGEST_EXACT).any():
            raise large_integers.rounding_error(f"a grouped {self.call.statistic} with a min_count")


def _holding(operand: Operand, arrays: list[Array]) -> Operand:
    """Put other arrays in the places of the data, the masks and any weights."""
    if operand.weights is None:
        return operand.with_arrays(arrays)
    return operand.with_arrays(arrays[:-1])._replace(weights=arrays[-1])
