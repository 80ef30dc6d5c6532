"""Run a statistic on each group along an axis: groups of one size make an array for the plain statistic."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from tilefold.backends.array import folding, missing_integers
from tilefold.backends.array.plans import plan_for
from tilefold.core import results
from tilefold.core.blocks import Block, blocks
from tilefold.core.call import resolve
from tilefold.core.memory import check_fits_in_memory
from tilefold.core.methods import Counting, Folding
from tilefold.core.operands import Operand, operand_of
from tilefold.core.statistic import Scale
from tilefold.core.windows import Grouping
from tilefold.cpu.fold import recipes
from tilefold.cpu.group import scattering
from tilefold.cpu.group.dealing import Dealing, SizeClass
from tilefold.cpu.group.taking import take
from tilefold.dtypes import I64, Array, is_float, supported
from tilefold.forking import cached_property

_BLOCK_BYTES = 4 << 20
_BYTES_PER_GROUP = 64  # in the tables of a dealing


class _Groups:
    """The arrays are the data and its masks, with the grouped axis first."""

    def __init__(self, grouping: Grouping, arrays: list[Array]) -> None:
        self.dealing, self._arrays = Dealing(grouping.labels, grouping.groups), arrays

    @cached_property
    def positions(self) -> Array:
        return self.dealing.positions()

    @cached_property
    def _dealt(self) -> list[Array]:
        return [self.dealing.dealt(series) for series in self._arrays]

    def pieces(self, alike: SizeClass) -> Iterator[tuple[slice, Block, list[Array]]]:
        """Some of the groups, a block of the other axes, and their arrays by group, member and the other axes."""
        data, (groups, size, start) = self._arrays[0], alike
        if data.ndim == 1:
            yield slice(None), (), [part[start:][: len(groups) * size].reshape(-1, size) for part in self._dealt]
            return
        room, shape = max(_BLOCK_BYTES, data.nbytes // 32) // data.itemsize, data.shape[1:]
        inner_first = sorted(range(len(shape)), key=lambda axis: abs(data.strides[axis + 1]))
        is_inner = all(
            abs(data.strides[0]) < abs(step) or n == 1 for n, step in zip(shape, data.strides[1:], strict=True)
        )
        count = max(1, room // (size * math.prod(shape)))
        for block in blocks(shape, inner_first, room // size):
            for first in range(0, len(groups), count):
                chosen = self.positions[start + first * size : start + min(first + count, len(groups)) * size]
                parts = [take(array[:, *block], chosen, is_inner) for array in self._arrays]
                yield slice(first, first + count), block, [part.reshape(-1, size, *part.shape[1:]) for part in parts]


def _folded_in_one_pass(grouping: Grouping, operand: Operand) -> Array | None:
    """None unless it is a fold of one plain series, or its count, into groups that are not too many."""
    method, (series, *masks) = grouping.request.statistic.method, operand.arrays
    if series.ndim > 1 or masks or not series.size:
        return None
    if isinstance(method, Counting) and is_float(supported(series.dtype)):
        recipe = recipes.count(recipes.Need(supported(series.dtype), I64, True, False, False))
        if scattering.serves(recipe.fold, len(series), grouping.groups):
            return scattering.fold_by_label(series, grouping.labels, grouping.groups, recipe, 0)[2]
    if not isinstance(method, Folding):
        return None
    call = resolve(grouping.request, series.shape, series.dtype)
    unskipping = call._replace(options={**call.options, "skipna": False})  # the pass itself leaves NaN out
    widest = method.recipe_for(unskipping, True).fold
    if widest.takes_positions or not scattering.serves(widest, len(series), grouping.groups):
        return None
    for careful in (False, True):
        arithmetic = method.recipe_for(unskipping, careful), method.parameter(unskipping)
        values, is_doubtful, counts = scattering.fold_by_label(series, grouping.labels, grouping.groups, *arithmetic)
        if not is_doubtful:
            break
        if call.can_overflow:
            raise results.overflow_error(call)
    return folding.mark_empty(call, values, counts, False)[0]


def run(grouping: Grouping, x: object, where: object) -> Array:
    if missing_integers.holds_na(x):
        x = missing_integers.exactly_with_nan(x, "grouped")
    operand, request, axis = operand_of(x, where, None), grouping.request._replace(axis=1), grouping.axis
    data, scale = operand.arrays[0], request.statistic.outputs[0].scale
    shape, (dtype,) = (
        (*data.shape[:axis], grouping.groups, *data.shape[axis + 1 :]),
        resolve(request, (1, 1), data.dtype).dtypes,
    )
    size = math.prod(shape) * dtype.itemsize + grouping.groups * _BYTES_PER_GROUP * (0 not in shape)
    check_fits_in_memory(size, f"the result and its tables for {grouping.groups} groups, of shape {shape},")
    result = np.empty(shape, dtype)
    result = results.masked_where(np.array(False), result) if operand.is_masked and scale is not Scale.COUNT else result
    if not result.size:
        return result

    if (folded := _folded_in_one_pass(grouping, operand)) is not None:
        return folded

    def compute(own: Operand) -> Array:
        return plan_for(request, own).compute(own, request)[0]

    by_group, groups = (
        np.moveaxis(result, axis, 0),
        _Groups(grouping, [np.moveaxis(a, axis, 0) for a in operand.arrays]),
    )
    for alike in groups.dealing.classes:
        if not alike.size:
            if resolve(request, (1, 1), data.dtype).lacks_value_of_nothing and not operand.is_masked:
                raise ValueError(
                    f"group {alike.groups[0]} is empty, and {dtype} has no NaN; use a float dtype=, or fill_value="
                )
            hidden = ((np.ones((1, 1), bool), True),)
            nothing = compute(Operand(np.zeros((1, 1), supported(data.dtype)), hidden, operand.is_masked))
            by_group[alike.groups] = nothing
            continue
        for some, block, (part, *masks) in groups.pieces(alike):
            own = tuple((mask, hides) for mask, (_, hides) in zip(masks, operand.masks, strict=True))
            found = compute(Operand(part, own, operand.is_masked))
            if scale is Scale.INDEX:
                starts = alike.start + alike.size * np.arange(len(alike.groups))[some].reshape(-1, *[1] * len(block))
                within = np.ma.getdata(found)
                within[...] = np.where(within < 0, -1, groups.positions[starts + within])
            place: Any = alike.groups[some], *block
            by_group[place] = found
    return result
