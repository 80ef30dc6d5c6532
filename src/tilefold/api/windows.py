"""Statistics in moving windows and in groups. They import their kernels on first use, as the others do."""

from collections.abc import Sequence

from numpy.typing import ArrayLike

from tilefold.api.dispatch import compute
from tilefold.api.overloads import gives_array
from tilefold.backends.uncompiled import call_uncompiled
from tilefold.core.arguments import Axis
from tilefold.core.statistic import Statistic
from tilefold.core.tables import is_data_frame
from tilefold.dtypes import Array
from tilefold.interrupts import load


class _DefaultAxis(int):
    """The type of an axis that the caller left out, so that it can be told from a -1 that was meant."""


_LAST_AXIS = _DefaultAxis(-1)


def _axis_for(x: object, axis: object) -> object:
    """The observations of a data frame are its rows, so windows and groups run down those by default."""
    if axis is not _LAST_AXIS:
        return axis
    return 0 if is_data_frame(x) else -1


def _of_all(statistic: Statistic, x: Array) -> object:
    return compute(statistic, x, None, False, None, None, None)


@gives_array  # type: ignore[arg-type]  # mypy cannot tell that `options` has no `x`
def moving(
    x: ArrayLike,
    statistic: str,
    window: int | Sequence[int],
    axis: int | Sequence[int] = _LAST_AXIS,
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
    call_uncompiled(load, "tilefold.backends.windows")
    from tilefold.backends import windows
    from tilefold.core.windows import moving_for

    given = statistic, window, _axis_for(x, axis), center, min_count, edges, options
    return call_uncompiled(windows.run, lambda shape: moving_for(*given, shape), x, where)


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
    call_uncompiled(load, "tilefold.backends.windows")
    from tilefold.backends import windows
    from tilefold.core.windows import filter_for

    return call_uncompiled(windows.run, lambda shape: filter_for(size, axes, edges, fill_value, shape), x, where)


@gives_array  # type: ignore[arg-type]
def grouped(
    x: ArrayLike,
    statistic: str,
    labels: ArrayLike,
    axis: int = _LAST_AXIS,
    *,
    groups: int | None = None,
    where: ArrayLike | None = None,
    **options: object,
) -> object:
    """A statistic, by name, of the elements along `axis` that share an integer label. NaN is skipped.

    That axis becomes `groups` long, by default the largest label plus 1. The label -1 means no group.
    By default `axis` is the last, or for a data frame the first.
    """
    call_uncompiled(load, "tilefold.backends.windows")
    from tilefold.backends import windows
    from tilefold.core.windows import grouping_for

    given = statistic, labels, _axis_for(x, axis), groups, options
    return call_uncompiled(windows.run, lambda shape: grouping_for(*given, shape, _of_all), x, where, labels)
