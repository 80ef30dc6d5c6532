"""Statistics in moving windows."""

import math
from collections.abc import Mapping, Sequence

from numpy.typing import ArrayLike

from tilefold.api import scoped
from tilefold.api.overloads import gives_array
from tilefold.backends.uncompiled import call_uncompiled
from tilefold.core import windows
from tilefold.core.arguments import Axis
from tilefold.core.foreign import shape_of
from tilefold.core.scopes import Window
from tilefold.core.statistic import Scale
from tilefold.stats.filters import MEDIAN_FILTER

_KEYWORDS = "window", "axis", "center", "min_count", "edges", "where"


@gives_array  # type: ignore[arg-type]  # mypy cannot tell that `options` has no `x`
def moving(
    x: ArrayLike,
    statistic: str,
    window: int | Sequence[int],
    axis: int | Sequence[int] = scoped.LAST_AXIS,
    *,
    center: bool = False,
    min_count: int | None = None,
    edges: str = "shrink",
    where: ArrayLike | None = None,
    **options: object,
) -> object:
    """A statistic, by name, of the window that ends at each element or is centred on it. NaN is skipped.

    With fewer than `min_count` valid elements, by default the whole window, the result is NaN.
    `edges` is "shrink", "reflect", "mirror", "nearest" or "wrap". `options` are the statistic's own.
    By default `axis` is the last, or for a data frame the first.
    """
    return call_uncompiled(_moving, x, statistic, window, axis, center, min_count, edges, where, options)


def _moving(
    x: object,
    name: str,
    window: object,
    axis: object,
    center: object,
    min_count: object,
    edges: object,
    where: object,
    options: Mapping[str, object],
) -> object:
    if center not in (True, False):
        raise TypeError(f"center is {center!r}; it must be True or False, for all axes")
    statistic = scoped.statistic_named(name)
    scoped.check_options(statistic, options, Window, _KEYWORDS)
    shape = shape_of(x)
    sizes = windows.sizes_by_axis(window, scoped.axis_for(x, axis), len(shape), "window")
    if statistic.outputs[0].scale is Scale.INDEX and len(sizes) != 1:
        raise ValueError(f"a moving {statistic} gives an index along one axis, but the window has {len(sizes)} axes")
    least = windows.as_min_count(min_count, math.prod(sizes.values()))
    scope = _window_for(shape, sizes, bool(center), edges, least)
    return scoped.compute_in_scope(statistic, x, tuple(sizes), scope, where, options)


@gives_array
def median_filter(
    x: ArrayLike,
    size: int | Sequence[int],
    *,
    axes: Axis = None,
    edges: str = "reflect",
    where: ArrayLike | None = None,
    fill_value: float | None = None,
) -> object:
    """The median of the window centred on each element, in the input's type. NaN is skipped.

    Of an even count it takes the upper middle, as SciPy does. A window with nothing valid gives `fill_value`, or NaN.
    """
    return call_uncompiled(_median_filter, x, size, axes, edges, where, fill_value)


def _median_filter(x: object, size: object, axes: object, edges: object, where: object, fill_value: object) -> object:
    shape = shape_of(x)
    sizes = windows.sizes_by_axis(size, axes, len(shape), "size")
    scope = _window_for(shape, sizes, is_centred=True, edges=edges, min_count=None)
    return scoped.compute_in_scope(MEDIAN_FILTER, x, tuple(sizes), scope, where, {"fill_value": fill_value})


def _window_for(
    shape: tuple[int, ...], sizes: Mapping[int, int], is_centred: bool, edges: object, min_count: int | None
) -> Window:
    every_size = tuple(sizes.get(axis, 1) for axis in range(len(shape)))
    window = Window(every_size, is_centred, windows.as_edges(edges), min_count)
    windows.check_repetition(window.sizes, window.edges, shape)
    return window
