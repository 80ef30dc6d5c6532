"""`reduce`: eight modes over any axes."""

import math
import sys
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from tilefold.cpu.folds import recipe
from tilefold.cpu.layout import Result, allocate
from tilefold.cpu.reduce import Reduction
from tilefold.dtypes import Array, DType, integer_range, is_float, supported, unsigned
from tilefold.modes import EXTREMES, ReduceMode, as_mode, default_result_type
from tilefold.ops import arguments
from tilefold.ops.arguments import Axis


class _Call:
    """All that follows from a call's arguments, short of the arrays' contents."""

    # Planned on first use, so that a call with a bad `out` fails before anything is compiled.
    _fast: Reduction | None = None
    _careful: Reduction | None = None

    def __init__(
        self,
        mode: ReduceMode,
        shape: tuple[int, ...],
        strides: tuple[int, ...],
        stored: DType,
        axis: int | tuple[int, ...] | None,
        keepdims: bool,
        dtype: DType | None,
        out_strides: tuple[int, ...] | None,
        skipna: bool,
        initial: int | None,
    ) -> None:
        self._mode, self._skipna, self._initial = mode, skipna, initial
        self._layout = layout = arguments.layout_of(shape, strides, stored)
        self._axes = arguments.reduced_axes(axis, len(shape))
        self._result = Result.of(layout, self._axes, keepdims)
        self.shape = self._result.shape
        self.dtype = default_result_type(mode, layout.dtype) if dtype is None else dtype
        self.strides = self._result.natural_strides(self.dtype) if out_strides is None else out_strides
        self._wraps = dtype is None and not is_float(self.dtype) and mode not in EXTREMES
        self._is_empty = 0 in shape
        if mode in EXTREMES and initial is None and any(shape[axis] == 0 for axis in self._axes):
            name = mode.name.lower()
            raise ValueError(
                f"{name} over an axis of length 0 (shape {shape}) needs a start: tilefold.{name}(..., initial=)"
            )

    def _plan(self, careful: bool) -> Reduction:
        dtype = self._layout.dtype
        initial = neutral_bits(self._mode, dtype, self._skipna) if self._initial is None else self._initial
        steps = recipe(self._mode, dtype, self.dtype, self._wraps, self._skipna, careful)
        return Reduction(self._layout, self._axes, steps, initial, self._result, self.strides)

    def run(self, x: Array, out: Array) -> None:
        if self._is_empty:
            out[...] = self._result_of_nothing()
            return
        self._fast = self._fast or self._plan(careful=False)
        if not self._fast.run(x, out):
            self._careful = self._careful or self._plan(careful=True)
            self._careful.run(x, out)

    def _result_of_nothing(self) -> Any:
        if self._initial is not None:
            element = np.array(self._initial, unsigned(self._layout.dtype.itemsize)).view(self._layout.dtype)
            return _convert(element, self.dtype)
        if self._mode == ReduceMode.MEAN and is_float(self.dtype):
            return math.nan
        return int(self._mode == ReduceMode.PROD)


_planned = lru_cache(arguments.PLANS_KEPT)(_Call)


def _convert(element: Array, dtype: DType) -> Any:
    return reduce(element, ReduceMode.MAX, dtype=dtype)


def element_bits(number: Any, dtype: DType, name: str = "initial") -> int:
    """The bits of `number` as an element. It is rounded to a float type, and must fit an integer one."""
    value = number.item() if isinstance(number, np.generic | np.ndarray) and number.ndim == 0 else number
    if not isinstance(value, int | float) or arguments.is_masked(number):
        raise TypeError(
            f"{name} must be a real number, not {'a masked array' if arguments.is_masked(number) else repr(number)}"
        )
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


def neutral_bits(mode: ReduceMode, dtype: DType, skipna: bool) -> int:
    """The `initial` that changes no max or min. Other modes ignore it."""
    lowest, highest = (-math.inf, math.inf) if is_float(dtype) else integer_range(dtype)
    loser = lowest if mode == ReduceMode.MAX else highest
    return element_bits(math.nan if skipna and is_float(dtype) else loser, dtype)


def reduce_with(
    x: ArrayLike,
    mode: ReduceMode,
    axis: Axis,
    keepdims: bool,
    dtype: Any,
    out: Array | None,
    skipna: bool,
    initial: Any,
) -> Any:
    array = arguments.as_array(x)
    call = _planned(
        mode,
        array.shape,
        array.strides,
        array.dtype,
        arguments.hashable_axis(axis),
        bool(keepdims),
        arguments.as_result_type(dtype),
        arguments.strides_of(out),
        bool(skipna),
        None if initial is None else element_bits(initial, supported(array.dtype)),
    )
    if out is None:
        result = allocate(call.shape, call.dtype, call.strides)
        call.run(array, result)
        return result if call.shape else result[()]
    arguments.check_out(out, call.shape, call.dtype)
    if arguments.overlaps(array, out):
        out[...] = reduce_with(array, mode, axis, keepdims, dtype, None, skipna, initial)
    else:
        call.run(array, out)
    return out


def reduce(
    x: ArrayLike,
    mode: ReduceMode | int | str,
    axis: Axis = None,
    *,
    keepdims: bool = False,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    skipna: bool = False,
) -> Any:
    """Reduce `x` over `axis`: one axis, several, or all by default.

    `mode` is a `ReduceMode`, its number or its name. `dtype` sets the result's type, never the accumulator's.
    `skipna` ignores NaN. The result is `out` if given, else an array, or a NumPy scalar if no axis is left.
    """
    return reduce_with(x, as_mode(mode), axis, keepdims, dtype, out, skipna, None)
