"""Statistics of the groups that labels form along an axis."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from tilefold.api import reductions, scoped
from tilefold.api.overloads import AnyArray, gives_array
from tilefold.api.shared_docs import documented
from tilefold.backends.uncompiled import call_uncompiled
from tilefold.core.arguments import as_index, reduced_axes
from tilefold.core.arrays import as_array
from tilefold.core.foreign import shape_of
from tilefold.core.labels import check_labels_along
from tilefold.core.scopes import Groups
from tilefold.dtypes import I64, Array, integer_range, unsigned

_KEYWORDS = "labels", "axis", "groups", "where"


@gives_array  # type: ignore[arg-type]  # mypy cannot tell that `options` has no `x`
@documented
def grouped(
    x: ArrayLike,
    statistic: str,
    labels: ArrayLike,
    axis: int = scoped.LAST_AXIS,
    *,
    groups: int | None = None,
    where: ArrayLike | None = None,
    **options: object,
) -> AnyArray:
    """Compute a statistic of each group of elements along an axis, ignoring NaN.

    Parameters
    ----------
    {x, statistic}
    labels : array_like of int
        The group of each position along `axis`, numbered from 0. -1 means no group,
        and a smaller label is a ValueError. Labels with an index, as in pandas, must
        have the input's.
    axis : int, optional
        The axis that is grouped. The default is the last, but for a data frame
        (pandas, polars, Arrow) the first, so that its rows are grouped.
    groups : int, optional
        The number of groups. The default is the largest label plus 1.
    {where}
    **options : optional
        The statistic's own, as in `tilefold.moving`. It may also have `dtype` and
        `fill_value`, if the plain function takes them.

    Returns
    -------
    array
        `axis` has one element for each group, in the plain function's type. An index
        counts along the original axis. For an empty group,
        see :ref:`docs/api:When nothing is left`.

    Examples
    --------
    Group 1 is empty, and the last element is in no group:

    >>> import tilefold
    >>> tilefold.grouped([1.0, 8.0, 3.0, 5.0], "median", [0, 2, 0, -1])
    array([ 2., nan,  8.])
    """
    return call_uncompiled(_grouped, x, statistic, labels, axis, groups, where, options)


def _grouped(
    x: object, name: str, labels: object, axis: object, groups: object, where: object, options: Mapping[str, object]
) -> object:
    statistic = scoped.statistic_named(name)
    scoped.check_options(statistic, options, Groups, _KEYWORDS)
    shape = shape_of(x)
    (along,) = reduced_axes(as_index(scoped.axis_for(x, axis)), len(shape))
    numbers = _as_labels(labels, along, shape[along])
    check_labels_along(x, labels, along)

    largest = _largest_label(numbers)
    count = largest + 1 if groups is None else as_index(groups, "groups")
    if count <= largest:
        raise ValueError(f"groups is {count}; it must be 0 or more, and above the largest label, which is {largest}")
    return scoped.compute_in_scope(statistic, x, along, Groups(count, numbers), where, options)


def _as_labels(labels: object, axis: int, length: int) -> Array:
    """Read the labels as integers that are contiguous and in native byte order."""
    given = as_array(labels, "labels")
    if given.dtype.kind not in "iu" and given.size:
        raise TypeError(f"labels has type {given.dtype}; it must be integers, such as the codes from numpy.unique")
    if given.shape != (length,):
        raise ValueError(
            f"labels has shape {given.shape}; it must have one for each of axis {axis}'s {length} positions"
        )
    return np.ascontiguousarray(given, given.dtype.newbyteorder("=") if given.size else I64)


def _largest_label(labels: Array) -> int:
    """Give -1 if there is none, and refuse a label under -1."""
    if not labels.size:
        return -1
    # Seen as unsigned, a negative label is larger than any other. So one pass is enough where there is none.
    largest = int(reductions.max(labels.view(unsigned(labels.itemsize))))
    if largest <= integer_range(labels.dtype)[1]:
        return largest
    if (smallest := int(reductions.min(labels))) < -1:
        raise ValueError(
            f"labels has {smallest}; groups are numbered from 0, and -1 alone means no group."
            " To group by any values, pass numpy.unique(labels, return_inverse=True)[1]"
        )
    return int(reductions.max(labels))
