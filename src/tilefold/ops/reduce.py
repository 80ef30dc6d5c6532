"""Reductions in eight modes over any axes, and counts."""

import math
import sys
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from tilefold.cpu import totals
from tilefold.cpu.folds import Recipe, recipe
from tilefold.cpu.folds.counting import ValidCount
from tilefold.cpu.layout import Result, allocate
from tilefold.cpu.masks import Mask
from tilefold.cpu.reduce import Masking, Reduction
from tilefold.dtypes import I64, Array, DType, integer_range, is_float, supported, unsigned
from tilefold.modes import EXTREMES, ReduceMode, default_result_type
from tilefold.ops import arguments, missing_integers, results
from tilefold.ops.arguments import Described
from tilefold.ops.mixed_frames import by_blocks
from tilefold.ops.operands import Operand, describe, operand_of


class Request(NamedTuple):
    mode: ReduceMode | None  # None counts the elements
    axis: int | tuple[int, ...] | None = None
    keepdims: bool = False
    dtype: DType | None = None
    skipna: bool = False
    initial: Any = None  # a number; in a Call, an element's bits


class Call:
    """All that follows from a call's arguments, short of the arrays' contents."""

    def __init__(
        self, request: Request, x: Described, masks: tuple[Mask, ...], out_strides: tuple[int, ...] | None
    ) -> None:
        mode, shape = request.mode, x[0]
        self.request, self._masks, self.layout = request, masks, arguments.layout_of(*x)
        self.axes = arguments.reduced_axes(request.axis, len(shape))
        self.result = Result.of(self.layout, self.axes, request.keepdims)
        self.shape = self.result.shape
        usual = I64 if mode is None else default_result_type(mode, self.layout.dtype)
        self.dtype = usual if request.dtype is None else request.dtype
        self.strides = self.result.natural_strides(self.dtype) if out_strides is None else out_strides
        self.wraps = request.dtype is None and not is_float(self.dtype) and mode not in EXTREMES
        self.skips_nan = request.skipna and is_float(self.layout.dtype)
        self.needs_counts = bool(masks) and mode == ReduceMode.MEAN and not self.skips_nan
        self.is_empty = 0 in shape
        self._plans: dict[tuple[bool, bool], Reduction] = {}
        if mode in EXTREMES and request.initial is None and any(shape[axis] == 0 for axis in self.axes):
            name = mode.name.lower()
            raise ValueError(
                f"{name} over an axis of length 0 (shape {shape}) needs a start: tilefold.{name}(..., initial=)"
            )

    def recipe(self, careful: bool) -> Recipe:
        mode, source = self.request.mode, self.layout.dtype
        if mode is None:
            return Recipe(ValidCount(source), "wrap", I64)
        return recipe(mode, source, self.dtype, self.wraps, self.skips_nan, careful)

    @property
    def _neutral(self) -> int:
        return neutral_bits(self.request.mode, self.layout.dtype, self.skips_nan)

    @property
    def initial(self) -> int:
        return self._neutral if self.request.initial is None else int(self.request.initial)

    def plan(self, careful: bool = False, keeps_totals: bool = False) -> Reduction:
        """Made on first use, so that a call with a bad `out` fails before anything is compiled."""
        if (careful, keeps_totals) not in self._plans:
            masking = Masking(self._masks, self._neutral, self.needs_counts)
            strides = None if keeps_totals else self.strides
            self._plans[careful, keeps_totals] = Reduction(
                self.layout, self.axes, self.recipe(careful), self.initial, self.result, strides, masking
            )
        return self._plans[careful, keeps_totals]

    def run(self, x: Array, out: Array, *counts_and_masks: Array) -> None:
        if self.is_empty:
            out[...] = self.result_of_nothing()
        elif not self.plan().run(x, out, *counts_and_masks):
            self.plan(careful=True).run(x, out, *counts_and_masks)

    def result_of_nothing(self) -> Any:
        if self.request.initial is not None:
            element = np.array(self.request.initial, unsigned(self.layout.dtype.itemsize)).view(self.layout.dtype)
            return _convert(element, self.dtype)
        if self.request.mode == ReduceMode.MEAN and is_float(self.dtype):
            return math.nan
        return int(self.request.mode == ReduceMode.PROD)

    def mark_empty(self, result: Array, counts: Array, is_masked: bool) -> Any:
        """`counts` has the number of elements that went into each result."""
        empty = np.asarray((counts == 0) & (self.request.initial is None))
        if self.request.mode in EXTREMES:
            if not is_masked:
                results.check_representable(
                    empty, self.layout.dtype, self.dtype, "a float dtype=, tilefold.max's or min's initial=, or "
                )
            np.copyto(result, np.array(math.nan if is_float(self.dtype) else 0, self.dtype), where=empty)
        return results.masked_where(empty, result) if is_masked else result


_planned = lru_cache(arguments.PLANS_KEPT)(Call)


def plan_call(
    request: Request, x: Described, masks: tuple[Mask, ...] = (), out_strides: tuple[int, ...] | None = None
) -> Call:
    if request.initial is not None:
        request = request._replace(initial=element_bits(request.initial, supported(x[2])))
    is_large = (x[3] or masks) and arguments.has_many_frames(x, masks)
    return (Call if is_large else _planned)(request, x, masks, out_strides)


def _convert(element: Array, dtype: DType) -> Any:
    return _reduce_plain(element, None, Request(ReduceMode.MAX, dtype=dtype))


def element_bits(number: Any, dtype: DType, name: str = "initial") -> int:
    """The bits of `number` as an element. It is rounded to a float type, and must fit an integer one."""
    value = arguments.as_number(number, name)
    if is_float(dtype):
        if abs(value) > sys.float_info.max:
            value = math.inf if value > 0 else -math.inf
        # The engine's conversion, because NumPy's to bfloat16 rounds twice.
        exact = dtype.itemsize == 8 or not math.isfinite(value)
        element = np.array(value, dtype) if exact else _convert(np.array(value, float), dtype)
    else:
        lowest, highest = integer_range(dtype)
        if not (lowest <= value <= highest and value == int(value)):
            raise ValueError(
                f"{name} {number!r} does not fit {dtype}; it must be a whole number from {lowest} to {highest}"
            )
        element = np.array(int(value), dtype)
    return int(np.asarray(element).view(unsigned(dtype.itemsize)))


def neutral_bits(mode: ReduceMode | None, dtype: DType, skipna: bool) -> int:
    """An element that changes no result."""
    if skipna and is_float(dtype):
        return element_bits(math.nan, dtype)
    lowest, highest = (-math.inf, math.inf) if is_float(dtype) else integer_range(dtype)
    return element_bits(
        lowest if mode == ReduceMode.MAX else highest if mode == ReduceMode.MIN else int(mode == ReduceMode.PROD), dtype
    )


def _reduce_plain(array: Array, out: Array | None, request: Request) -> Any:
    described = array.shape, array.strides, array.dtype, ()
    if out is None:
        call = plan_call(request, described)
        result = allocate(call.shape, call.dtype, call.strides)
        call.run(array, result)
        return result if call.shape else result[()]
    call = plan_call(request, described, (), arguments.strides_of(out))
    arguments.check_out(out, call.shape, call.dtype)
    if arguments.overlaps(array, out):
        out[...] = _reduce_plain(array, None, request)
    else:
        call.run(array, out)
    return out


def count_elements(operand: Operand, call: Call) -> Array:
    """How many elements go into each of a call's results. It may be a broadcast view."""
    axes, keepdims, shape = call.axes, call.request.keepdims, operand.data.shape
    if call.skips_nan:
        return _compute(
            operand, plan_call(Request(None, axes, keepdims, skipna=True), describe(operand.data), operand.mask_layouts)
        )
    length = math.prod(shape[axis] for axis in axes)
    if not operand.masks or call.is_empty:
        return np.broadcast_to(np.int64(length), call.shape)
    (mask, hides), others = operand.masks[0], operand.masks[1:]
    if isinstance(mask, np.ndarray) and not others:  # read a broadcast mask only once
        mask = mask[(..., *(slice(None if stride else 1) for stride in mask.strides))]
    truths = Operand(mask, others)
    sums = _compute(truths, plan_call(Request(ReduceMode.SUM, axes, keepdims), describe(mask), truths.mask_layouts))
    sums *= length // math.prod(mask.shape[axis] for axis in axes)
    return np.broadcast_to(np.subtract(length, sums, out=sums) if hides else sums, call.shape)


def _compute(operand: Operand, call: Call, counts: Array | None = None) -> Array:
    result, (data, *masks) = allocate(call.shape, call.dtype, call.strides), operand.arrays
    lengths = result  # unused, unless this is a masked mean
    if call.needs_counts:
        lengths = np.ones(result.size + totals.PADDING, I64)
        call.result.in_walk_order(lengths)[...] = counts
    call.run(data, result, lengths, *masks)
    return result


def _reduce_operand(operand: Operand, request: Request) -> list[Any]:
    if not operand.is_uniform:
        return by_blocks(operand, lambda block: _reduce_operand(block, request))
    call = plan_call(request, describe(operand.data), operand.mask_layouts)
    if request.mode is None:
        return [np.require(count_elements(operand, call), requirements="W")]
    can_be_empty = operand.is_masked or (operand.masks and request.mode in EXTREMES and request.initial is None)
    if not (can_be_empty or call.needs_counts):
        return [_compute(operand, call)]
    counts = count_elements(operand, call)
    return [call.mark_empty(_compute(operand, call, counts), counts, operand.is_masked)]


def reduce(x: object, where: object, out: Any, request: Request) -> Any:
    if type(x) is np.ndarray and where is None and request.mode is not None:
        return _reduce_plain(x, out, request)
    if missing_integers.holds_na(x):

        def run(x: object, dtype: DType | None) -> list[Any]:
            return _reduce_operand(operand_of(x, where, request.axis), request._replace(dtype=dtype))

        return results.hand_over(missing_integers.compute(run, x, request.dtype), {"out": out})[0]
    operand = operand_of(x, where, request.axis)
    if operand.is_plain and request.mode is not None:
        return _reduce_plain(operand.arrays[0], out, request)
    return results.hand_over(_reduce_operand(operand, request), {"out": out})[0]
