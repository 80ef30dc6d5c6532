"""Run a statistic on each group along an axis.

Groups have no arithmetic of their own: those of one size are copied into an array, and become its slices.
"""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple, cast

import numpy as np
from numpy.lib.stride_tricks import as_strided

from tilefold.backends.array.base import Plan
from tilefold.backends.array.one_pass_groups import folded_in_one_pass
from tilefold.core import results
from tilefold.core.blocks import Block, blocks
from tilefold.core.call import Call, Request
from tilefold.core.memory import check_fits_in_memory
from tilefold.core.operands import Operand
from tilefold.core.scopes import SLICES, Groups
from tilefold.core.statistic import Scale
from tilefold.cpu.access.layout import Layout, Mask
from tilefold.cpu.group.dealing import Dealing, SizeClass
from tilefold.cpu.group.taking import take
from tilefold.dtypes import Array
from tilefold.forking import cached_property

_BLOCK_BYTES = 4 << 20  # A piece may always be this large,
_MOST_PIECES = 32  # and a large input is cut into about this many.
_BYTES_PER_GROUP = 64  # in the tables of a dealing


class _Piece(NamedTuple):
    """Some groups of one size, within a block of the other axes."""

    groups: slice  # among those of that size
    block: Block
    arrays: list[Array]  # the data and its masks, each by group, then member, then the other axes


def _steps(positions: Array) -> tuple[int, int]:
    """Give the distances from the first member of the first group to the next group's, and to its own next member."""
    groups, size = positions.shape
    first = positions[0, 0]
    return int(positions[min(1, groups - 1), 0] - first), int(positions[0, min(1, size - 1)] - first)


def _are_evenly_spaced(positions: Array) -> bool:
    """Tell whether groups are as regular as the days of a week, or the weeks. They then need no copy."""
    return all((np.diff(positions, axis=axis) == step).all() for axis, step in enumerate(_steps(positions)))


def _view_of(array: Array, positions: Array) -> Array:
    """View `array[positions]`, for positions that are evenly spaced."""
    own_strides = tuple(step * array.strides[0] for step in _steps(positions))
    shape = positions.shape + array.shape[1:]
    return as_strided(array[positions[0, 0] :], shape, own_strides + array.strides[1:], writeable=False)


class _Members:
    """Copies the members of groups out of the data and its masks, whose first axis is the grouped one."""

    def __init__(self, labels: Array, groups: int, arrays: list[Array]) -> None:
        self.dealing = Dealing(labels, groups)
        self._arrays = arrays

    @cached_property
    def positions(self) -> Array:
        """The positions along the axis, group after group."""
        return self.dealing.positions()

    @cached_property
    def _dealt_series(self) -> list[Array]:
        return [self.dealing.dealt(series) for series in self._arrays]

    def pieces(self, alike: SizeClass) -> Iterator[_Piece]:
        members = slice(alike.start, alike.start + len(alike.groups) * alike.size)
        if self._arrays[0].ndim == 1:
            # One series is dealt into its groups once, and each class of sizes is then a view.
            yield _Piece(slice(None), (), [series[members].reshape(-1, alike.size) for series in self._dealt_series])
            return
        positions = self.positions[members].reshape(-1, alike.size)
        if _are_evenly_spaced(positions):
            everything = (slice(None),) * (self._arrays[0].ndim - 1)
            yield _Piece(slice(None), everything, [_view_of(array, positions) for array in self._arrays])
        else:
            yield from self._copied_pieces(alike)

    def _copied_pieces(self, alike: SizeClass) -> Iterator[_Piece]:
        data = self._arrays[0]
        other_shape = data.shape[1:]
        own_step, *other_steps = map(abs, data.strides)
        inner_first = sorted(range(len(other_shape)), key=other_steps.__getitem__)
        is_innermost = all(own_step < step or size == 1 for size, step in zip(other_shape, other_steps, strict=True))
        most_elements = max(_BLOCK_BYTES, data.nbytes // _MOST_PIECES) // data.itemsize
        groups_at_once = max(1, most_elements // (alike.size * math.prod(other_shape)))

        for block in blocks(other_shape, inner_first, most_elements // alike.size):
            for first in range(0, len(alike.groups), groups_at_once):
                stop = min(first + groups_at_once, len(alike.groups))
                positions = self.positions[alike.start + first * alike.size : alike.start + stop * alike.size]
                copies = [take(array[:, *block], positions, is_innermost) for array in self._arrays]
                by_group = [copy.reshape(-1, alike.size, *copy.shape[1:]) for copy in copies]
                yield _Piece(slice(first, stop), block, by_group)

    def count_along_axis(self, indices: Array, alike: SizeClass, piece: _Piece) -> None:
        """Turn a piece's indices among its groups' members into indices along the axis, in place. -1 stays."""
        numbers = np.arange(len(alike.groups))[piece.groups]
        starts = (alike.start + alike.size * numbers).reshape(-1, *[1] * len(piece.block))
        indices[...] = np.where(indices < 0, -1, self.positions[starts + indices])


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
        assert scope.labels is not None
        result = self._new_result(scope.number, operand.is_masked)
        if not result.size:
            return [result]
        if (folded := folded_in_one_pass(self.call, operand, scope.labels)) is not None:
            return [folded]

        (axis,) = self.call.axes
        by_group = np.moveaxis(result, axis, 0)
        members = _Members(scope.labels, scope.number, [np.moveaxis(array, axis, 0) for array in operand.arrays])
        of_slices = request._replace(scope=SLICES, axis=1)
        for alike in members.dealing.classes:
            if alike.size == 0:
                by_group[alike.groups] = self._of_empty_group(of_slices, alike.groups[0], operand.is_masked)
                continue
            for piece in members.pieces(alike):
                found = self._of_slices(of_slices, operand.with_arrays(piece.arrays))
                if self._scale is Scale.INDEX:
                    members.count_along_axis(np.ma.getdata(found), alike, piece)
                by_group[:, *piece.block][alike.groups[piece.groups]] = found
        return [result]

    def _new_result(self, groups: int, is_masked: bool) -> Array:
        shape = self.call.shape
        dtype = self.call.dtypes[0]
        if 0 not in shape:
            size = math.prod(shape) * dtype.itemsize + groups * _BYTES_PER_GROUP
            check_fits_in_memory(size, f"the result and its tables for {groups} groups, of shape {shape},")
        result = np.empty(shape, dtype)
        if is_masked and self._scale is not Scale.COUNT:
            return results.masked_where(np.array(False), result)
        return result

    def _of_slices(self, request: Request, operand: Operand) -> Array:
        return self._plan_for(request, operand).compute(operand, request)[0]

    def _of_empty_group(self, request: Request, group: int, is_masked: bool) -> Array:
        """Compute the result of a slice whose one element is hidden."""
        if self.call.lacks_value_of_nothing and not is_masked:
            raise ValueError(
                f"group {group} is empty, and {self.call.dtypes[0]} has no NaN; use a float dtype=, or fill_value="
            )
        element = Operand(np.zeros((1, 1), self.call.source), is_masked=is_masked)
        return self._of_slices(request, element.hiding(np.ones((1, 1), bool)))
