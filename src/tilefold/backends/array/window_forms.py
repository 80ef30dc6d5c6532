"""The forms of a moving window that are made of plain ones: within labels, with several q, and not skipping NaN."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from tilefold.core import results
from tilefold.core.blocks import blocks
from tilefold.core.call import Call, Request, request_for
from tilefold.core.memory import check_fits_in_memory
from tilefold.core.operands import Operand
from tilefold.core.scopes import Window
from tilefold.core.statistic import Numbers, Scale
from tilefold.cpu.group.taking import take
from tilefold.dtypes import Array
from tilefold.stats import positions, reductions

Compute = Callable[[Request, Operand], Array]

_ELEMENTS_AT_ONCE = 1 << 20


def _new_result(call: Call, operand: Operand) -> Array:
    shape = (*call.leading_shape, *call.shape)
    check_fits_in_memory(int(np.prod(shape, dtype=object)) * call.dtypes[0].itemsize, f"the result, of shape {shape},")
    result = np.empty(shape, call.dtypes[0])
    is_masked = operand.is_masked and call.statistic.outputs[0].scale is not Scale.COUNT
    return results.masked_where(np.array(False), result) if is_masked else result


def for_each_quantile(compute: Compute, call: Call, request: Request, operand: Operand) -> Array:
    assert request.leading is not None
    result = _new_result(call, operand)
    for place, q in zip(np.ndindex(*call.leading_shape), request.leading.flat, strict=True):
        result[place] = compute(request._replace(leading=Numbers((), (q,))), operand)
    return result


def within_labels(compute: Compute, call: Call, request: Request, window: Window, operand: Operand) -> Array:
    """Copy a few series at a time in the order of their labels, and put the results back in the input's order."""
    assert window.spans is not None and window.spans.order is not None
    order = window.spans.order
    (axis,) = call.axes
    scale = call.statistic.outputs[0].scale
    result = _new_result(call, operand)
    if len(order) < call.input_shape[axis]:  # A position with no label has no window.
        result[...] = {Scale.COUNT: 0, Scale.INDEX: -1}.get(scale, np.nan)
        if np.ma.isMaskedArray(result):
            result.mask = True
    if not (result.size and order.size):
        return result

    arrays = [np.moveaxis(array, axis, 0) for array in operand.arrays]
    by_position = np.moveaxis(result, axis, 0)
    other_shape = by_position.shape[1:]
    others = [one for one in range(result.ndim) if one != axis]
    in_order = window._replace(
        sizes=tuple(window.sizes[one] for one in (axis, *others)),
        befores=tuple(window.befores[one] for one in (axis, *others)),
        spans=replace(window.spans, order=None),
    )
    for block in blocks(other_shape, range(len(other_shape))[::-1], _ELEMENTS_AT_ONCE // len(order)):
        copies = [take(array[:, *block], order, is_inner=True) for array in arrays]
        found = compute(request._replace(axis=0, scope=in_order), operand.with_arrays(copies))
        if scale is Scale.INDEX:
            indices = np.ma.getdata(found)
            indices[...] = np.where(indices < 0, -1, order[indices])
        place: Any = order, *block
        by_position[place] = found
    return result


def spoil(compute: Compute, call: Call, window: Window, operand: Operand, found: Array) -> None:
    """Let NaN into results that skipped it. It makes a value NaN, and an index that of the window's first NaN."""
    data, *masks = operand.arrays
    is_nan = np.isnan(data)
    if not is_nan.any():
        return
    flags = operand.with_arrays([is_nan, *masks])._replace(is_masked=False)
    has_nan = compute(request_for(reductions.MAX, call.axes, scope=window._replace(min_count=1)), flags) > 0
    values = np.ma.getdata(found)
    if call.statistic.outputs[0].scale is Scale.INDEX:
        np.copyto(values, compute(request_for(positions.ARGMAX, call.axes, scope=window), flags), where=has_nan)
    else:
        values[has_nan] = np.nan
    if np.ma.isMaskedArray(found):  # A NaN counts as an element now.
        found.mask = compute(request_for(reductions.COUNT, call.axes, scope=window), flags) < max(
            1, window.min_count or 0
        )
