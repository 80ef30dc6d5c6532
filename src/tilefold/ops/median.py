"""Selection by rank: the lower middle with its index, as in PyTorch, and medians and quantiles, as in NumPy."""

import math
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from tilefold.cpu.layout import Result, allocate
from tilefold.cpu.masks import Mask
from tilefold.cpu.median import Selection, Wanted, plan_median
from tilefold.dtypes import BOOL, I64, Array, DType, is_float
from tilefold.modes import QuantileMethod, ReduceMode, default_result_type
from tilefold.ops import arguments, missing_integers, results
from tilefold.ops.arguments import Described
from tilefold.ops.mixed_frames import by_blocks
from tilefold.ops.operands import Operand, describe, operand_of

_QUANTILES_AT_ONCE = 256  # a task finds them all for its slices, and Ctrl-C waits for it


class Request(NamedTuple):
    axis: int | tuple[int, ...] | None
    keepdims: bool
    skipna: bool
    method: QuantileMethod
    dtype: DType | None = None
    q_shape: tuple[int, ...] | None = None  # None asks for the median, and with LOWER for its index too
    q: tuple[float, ...] = ()

    @property
    def with_indices(self) -> bool:
        return self.q_shape is None and self.method == QuantileMethod.LOWER

    @property
    def result_names(self) -> tuple[str, ...]:
        return ("out[0]", "out[1]") if self.with_indices else ("out",)


class Call:
    """All that follows from a call's arguments, short of the arrays' contents."""

    _selection: Selection | None = None

    def __init__(
        self, request: Request, x: Described, masks: tuple[Mask, ...], out_strides: tuple[tuple[int, ...], ...] | None
    ) -> None:
        """`out_strides` has those of the values, then of the indices if they are wanted."""
        self.request, self._masks, self.layout = request, masks, arguments.layout_of(*x)
        shape, source, axis = x[0], self.layout.dtype, request.axis
        if request.with_indices and not shape and axis in (0, -1):
            axis = None
        self.axes = arguments.reduced_axes(axis, len(shape))
        if request.with_indices and axis is not None and shape[self.axes[0]] == 0:
            raise ValueError(f"dim {axis} of shape {shape} has length 0; a median's index needs at least one element")
        self.result = Result.of(self.layout, self.axes, request.keepdims)
        self.shape = self.result.shape  # of one quantile
        usual = default_result_type(ReduceMode.MEAN, source) if request.method.interpolates else source
        self.dtypes = (source, I64) if request.with_indices else (usual if request.dtype is None else request.dtype,)
        self.strides = out_strides or tuple(map(self.result.natural_strides, self.dtypes))
        self.quantile_stride = math.prod(self.shape) * self.dtypes[0].itemsize
        self.is_empty = 0 in shape or 0 in (request.q_shape or ())

    def new_results(self) -> list[Array]:
        return [allocate(self.shape, kind, strides) for kind, strides in zip(self.dtypes, self.strides, strict=True)]

    def selection(self) -> Selection | None:
        """Planned on first use, so that a call with a bad `out` fails before anything is compiled."""
        if self._selection is None and not self.is_empty:
            request = self.request
            index_strides = self.strides[1] if request.with_indices else None
            wanted = Wanted(request.method, request.skipna, self.dtypes[0], self.strides[0], index_strides)
            if request.q_shape is not None:
                wanted = wanted._replace(quantiles=math.prod(request.q_shape), quantile_stride=self.quantile_stride)
            self._selection = plan_median(self.layout, self.axes, self.result, wanted, self._masks)
        return self._selection

    def run(self, x: Array, values: Array, *others: Array) -> None:
        if selection := self.selection():
            selection.run(x, values, *others)
        else:
            values[...] = math.nan if is_float(self.dtypes[0]) else 0

    def mark_empty(self, found: list[Array], empty: Array, is_masked: bool) -> list[Any]:
        if is_masked:
            return [results.masked_where(empty, result) for result in found]
        if not self.request.method.interpolates:
            remedy = "" if self.request.with_indices else "a float dtype=, or "
            results.check_representable(empty, self.layout.dtype, self.dtypes[0], remedy)
        return found


_planned = lru_cache(arguments.PLANS_KEPT)(Call)


def plan_call(request: Request, x: Described, masks: tuple[Mask, ...] = ()) -> Call:
    return (Call if arguments.has_many_frames(x, masks) else _planned)(request._replace(q=()), x, masks, None)


def _select_plain(x: Array, outs: dict[str, Any], request: Request) -> list[Any]:
    """A median of a plain array, straight into the caller's arrays where it can be."""
    described, given = (x.shape, x.strides, x.dtype, ()), list(outs.values())
    if given[0] is None:
        call = _planned(request, described, (), None)
        found = call.new_results()
        call.run(x, *found)
        return found if call.shape else [result[()] for result in found]
    call = _planned(request, described, (), tuple(arguments.strides_of(out, name) for name, out in outs.items()))
    results.check_outs(outs, call.shape, call.dtypes)
    if any(arguments.overlaps(x, out) for out in given):
        for out, result in zip(given, _select_plain(x, dict.fromkeys(outs), request), strict=True):
            out[...] = result
    else:
        call.run(x, *given)
    return given


def _select_operand(operand: Operand, request: Request) -> list[Any]:
    if not operand.is_uniform:
        return by_blocks(operand, partial(_select_operand, request=request))
    described, mask_layouts, (data, *masks) = describe(operand.data), operand.mask_layouts, operand.arrays
    call = plan_call(request, described, mask_layouts)
    empty = np.broadcast_to(0 in operand.data.shape, call.shape)
    if masks and not call.is_empty:
        empty = allocate(call.shape, BOOL, call.result.natural_strides(BOOL))
    q = np.array(request.q, float)
    if request.q_shape is None:
        found = call.new_results()
        call.run(data, found[0], found[-1], q, empty, *masks)
        return call.mark_empty(found, empty, operand.is_masked)
    each = allocate((len(q), *call.shape), call.dtypes[0], (call.quantile_stride, *call.strides[0]))
    for first in range(0, len(q), _QUANTILES_AT_ONCE):
        some = each[first : first + _QUANTILES_AT_ONCE]
        if math.prod(call.request.q_shape or ()) != len(some):
            call = plan_call(request._replace(q_shape=(len(some),)), described, mask_layouts)
        call.run(data, some, some, q[first:], empty, *masks)
    return call.mark_empty([each.reshape((*request.q_shape, *call.shape))], empty, operand.is_masked)


def select(x: object, where: object, outs: dict[str, Any], request: Request) -> list[Any]:
    """`outs` has the caller's array, or None, under the name of each result."""
    if type(x) is np.ndarray and where is None and request.q_shape is None:
        return _select_plain(x, outs, request)
    if missing_integers.holds_na(x):

        def run(x: object, dtype: DType | None) -> list[Any]:
            return _select_operand(operand_of(x, where, request.axis), request._replace(dtype=dtype))

        return results.hand_over(missing_integers.compute(run, x, request.dtype), outs)
    operand = operand_of(x, where, request.axis)
    if operand.is_plain and request.q_shape is None:
        return _select_plain(operand.arrays[0], outs, request)
    return results.hand_over(_select_operand(operand, request), outs)


def prepare_lower_middle(
    x: Array, dim: int | None, keepdim: bool, outs: list[Array], skipna: bool
) -> Callable[[], object]:
    """Compile now what a `_dim` call will need, and return the call. A `dim` of None takes all elements."""
    request, is_direct = (
        Request(dim, keepdim, skipna, QuantileMethod.LOWER),
        not any(arguments.overlaps(x, out) for out in outs),
    )
    _planned(request, describe(x), (), tuple(out.strides for out in outs) if is_direct else None).selection()
    return partial(_select_plain, x, {"values": outs[0], "indices": outs[1]}, request)
