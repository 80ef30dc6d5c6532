"""Check a caller's arguments in two stages: alone, which gives a `Request`, and against the input, a `Call`."""

import math
from collections.abc import Hashable, Sequence
from typing import NamedTuple, cast

from tilefold.core.arguments import as_index, as_result_type, hashable_axis, reduced_axes
from tilefold.core.scopes import SLICES, Groups, Scope, Slices, Window
from tilefold.core.statistic import Numbers, Options, Statistic
from tilefold.dtypes import F64, DType, integer_range, is_float, supported


class Request(NamedTuple):
    """What a caller wants, apart from the arrays. It is hashable, so that it can find the plan of an earlier call."""

    statistic: Statistic
    axis: int | tuple[int, ...] | None
    keepdims: bool
    dtype: DType | None = None
    values: tuple[Hashable, ...] = ()  # one for each of `statistic.options`
    leading: Numbers | None = None  # the value of `statistic.leading`, such as the quantiles
    scope: Scope = SLICES

    @property
    def options(self) -> Options:
        """All the options by name, with those that the statistic fixes."""
        given = {option.name: value for option, value in zip(self.statistic.options, self.values, strict=True)}
        return {"skipna": False, **self.statistic.fixed, **given}

    def result_types(self, source: DType) -> tuple[DType, ...]:
        """Give the type of each result, for an input of the type `source`."""
        options = self.options
        declared = [output.dtype(source, options) for output in self.statistic.outputs]
        # A type rule gives None for a result that is one of the input's elements.
        first, *others = (source if dtype is None else dtype for dtype in declared)
        if self.dtype is not None:
            first = self.dtype
        elif self._needs_nan and not is_float(first):
            first = F64
        return first, *others

    @property
    def _needs_nan(self) -> bool:
        """Whether a result may have to be NaN, because its window or group has too few elements.

        Every window has a `min_count` but a filter's. Indices and counts, which are discrete, are never NaN.
        """
        if isinstance(self.scope, Groups):
            has_min_count = self.scope.min_count > 0 and self.options.get("fill_value") is None
        else:
            has_min_count = isinstance(self.scope, Window) and self.scope.min_count is not None
        return has_min_count and not self.statistic.is_discrete

    def axes(self, ndim: int) -> tuple[int, ...]:
        """Give the axes in ascending order, none of them negative."""
        if self.statistic.takes_dim and ndim == 0 and self.axis in (0, -1):
            return ()  # PyTorch lets a scalar have these dimensions.
        return reduced_axes(self.axis, ndim)


def request_for(
    statistic: Statistic,
    axis: object,
    keepdims: object = False,
    dtype: object = None,
    scope: object = SLICES,
    **given: object,
) -> Request:
    """Check the arguments that need no input. `given` has the statistic's options, and the rest take their defaults."""
    leading = None
    if statistic.leading is not None:
        leading = cast(Numbers, statistic.leading.parse(given.pop(statistic.leading.name)))
    values = [option.parse(given.pop(option.name, option.default)) for option in statistic.options]
    if given:
        raise TypeError(f"{statistic} has no option {', '.join(given)}")
    return Request(
        statistic=statistic,
        axis=as_index(axis, "dim") if statistic.takes_dim else hashable_axis(axis),
        keepdims=bool(keepdims),
        dtype=None if dtype is None else as_result_type(dtype),
        values=tuple(values),
        leading=leading,
        scope=cast(Scope, scope),
    )


class Call(NamedTuple):
    """All that follows from a request and the input's shape and type. It knows no strides and no data."""

    statistic: Statistic
    options: Options
    scope: Scope
    input_shape: tuple[int, ...]
    source: DType  # the input's type, in native byte order
    axes: tuple[int, ...]
    keepdims: bool
    leading_shape: tuple[int, ...]  # of the axes that come first in each result, such as that of the quantiles
    shape: tuple[int, ...]  # of each result, after the leading axes
    dtypes: tuple[DType, ...]  # of each result
    saturates: bool  # whether an integer result that does not fit is clamped, as `dtype=` asks, and is no error

    @property
    def length(self) -> int:
        """The number of elements in each slice along the axes."""
        return math.prod(self.input_shape[axis] for axis in self.axes)

    @property
    def is_empty(self) -> bool:
        return 0 in self.input_shape or 0 in self.leading_shape

    @property
    def skips_nan(self) -> bool:
        return bool(self.options["skipna"]) and is_float(self.source)

    def without_skipping(self) -> "Call":
        """Make the call for a kernel that never sees a NaN, because an earlier stage has left them out."""
        return self._replace(options={**self.options, "skipna": False})

    @property
    def initial(self) -> float | None:
        """One more element for every slice, if the caller gave one."""
        return self.options.get("initial")

    @property
    def fill_value(self) -> float | None:
        """The result of an empty slice. With `initial`, no slice is empty."""
        return self.options.get("fill_value") if self.initial is None else None

    @property
    def picks_element(self) -> bool:
        """Whether the first result is one of the input's elements, and not computed from several."""
        return self.statistic.outputs[0].dtype(self.source, self.options) is None

    @property
    def refuses_overflow(self) -> bool:
        """Whether the result is an integer that grows with the slice, and is an error once it does not fit."""
        grows = self.statistic.outputs[0].integer_range is not None
        return grows and not self.saturates and not is_float(self.dtypes[0])

    @property
    def can_overflow(self) -> bool:
        """Whether the call refuses overflow, and the input's type and length make one possible."""
        result_range = self.statistic.outputs[0].integer_range
        if result_range is None or not self.refuses_overflow:
            return False
        least, most = result_range(*integer_range(self.source), self.length)
        lowest, highest = integer_range(self.dtypes[0])
        return least < lowest or most > highest

    @property
    def surely_fits(self) -> bool:
        """Whether the result is an integer that needs neither a check for overflow nor clamping."""
        return not (is_float(self.dtypes[0]) or self.saturates or self.can_overflow)

    @property
    def lacks_value_of_nothing(self) -> bool:
        """Whether an empty slice is an error, because its result would be NaN and the result's type has none."""
        has_stand_in = self.initial is not None or self.fill_value is not None
        would_be_nan = math.isnan(self.statistic.outputs[0].of_nothing)
        return would_be_nan and not has_stand_in and not is_float(self.dtypes[0])

    @property
    def must_find_empty_slices(self) -> bool:
        """Whether empty slices have to be found even in an input with no mask, to be filled or refused."""
        can_be_empty = self.skips_nan or self.length == 0
        return self.fill_value is not None or (can_be_empty and self.lacks_value_of_nothing)


def resolve(request: Request, input_shape: Sequence[int], dtype: DType) -> Call:
    """Check a request against the input's shape and type."""
    statistic = request.statistic
    source = supported(dtype)
    axes = request.axes(len(input_shape))
    call = Call(
        statistic=statistic,
        options=request.options,
        scope=request.scope,
        input_shape=tuple(input_shape),
        source=source,
        axes=axes,
        keepdims=request.keepdims,
        leading_shape=request.leading.shape if request.leading else (),
        shape=_result_shape(request, input_shape, axes),
        dtypes=request.result_types(source),
        saturates=request.dtype is not None,
    )
    _check_options(request, call)
    if statistic.needs_elements and isinstance(call.scope, Slices):
        _check_has_elements(call, request.axis)
    return call


def reduced_shape(shape: Sequence[int], axes: Sequence[int], keepdims: bool) -> tuple[int, ...]:
    if keepdims:
        return tuple(1 if axis in axes else size for axis, size in enumerate(shape))
    return tuple(size for axis, size in enumerate(shape) if axis not in axes)


def _result_shape(request: Request, input_shape: Sequence[int], axes: Sequence[int]) -> tuple[int, ...]:
    scope = request.scope
    if isinstance(scope, Slices):
        return reduced_shape(input_shape, axes, request.keepdims)
    if isinstance(scope, Window):
        return tuple(input_shape)
    if isinstance(scope, Groups):
        kept = reduced_shape(input_shape, axes, keepdims=False)
        return *kept[: axes[0]], scope.number, *kept[axes[0] :]
    raise TypeError(f"{scope!r} is not a scope")


def _check_options(request: Request, call: Call) -> None:
    statistic = request.statistic
    values = request.values if statistic.leading is None else (request.leading, *request.values)
    for option, value in zip(statistic.all_options, values, strict=True):
        if option.check is not None and value is not None:
            option.check(value, call)


def _check_has_elements(call: Call, given_axis: object) -> None:
    """Refuse slices of length 0, unless the caller has said what they should give."""
    if call.length != 0 or call.initial is not None or call.fill_value is not None:
        return
    name = call.statistic.name
    if call.statistic.takes("initial"):
        raise ValueError(
            f"{name} over an axis of length 0 (shape {call.input_shape}) needs"
            f" tilefold.{name}(..., initial=) or fill_value="
        )
    word = "dim" if call.statistic.takes_dim else "axis"
    raise ValueError(f"{word} {given_axis} of shape {call.input_shape} has length 0; {name} needs an element")
