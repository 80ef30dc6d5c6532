"""Statistics in moving windows."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import NamedTuple

from numpy.typing import ArrayLike

from tilefold.api import scoped
from tilefold.api.overloads import AnyArray, gives_array
from tilefold.api.shared_docs import documented
from tilefold.backends.uncompiled import call_uncompiled
from tilefold.core import windows
from tilefold.core.arguments import Axis, as_least_count, hashable_axis, reduced_axes
from tilefold.core.foreign import shape_of
from tilefold.core.labels import check_labels_along
from tilefold.core.scopes import Window
from tilefold.core.statistic import Scale
from tilefold.core.times import is_duration
from tilefold.interrupts import load
from tilefold.stats.filters import MEDIAN_FILTER

_KEYWORDS = "window", "axis", "center", "along", "within", "min_count", "edges", "where", "skipna"


@gives_array  # type: ignore[arg-type]  # mypy cannot tell that `options` has no `x`
@documented
def moving(
    x: ArrayLike,
    statistic: str,
    window: float | Sequence[int] | str | timedelta,
    axis: int | Sequence[int] = scoped.LAST_AXIS,
    *,
    along: ArrayLike | None = None,
    within: ArrayLike | None = None,
    center: bool = False,
    min_count: int | None = None,
    edges: str = "shrink",
    where: ArrayLike | None = None,
    skipna: bool = True,
    **options: object,
) -> AnyArray:
    """Compute a statistic in a moving window, ignoring NaN.

    Each window has the plain function's accuracy, so a spike leaves no trace once it
    is out. An infinity is a value.

    Parameters
    ----------
    {x, statistic}
    window : int, sequence of int, or a span
        The window's length, or one for each axis in `axis`. It may be longer than
        its axis. With `along` it is a span: a number, or for times a duration or
        text such as "3D", "12h" or "1h30min".
    axis : int or sequence of int, optional
        The axes that the window moves along. The default is the last, but for a data
        frame (pandas, polars, Arrow) the first, so that it runs down the rows.
    along : array_like, optional
        A number or a time for each position, in ascending order. The window at time
        t then covers (t - window, t], and ends at its own position if times repeat.
    within : array_like, optional
        A label of any type for each position. A window then holds only elements with
        its own label, and `along` need ascend only among those. A position whose
        label is missing has no window. Among integers, -1 means that.
    center : bool, default False
        Whether the window starts `window // 2` before its element, as in pandas and
        SciPy. Otherwise it ends at its element.
    min_count : int, optional
        A window with fewer valid elements gives NaN, which is masked for a masked
        array. The default is the whole window, or 1 with `along`. "count" ignores this.
        With 0, an empty window has the result of an empty slice, such as 0 for "sum".
    edges : {"shrink", "reflect", "mirror", "nearest", "wrap"}, default "shrink"
        What lies outside the input. With "shrink" nothing does, and the others
        repeat the input as in `scipy.ndimage`.
    {where, skipna_in_scope}
    **options : optional
        The statistic's own. "quantile" needs `q` and takes `method`, and
        "trimmed_mean" needs `proportion`. "var" and "std" take `ddof`, "skew" and
        "kurtosis" take `bias`, and "mad" takes `scale`.

    Returns
    -------
    array
        It has the input's shape, after the axes of any `q`. Floats keep their type,
        and integers give float64. "count", "argmax" and "argmin" give int64.

    See Also
    --------
    median_filter : A centred median in the input's type.

    Notes
    -----
    "argmax" and "argmin" take one axis, and their index counts along that whole axis.
    Of equal values the first in the window wins, and a window with too few gives -1.

    See :ref:`docs/api:Moving windows` for the cost of a window, and the limits on its size.

    Examples
    --------
    >>> import numpy as np, tilefold
    >>> x = [1, 9, 2, np.nan, 4]
    >>> tilefold.moving(x, "median", 3, min_count=2)
    array([nan, 5. , 2. , 5.5, 3. ])
    >>> tilefold.moving(x, "max", 3, center=True, min_count=1)
    array([9., 9., 9., 4., 4.])
    >>> days = np.array(["2025-01-01", "2025-01-02", "2025-01-03", "2025-01-07", "2025-01-08"], "M8[D]")
    >>> tilefold.moving(x, "sum", "3D", along=days)
    array([ 1., 10., 12., nan,  4.])
    """
    shape = _Shape(window, axis, center, min_count, edges, along, within)
    return call_uncompiled(_moving, x, statistic, shape, where, skipna, options)


class _Shape(NamedTuple):
    """The window, as the caller described it."""

    window: object
    axis: object
    center: object
    min_count: object
    edges: object
    along: object
    within: object


def _moving(x: object, name: str, given: _Shape, where: object, skipna: bool, options: Mapping[str, object]) -> object:
    if given.center not in (True, False):
        raise TypeError(f"center is {given.center!r}; it must be True or False, for all axes")
    statistic = scoped.statistic_named(name, skipna)
    scoped.check_options(statistic, options, Window, _KEYWORDS)
    if given.along is None and is_duration(given.window):
        raise TypeError(f"window is {given.window!r}; a span of time needs the times too, as along=")
    is_plain = given.along is None and given.within is None
    axes, scope = _box(x, given) if is_plain else _spans(x, given)
    if statistic.outputs[0].scale is Scale.INDEX and len(axes) != 1:
        raise ValueError(f"a moving {statistic} gives an index along one axis, but the window has {len(axes)} axes")
    return scoped.compute_in_scope(statistic, x, axes, scope, where, options, skipna=bool(skipna))


def _box(x: object, given: _Shape) -> tuple[tuple[int, ...], Window]:
    shape = shape_of(x)
    sizes = windows.sizes_by_axis(given.window, scoped.axis_for(x, given.axis), len(shape), "window")
    least = windows.as_min_count(given.min_count, math.prod(sizes.values()))
    return tuple(sizes), windows.moving_window(shape, sizes, bool(given.center), given.edges, least)


def _spans(x: object, given: _Shape) -> tuple[tuple[int, ...], Window]:
    """Make a window that runs along times, or within labels."""
    spans = load("tilefold.core.spans")  # It imports the engine, which a first call should be the one to wait for.
    shape = shape_of(x)
    axes = reduced_axes(hashable_axis(scoped.axis_for(x, given.axis)), len(shape))
    if len(axes) != 1:
        raise ValueError(f"along and within take one axis, not {given.axis!r}")
    if windows.as_edges(given.edges, can_be_constant=False) != "shrink":
        raise ValueError(f"edges is {given.edges!r}; with along or within it must be 'shrink'")
    check_labels_along(x, axes, along=given.along, within=given.within)
    (axis,) = axes
    if given.along is None:
        (size,) = windows.sizes_by_axis(given.window, axis, len(shape), "window").values()
        least = windows.as_min_count(given.min_count, size)
        found = spans.by_count(shape[axis], size, bool(given.center), given.within)
    elif given.center:
        raise ValueError("center cannot be True with along, since such a window ends at its own position")
    else:
        least = 1 if given.min_count is None else as_least_count(given.min_count)
        found = spans.by_time(shape[axis], given.window, given.along, given.within)
    return axes, spans.window_over(found, axis, len(shape), least)


@gives_array
@documented
def median_filter(
    x: ArrayLike,
    size: int | Sequence[int] | None = None,
    *,
    footprint: ArrayLike | None = None,
    axes: Axis = None,
    origin: int | Sequence[int] = 0,
    edges: str = "reflect",
    edge_value: float | None = None,
    where: ArrayLike | None = None,
    fill_value: float | None = None,
) -> AnyArray:
    """Replace each element with the median of the window centred on it, ignoring NaN.

    Of an even count it takes the upper middle. So with no NaN, the result equals that
    of `scipy.ndimage.median_filter`.

    Parameters
    ----------
    {x}
    size : int or sequence of int, optional
        The window's length along every filtered axis, or one for each.
    footprint : array_like of bool, optional
        A window of any shape, in place of `size`. It has an axis for each filtered
        one, and is true at the elements that take part.
    axes : int or sequence of int, optional
        The axes to filter along. By default all are filtered.
    origin : int or sequence of int, default 0
        Moves the window towards lower indices, along every filtered axis or each, as
        in SciPy. The element must stay within the window's box.
    edges : {"reflect", "mirror", "nearest", "wrap", "constant", "shrink"}, default "reflect"
        What lies outside the input, as in `tilefold.moving`. With "constant" it is
        `edge_value`.
    edge_value : number, optional
        The constant, which is 0 by default. The input's type must be able to hold it.
    {where}
    fill_value : number, optional
        The result of a window with nothing valid. Without it that is NaN, or a
        ValueError for integers. For a masked array it is masked.

    Returns
    -------
    array
        It has the input's shape and type.

    Notes
    -----
    See :ref:`docs/api:Moving windows` for the cost of a window, and the limits on its size.

    Examples
    --------
    >>> import tilefold
    >>> tilefold.median_filter([1.0, 2.0, 900.0, 4.0, 5.0], 3)
    array([1., 2., 4., 5., 5.])
    >>> tilefold.median_filter([1, 2, 900, 4, 5], footprint=[1, 0, 1, 0, 1], edges="constant")
    array([1, 2, 5, 2, 5])
    """
    return call_uncompiled(_median_filter, x, size, footprint, axes, origin, edges, edge_value, where, fill_value)


def _median_filter(
    x: object,
    size: object,
    footprint: object,
    axes: object,
    origin: object,
    edges: object,
    edge_value: object,
    where: object,
    fill_value: object,
) -> object:
    filtered_axes, scope = windows.filter_window(
        shape_of(x), size=size, footprint=footprint, axes=axes, origin=origin, edges=edges, edge_value=edge_value
    )
    return scoped.compute_in_scope(MEDIAN_FILTER, x, filtered_axes, scope, where, {"fill_value": fill_value})
