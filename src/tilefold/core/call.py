"""A caller's arguments, checked once: alone, as a `Request`, and then against the input, as a `Call`."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from tilefold.core.arguments import as_index, as_result_type, hashable_axis, reduced_axes
from tilefold.core.statistic import Numbers, Options, Statistic
from tilefold.dtypes import DType, integer_range, is_float, supported


class Request(NamedTuple):
    statistic: Statistic
    axis: int | tuple[int, ...] | None
    keepdims: bool
    dtype: DType | None = None
    values: tuple[Any, ...] = ()  # of the statistic's options
    leading: Numbers | None = None

    @property
    def options(self) -> Options:
        given = {option.name: value for option, value in zip(self.statistic.options, self.values, strict=True)}
        return {"skipna": False, **self.statistic.fixed, **given}

    def result_types(self, source: DType) -> tuple[DType, ...]:
        options = self.options
        first, *others = (output.dtype(source, options) for output in self.statistic.outputs)
        chosen = first if self.dtype is None else self.dtype
        return tuple(source if dtype is None else dtype for dtype in (chosen, *others))

    def axes(self, ndim: int) -> tuple[int, ...]:
        is_scalars_dim = self.statistic.takes_dim and ndim == 0 and self.axis in (0, -1)  # as in PyTorch
        return () if is_scalars_dim else reduced_axes(self.axis, ndim)


def request_for(
    statistic: Statistic, axis: object, keepdims: object = False, dtype: object = None, **given: object
) -> Request:
    """An option that is not given takes its default."""
    leading: Any = statistic.leading and statistic.leading.parse(given.pop(statistic.leading.name))
    values = [option.parse(given.pop(option.name, option.default)) for option in statistic.options]
    if given:
        raise TypeError(f"{statistic} has no option {', '.join(given)}")
    axes = as_index(axis, "dim") if statistic.takes_dim else hashable_axis(axis)
    result_type = None if dtype is None else as_result_type(dtype)
    return Request(statistic, axes, bool(keepdims), result_type, tuple(values), leading)


class Call(NamedTuple):
    """All that follows from a request and the input's shape and type. It knows no strides and no data."""

    statistic: Statistic
    options: Options
    input_shape: tuple[int, ...]
    source: DType  # the input's type, in native byte order
    axes: tuple[int, ...]
    keepdims: bool
    leading_shape: tuple[int, ...]
    shape: tuple[int, ...]  # of each result, after the leading axes
    dtypes: tuple[DType, ...]
    saturates: bool  # whether an integer result that does not fit is clamped, as `dtype=` asks, and is no error

    @property
    def length(self) -> int:
        """Of each slice."""
        return math.prod(self.input_shape[axis] for axis in self.axes)

    @property
    def is_empty(self) -> bool:
        return 0 in self.input_shape or 0 in self.leading_shape

    @property
    def skips_nan(self) -> bool:
        return bool(self.options["skipna"]) and is_float(self.source)

    @property
    def initial(self) -> float | None:
        """One more element for every slice."""
        return self.options.get("initial")

    @property
    def fill_value(self) -> float | None:
        """The result of a slice of which nothing is left, unless `initial` is."""
        return self.options.get("fill_value") if self.initial is None else None

    @property
    def picks_element(self) -> bool:
        return self.statistic.outputs[0].dtype(self.source, self.options) is None

    @property
    def refuses_overflow(self) -> bool:
        """Whether the result is an integer that grows with the slice, and is an error once it does not fit."""
        grows = self.statistic.outputs[0].integer_range is not None
        return grows and not self.saturates and not is_float(self.source)

    @property
    def can_overflow(self) -> bool:
        """Whether the input's type and length allow that error."""
        result_range = self.statistic.outputs[0].integer_range
        if result_range is None or not self.refuses_overflow:
            return False
        least, most = result_range(*integer_range(self.source), self.length)
        lowest, highest = integer_range(self.dtypes[0])
        return least < lowest or most > highest

    @property
    def lacks_value_of_nothing(self) -> bool:
        """Whether an empty slice is an error, because its result would be NaN and the result's type has none."""
        has_stand_in = self.initial is not None or self.fill_value is not None
        would_be_nan = math.isnan(self.statistic.outputs[0].of_nothing)
        return would_be_nan and not has_stand_in and not is_float(self.dtypes[0])

    @property
    def must_find_empty_slices(self) -> bool:
        """Whether they have to be found even in an input with no mask, to be filled or refused."""
        can_be_empty = self.skips_nan or self.length == 0
        return self.fill_value is not None or (can_be_empty and self.lacks_value_of_nothing)


def resolve(request: Request, input_shape: Sequence[int], dtype: DType) -> Call:
    statistic, keepdims, source = request.statistic, request.keepdims, supported(dtype)
    axes, dtypes = request.axes(len(input_shape)), request.result_types(source)
    call = Call(
        statistic=statistic,
        options=request.options,
        input_shape=tuple(input_shape),
        source=source,
        axes=axes,
        keepdims=keepdims,
        leading_shape=request.leading.shape if request.leading else (),
        shape=reduced_shape(input_shape, axes, keepdims),
        dtypes=dtypes,
        saturates=request.dtype is not None,
    )
    for option, value in (*zip(statistic.options, request.values, strict=True), (statistic.leading, request.leading)):
        if option and option.check and value is not None:
            option.check(value, call)
    if statistic.needs_elements and call.length == 0 and call.initial is None and call.fill_value is None:
        raise ValueError(_no_elements(call, request.axis))
    return call


def reduced_shape(shape: Sequence[int], axes: Sequence[int], keepdims: bool) -> tuple[int, ...]:
    return tuple(1 if axis in axes else size for axis, size in enumerate(shape) if keepdims or axis not in axes)


def _no_elements(call: Call, axis: object) -> str:
    name, shape = call.statistic.name, call.input_shape
    if call.statistic.takes("initial"):
        return f"{name} over an axis of length 0 (shape {shape}) needs tilefold.{name}(..., initial=) or fill_value="
    return (
        f"{'dim' if call.statistic.takes_dim else 'axis'} {axis} of shape {shape} has length 0; {name} needs an element"
    )
