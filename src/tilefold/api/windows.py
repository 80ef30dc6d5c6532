"""Statistics in moving windows."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

from numpy.typing import ArrayLike

from tilefold.api import scoped
from tilefold.api.overloads import AnyArray, gives_array
from tilefold.api.shared_docs import documented
from tilefold.backends.uncompiled import call_uncompiled
from tilefold.core import windows
from tilefold.core.arguments import Axis
from tilefold.core.foreign import shape_of
from tilefold.core.scopes import Window
from tilefold.core.statistic import Scale
from tilefold.stats.filters import MEDIAN_FILTER

_KEYWORDS = "window", "axis", "center", "min_count", "edges", "where"


@gives_array  # type: ignore[arg-type]  # mypy cannot tell that `options` has no `x`
@documented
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
) -> AnyArray:
    """Compute a statistic in a moving window, ignoring NaN.

    Each window has the plain function's accuracy, so a spike leaves no trace once it
    is out. An infinity is a value.

    Parameters
    ----------
    {x, statistic}
    window : int or sequence of int
        The window's length, or one for each axis in `axis`. It may be longer than
        its axis.
    axis : int or sequence of int, optional
        The axes that the window moves along. The default is the last, but for a data
        frame (pandas, polars, Arrow) the first, so that it runs down the rows.
    center : bool, default False
        Whether the window starts `window // 2` before its element, as in pandas and
        SciPy. Otherwise it ends at its element.
    min_count : int, optional
        A window with fewer valid elements gives NaN, which is masked for a masked
        array. The default is the whole window. "count" ignores this. With 0, an
        empty window has the result of an empty slice, such as 0 for "sum".
    edges : {"shrink", "reflect", "mirror", "nearest", "wrap"}, default "shrink"
        What lies outside the input. With "shrink" nothing does, and the others
        repeat the input as in `scipy.ndimage`.
    {where}
    **options : optional
        The statistic's own. "quantile" needs one `q` and takes `method`, and
        "trimmed_mean" needs `proportion`. "var" and "std" take `ddof`, and "mad"
        takes `scale`.

    Returns
    -------
    array
        It has the input's shape. Floats keep their type, and integers give float64.
        "count", "argmax" and "argmin" give int64.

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
    scope = windows.moving_window(shape, sizes, bool(center), edges, least)
    return scoped.compute_in_scope(statistic, x, tuple(sizes), scope, where, options)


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
