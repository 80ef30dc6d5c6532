"""Statistics in moving windows and in groups. They import their kernels on first use, as the others do."""

from collections.abc import Sequence

from numpy.typing import ArrayLike

from tilefold.api import reductions
from tilefold.api.overloads import gives_array
from tilefold.backends.uncompiled import call_uncompiled
from tilefold.core.arguments import Axis
from tilefold.interrupts import load


@gives_array  # type: ignore[arg-type]  # mypy cannot tell that `options` has no `x`
def moving(
    x: ArrayLike,
    statistic: str,
    window: int | Sequence[int],
    axis: int | Sequence[int] = -1,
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
    """
    call_uncompiled(load, "tilefold.backends.windows")
    from tilefold.backends import windows
    from tilefold.core.windows import moving_for

    given = statistic, window, axis, center, min_count, edges, options
    return call_uncompiled(windows.run, lambda shape: moving_for(*given, len(shape)), x, where)


@gives_array
def median_filter(
    x: ArrayLike,
    size: int | Sequence[int],
    *,
    axes: Axis = None,
    edges: str = "reflect",
    where: ArrayLike | None = None,
) -> object:
    """The lower median of the window centred on each element, in the input's type. NaN is skipped.

    Where a window has nothing valid, the input's own element stays.
    """
    call_uncompiled(load, "tilefold.backends.windows")
    from tilefold.backends import windows
    from tilefold.core.windows import filter_for

    return call_uncompiled(windows.run, lambda shape: filter_for(size, axes, edges, len(shape)), x, where)


@gives_array  # type: ignore[arg-type]
def grouped(
    x: ArrayLike,
    statistic: str,
    labels: ArrayLike,
    axis: int = -1,
    *,
    groups: int | None = None,
    where: ArrayLike | None = None,
    **options: object,
) -> object:
    """A statistic, by name, of the elements along `axis` that share an integer label. NaN is skipped.

    That axis becomes `groups` long, by default the largest label plus 1. A negative label is left out.
    """
    call_uncompiled(load, "tilefold.backends.windows")
    from tilefold.backends import windows
    from tilefold.core.windows import grouping_for

    given = statistic, labels, axis, groups, options
    return call_uncompiled(windows.run, lambda shape: grouping_for(*given, shape, reductions.max), x, where, labels)
