"""The reductions and the moving windows of bottleneck."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from tilefold.api import public as engine
from tilefold.core.statistic import Statistic
from tilefold.dtypes import F32, F64, I32, I64, Array, DType
from tilefold.hosts.answers import Declined
from tilefold.hosts.serve import arrays, windows
from tilefold.stats import IN_EVERY_SCOPE

_FAST_TYPES = frozenset({F32, F64, I32, I64})
_INDICES_AT_ONCE = 1 << 17
_WINDOWS_AT_ONCE = 8  # A stretch reads one window more than it has results.


def _input(a: object) -> Array:
    x = arrays.plain(a)
    if x.dtype not in _FAST_TYPES:
        raise Declined("a type that bottleneck leaves to NumPy")
    return x


def _float_type(x: Array) -> DType:
    return x.dtype if x.dtype.kind == "f" else F64


def _reduced(function: Callable[..., Any], x: Array, axis: object, **options: object) -> Any:
    return function(x, arrays.as_axes(axis, allows_several=False), **options)


def _returned(result: Any) -> Any:
    """A result with no axes is one of Python's numbers."""
    return np.ascontiguousarray(result) if result.ndim else result.item()


def _total(function: Callable[..., Any], a: object, axis: object) -> Any:
    x = _input(a)
    result = _reduced(function, x, axis)
    arrays.check_within(result, arrays.largest_of(x.dtype))  # bottleneck adds in the input's type.
    return _returned(result.astype(x.dtype, copy=False))


def nansum(a: object, axis: object = None) -> Any:
    return _total(partial(engine.sum, skipna=True), a, axis)


def ss(a: object, axis: object = None) -> Any:
    return _total(engine.sumsquare, a, axis)


def nanmean(a: object, axis: Any = None) -> Any:
    x = _input(a)
    result = _reduced(engine.mean, x, axis, skipna=True)
    arrays.check_within(result, arrays.largest_of(result.dtype) / arrays.slice_length(x.shape, axis))
    return _returned(result)


def _spread(function: Callable[..., Any], a: object, axis: Any, ddof: object) -> Any:
    x = _input(a)
    result = _reduced(function, x, axis, skipna=True, ddof=_as_ddof(ddof))
    limit = arrays.limit_for_squares(result.dtype, arrays.slice_length(x.shape, axis))
    arrays.check_within(result, limit if function is engine.std else limit**2)
    return _returned(result)


def _as_ddof(ddof: object) -> int:
    whole = arrays.as_whole(ddof, "ddof")
    if whole < 0:
        raise Declined("a negative ddof=")
    return whole


def nanvar(a: object, axis: object = None, ddof: object = 0) -> Any:
    return _spread(engine.var, a, axis, ddof)


def nanstd(a: object, axis: object = None, ddof: object = 0) -> Any:
    return _spread(engine.std, a, axis, ddof)


def nanmin(a: object, axis: object = None) -> Any:
    return _returned(_reduced(engine.min, _input(a), axis, skipna=True))


def nanmax(a: object, axis: object = None) -> Any:
    return _returned(_reduced(engine.max, _input(a), axis, skipna=True))


def _position(function: Callable[..., Any], a: object, axis: object) -> Any:
    indices = _reduced(function, _input(a), axis, skipna=True)
    if indices.min() < 0:
        raise Declined("a slice of only NaN")
    return _returned(indices)


def nanargmin(a: object, axis: object = None) -> Any:
    return _position(engine.argmin, a, axis)


def nanargmax(a: object, axis: object = None) -> Any:
    return _position(engine.argmax, a, axis)


def _median(function: Callable[..., Any], a: object, axis: object) -> Any:
    x = _input(a)
    result = _reduced(function, x, axis)
    arrays.check_within(result, arrays.largest_of(x.dtype) / 2)  # bottleneck adds the two middles in the input's type.
    return _returned(result)


def median(a: object, axis: object = None) -> Any:
    return _median(engine.median, a, axis)


def nanmedian(a: object, axis: object = None) -> Any:
    return _median(engine.nanmedian, a, axis)


class _Moving:
    """The checked arguments of a `move_` function."""

    def __init__(self, a: object, window: object, min_count: object, axis: object) -> None:
        self.x = x = _input(a)
        self.axis = np.lib.array_utils.normalize_axis_index(arrays.as_whole(axis, "axis"), x.ndim)
        self.size = arrays.as_whole(window, "window")
        self.min_count = self.size if min_count is None else arrays.as_whole(min_count, "min_count")
        if not 1 <= self.min_count <= self.size <= x.shape[self.axis]:
            raise Declined("window= or min_count= out of range")

    def check_sums_fit(self, of_squares: bool = False) -> "_Moving":
        """bottleneck keeps running sums, which an infinity spoils for the rest of the axis."""
        dtype = _float_type(self.x)
        if self.x.dtype.kind == "f":
            limit = arrays.limit_for_squares(dtype, self.size) if of_squares else arrays.largest_of(dtype) / self.size
            arrays.check_within(self.x, limit / 2)
        return self

    def of(self, statistic: str, **options: Any) -> Array:
        x = self.x
        window = windows.box(x.ndim, {self.axis: self.size}, {self.axis: self.size - 1}, self.min_count)
        return windows.slide_into(np.empty(x.shape, _float_type(x)), x, IN_EVERY_SCOPE[statistic], window, **options)

    def steps_back_to(self, statistic: Statistic) -> Array:
        """Tell how far back each window's extreme lies. Of equal ones the latest wins, so it works in reverse."""
        if self.x.dtype.kind == "f":  # bottleneck puts an infinity for each NaN, and may then point at that.
            arrays.check_within(self.x, arrays.largest_of(self.x.dtype))
        result = np.empty(self.x.shape, _float_type(self.x))
        series = np.moveaxis(np.flip(self.x, self.axis), self.axis, -1)
        steps = np.moveaxis(np.flip(result, self.axis), self.axis, -1)
        last = series.ndim - 1
        looking_ahead = windows.box(series.ndim, {last: self.size}, {}, self.min_count)
        # The engine's indices are larger than the result, so they are found a stretch at a time.
        stretch = max(_WINDOWS_AT_ONCE * self.size, _INDICES_AT_ONCE // math.prod(series.shape[:-1]))
        for start in range(0, series.shape[-1], stretch):
            part = series[..., start : start + stretch + self.size - 1]
            indices = windows.slide_into(np.empty_like(part, I64), part, statistic, looking_ahead)[..., :stretch]
            target = steps[..., start : start + stretch]
            np.subtract(indices, np.arange(indices.shape[-1]), out=target, casting="unsafe")
            np.copyto(target, np.nan, where=indices < 0)
        return result


def move_sum(a: object, window: object, min_count: object = None, axis: object = -1) -> Array:
    return _Moving(a, window, min_count, axis).check_sums_fit().of("sum")


def move_mean(a: object, window: object, min_count: object = None, axis: object = -1) -> Array:
    return _Moving(a, window, min_count, axis).check_sums_fit().of("mean")


def _moving_spread(statistic: str, moving: _Moving, ddof: object) -> Array:
    if _as_ddof(ddof) >= moving.min_count:
        raise Declined("ddof= that a window's count may not exceed")  # bottleneck then divides by 0 or less.
    return moving.check_sums_fit(of_squares=True).of(statistic, ddof=ddof)


def move_var(a: object, window: object, min_count: object = None, axis: object = -1, ddof: object = 0) -> Array:
    return _moving_spread("var", _Moving(a, window, min_count, axis), ddof)


def move_std(a: object, window: object, min_count: object = None, axis: object = -1, ddof: object = 0) -> Array:
    return _moving_spread("std", _Moving(a, window, min_count, axis), ddof)


def move_min(a: object, window: object, min_count: object = None, axis: object = -1) -> Array:
    return _Moving(a, window, min_count, axis).of("min")


def move_max(a: object, window: object, min_count: object = None, axis: object = -1) -> Array:
    return _Moving(a, window, min_count, axis).of("max")


def move_argmin(a: object, window: object, min_count: object = None, axis: object = -1) -> Array:
    return _Moving(a, window, min_count, axis).steps_back_to(IN_EVERY_SCOPE["argmin"])


def move_argmax(a: object, window: object, min_count: object = None, axis: object = -1) -> Array:
    return _Moving(a, window, min_count, axis).steps_back_to(IN_EVERY_SCOPE["argmax"])


def move_median(a: object, window: object, min_count: object = None, axis: object = -1) -> Array:
    moving = _Moving(a, window, min_count, axis)
    if moving.size == 1:
        raise Declined("a window of 1")  # bottleneck then copies the input.
    return moving.of("median")
