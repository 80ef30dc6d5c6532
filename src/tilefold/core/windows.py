"""The arguments of `moving`, `median_filter` and `grouped`, checked once."""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from tilefold.core.arguments import as_index, as_number, hashable_axis, reduced_axes
from tilefold.core.arrays import as_array
from tilefold.core.call import Request, request_for
from tilefold.core.statistic import Statistic
from tilefold.core.vocabulary import unknown_option
from tilefold.cpu.window.staging import EDGES
from tilefold.dtypes import Array, DType, integer_range, unsigned
from tilefold.stats import STATISTICS
from tilefold.stats.common import like_a_mean
from tilefold.stats.reductions import MAX, MIN

IN_WINDOWS = "count", "sum", "mean", "var", "std", "min", "max", "median", "quantile", "mad"
IN_GROUPS = *IN_WINDOWS, "trimmed_mean", "argmax", "argmin"


_MOVING_KEYWORDS = "window", "axis", "center", "min_count", "edges", "where"
_GROUPED_KEYWORDS = "labels", "axis", "groups", "where"
_ABOUT_NAN = "skipna", "nan_policy", "ignore_nan"

# Unless its edges shrink, a window really holds the elements that it repeats. These bound what that can cost.
_SIDE_ALWAYS_ALLOWED, _SIDE_OVER_AXIS = 1 << 10, 8
_ELEMENTS_ALWAYS_ALLOWED, _ELEMENTS_OVER_INPUT = 1 << 18, 64


def skipping_nan(name: object, allowed: tuple[str, ...], options: Mapping[str, object]) -> Request:
    """A request along axis 0, for a statistic by its name."""
    if not isinstance(name, str) or name.lower() not in allowed:
        hint = ", each of which skips NaN" if str(name).lower().startswith("nan") else ""
        raise ValueError(f"statistic is {name!r}; it must be one of {', '.join(allowed)}{hint}")
    statistic = STATISTICS.get(f"nan{name.lower()}") or STATISTICS[name.lower()]
    own = {option.name: option for option in statistic.all_options if option.name not in ("skipna", "initial")}
    names = [*own, *["dtype"] * statistic.takes_dtype]
    names = [key for key in names if allowed is IN_GROUPS or key not in ("dtype", "fill_value")]
    scope, keywords = ("grouped", _GROUPED_KEYWORDS) if allowed is IN_GROUPS else ("moving", _MOVING_KEYWORDS)
    for key in options:
        if key in _ABOUT_NAN:
            raise TypeError(f"a {scope} {name} has no option {key}; it always skips NaN")
        if key not in names:
            raise unknown_option(f"a {scope} {name}", key, [*keywords, *names])
    if missing := [key for key, option in own.items() if option.is_required and key not in options]:
        raise TypeError(f"{name} needs the option {missing[0]}")
    request = request_for(statistic, 0, **options, **({"skipna": True} if statistic.takes("skipna") else {}))
    if request.leading and request.leading.shape:
        raise ValueError(f"q has shape {request.leading.shape}; here it must be one number")
    return request


class Moving(NamedTuple):
    request: Request | None  # None for the median filter
    sizes: tuple[int, ...]  # for every axis
    is_centred: bool
    min_count: int
    edges: str
    fill_value: float | None = None  # of the median filter

    def result_type(self, source: DType) -> DType:
        if self.request is None:
            return source
        return np.dtype(np.int64) if self.request.statistic.name == "count" else like_a_mean(source, {})


def _sizes(window: object, axis: object, ndim: int, name: str) -> tuple[int, ...]:
    named = hashable_axis(axis)
    reduced_axes(named, ndim)
    axes = range(ndim) if named is None else named if isinstance(named, tuple) else (named,)
    is_several = isinstance(window, tuple | list) or (isinstance(window, np.ndarray) and window.ndim == 1)
    given = [as_index(size, name) for size in (window if is_several else [window])]  # type: ignore[attr-defined]
    if min(given, default=1) < 1:
        raise ValueError(f"{name} is {window!r}; it must be 1 or more")
    if is_several and len(given) != len(axes):
        raise ValueError(f"{name} {window!r} has {len(given)} sizes, but there are {len(axes)} axes to move along")
    sizes = {one % ndim: given[number * is_several] for number, one in enumerate(axes)}
    return tuple(sizes.get(one, 1) for one in range(ndim))


def _as_edges(edges: object) -> str:
    if not isinstance(edges, str) or edges.lower() not in EDGES:
        raise ValueError(f"edges is {edges!r}; it must be one of {', '.join(EDGES)}")
    return edges.lower()


def _check_repetition(moving: Moving, shape: tuple[int, ...]) -> Moving:
    """Refuse a window whose edges would repeat the input so often that it costs far more than the input does."""
    input_size = math.prod(shape)
    if moving.edges == "shrink" or input_size == 0:
        return moving
    remedy = f"with edges={moving.edges!r}; use a smaller one, or edges='shrink'"
    for size, length in zip(moving.sizes, shape, strict=True):
        series = input_size // length
        longest = max(_SIDE_ALWAYS_ALLOWED, _SIDE_OVER_AXIS * length, _ELEMENTS_ALWAYS_ALLOWED // series)
        if size > longest:
            raise ValueError(f"a window of {size} along an axis of {length} is over the limit of {longest} {remedy}")
    most = max(_ELEMENTS_ALWAYS_ALLOWED, _ELEMENTS_OVER_INPUT * input_size)
    if math.prod(moving.sizes) > most:
        raise ValueError(f"a window of {moving.sizes} in shape {shape} is over the limit of {most} elements {remedy}")
    return moving


def moving_for(
    name: object,
    window: object,
    axis: object,
    center: object,
    min_count: object,
    edges: object,
    options: Mapping[str, object],
    shape: tuple[int, ...],
) -> Moving:
    if center not in (True, False):
        raise TypeError(f"center is {center!r}; it must be True or False, for all axes")
    request, sizes = skipping_nan(name, IN_WINDOWS, options), _sizes(window, axis, len(shape), "window")
    least = math.prod(sizes) if min_count is None else as_index(min_count, "min_count")
    if not 0 <= least <= math.prod(sizes):
        raise ValueError(f"min_count is {least}; it must be from 0 to the window's {math.prod(sizes)} elements")
    return _check_repetition(Moving(request, sizes, bool(center), least, _as_edges(edges)), shape)


def filter_for(size: object, axes: object, edges: object, fill_value: object, shape: tuple[int, ...]) -> Moving:
    sizes = _sizes(size, axes, len(shape), "size")
    fill = None if fill_value is None else as_number(fill_value, "fill_value")
    return _check_repetition(Moving(None, sizes, True, 0, _as_edges(edges), fill), shape)


class Grouping(NamedTuple):
    request: Request
    labels: Array  # contiguous and native
    axis: int
    groups: int


def _largest_label(labels: Array, compute: Callable[[Statistic, Array], Any]) -> int:
    """Give -1 if there is none, and refuse a label under -1."""
    if not labels.size:
        return -1
    # Seen as unsigned, a negative label is larger than any other. So one pass is enough where there is none.
    largest = int(compute(MAX, labels.view(unsigned(labels.itemsize))))
    if largest <= integer_range(labels.dtype)[1]:
        return largest
    if (smallest := int(compute(MIN, labels))) < -1:
        raise ValueError(
            f"labels has {smallest}; groups are numbered from 0, and -1 alone means no group."
            " To group by any values, pass numpy.unique(labels, return_inverse=True)[1]"
        )
    return int(compute(MAX, labels))


def grouping_for(
    name: object,
    labels: object,
    axis: object,
    groups: object,
    options: Mapping[str, object],
    shape: tuple[int, ...],
    compute: Callable[[Statistic, Array], Any],
) -> Grouping:
    request, (along,) = skipping_nan(name, IN_GROUPS, options), reduced_axes(as_index(axis), len(shape))
    given = as_array(labels, "labels")
    if given.dtype.kind not in "iu" and given.size:
        raise TypeError(f"labels has type {given.dtype}; it must be integers, such as the codes from numpy.unique")
    if given.shape != (shape[along],):
        raise ValueError(
            f"labels has shape {given.shape}; it must have one for each of axis {axis}'s {shape[along]} positions"
        )
    given = np.ascontiguousarray(given, given.dtype.newbyteorder("=") if given.size else int)
    largest = _largest_label(given, compute)
    count = max(0, largest + 1) if groups is None else as_index(groups, "groups")
    if count < 0 or largest >= count:
        raise ValueError(f"groups is {count}; it must be 0 or more, and above the largest label, which is {largest}")
    return Grouping(request, given, along, count)
