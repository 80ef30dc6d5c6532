"""Statistics of the groups that labels form along one axis or several."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tilefold.api import reductions, scoped
from tilefold.api.overloads import AnyArray, gives_array
from tilefold.api.shared_docs import documented
from tilefold.backends.uncompiled import call_uncompiled
from tilefold.core.arguments import as_index, as_least_count, as_result_type, hashable_axis, reduced_axes
from tilefold.core.arrays import as_array
from tilefold.core.foreign import is_tensor, shape_of
from tilefold.core.labels import check_labels_along
from tilefold.core.scopes import Groups
from tilefold.core.statistic import Scale, Statistic
from tilefold.dtypes import I64, Array, integer_range, is_float, unsigned

_KEYWORDS = "labels", "axis", "groups", "weights", "min_count", "where", "skipna"


@gives_array  # type: ignore[arg-type]  # mypy cannot tell that `options` has no `x`
@documented
def grouped(
    x: ArrayLike,
    statistic: str,
    labels: ArrayLike,
    axis: int | Sequence[int] = scoped.LAST_AXIS,
    *,
    groups: int | None = None,
    weights: ArrayLike | None = None,
    min_count: int | None = None,
    where: ArrayLike | None = None,
    skipna: bool = True,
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
    axis : int or sequence of int, optional
        The axis that is grouped, or one for each axis of `labels`. The default is the
        last, but for a data frame (pandas, polars, Arrow) the first, so that its rows
        are grouped.
    groups : int, optional
        The number of groups. The default is the largest label plus 1.
    {repeats}
    min_count : int, optional
        A group with fewer valid elements gives NaN, or `fill_value`, or -1 for an
        index. Without `fill_value`, integers then give float64. "count" ignores this.
    {where, skipna_in_scope}
    **options : optional
        The statistic's own, as in `tilefold.moving`. It may also have `dtype` and
        `fill_value`, if the plain function takes them.

    Returns
    -------
    array
        The groups take the place of the first axis that `axis` names, and the axes of
        any `q` come first. It has the plain function's type. An index counts along
        the original axis. An empty group gives what an empty slice does: 0 for a sum,
        -1 for an index, and mostly NaN. An integer result has no NaN, so that is a
        ValueError unless there is a `fill_value`.

    Notes
    -----
    "mean", "var", "std" and "quantile" take `weights`.

    Examples
    --------
    Group 1 is empty, and the last element is in no group:

    >>> import tilefold
    >>> tilefold.grouped([1.0, 8.0, 3.0, 5.0], "median", [0, 2, 0, -1])
    array([ 2., nan,  8.])

    The weighted mean of each region of a map:

    >>> tilefold.grouped([[1.0, 2.0], [5.0, 7.0]], "mean", [[0, 1], [0, 1]], (0, 1), weights=[[3], [1]])
    array([2.  , 3.25])
    """
    keys = _Keys(labels, axis, groups, min_count)
    return call_uncompiled(_grouped, x, statistic, keys, weights, where, skipna, options)


class _Keys(NamedTuple):
    """The groups, as the caller described them."""

    labels: object
    axis: object
    groups: object
    min_count: object


def _grouped(
    x: object, name: str, keys: _Keys, weights: object, where: object, skipna: bool, options: Mapping[str, object]
) -> object:
    statistic = scoped.statistic_named(name, skipna)
    scoped.check_options(statistic, options, Groups, _KEYWORDS)
    shape = shape_of(x)
    axes = _named_axes(scoped.axis_for(x, keys.axis), len(shape))
    numbers = _as_labels(keys.labels, axes, shape)
    check_labels_along(x, axes, labels=keys.labels)

    largest = _largest_label(numbers)
    count = largest + 1 if keys.groups is None else as_index(keys.groups, "groups")
    if count <= largest:
        raise ValueError(f"groups is {count}; it must be 0 or more, and above the largest label, which is {largest}")
    scope = Groups(count, numbers, 0 if keys.min_count is None else as_least_count(keys.min_count))
    return in_groups(statistic, x, axes, scope, where, options, weights, bool(skipna))


def in_groups(
    statistic: Statistic,
    x: object,
    axes: tuple[int, ...],
    groups: Groups,
    where: object,
    options: Mapping[str, object],
    weights: object,
    skipna: bool,
) -> Any:
    """Compute with checked arguments. The groups take the place of the first of `axes`, which need not ascend."""
    if statistic.outputs[0].scale is Scale.INDEX and len(axes) != 1:
        raise ValueError(f"a grouped {statistic} gives an index along one axis, but the labels have {len(axes)} axes")
    if groups.min_count and options.get("fill_value") is None and options.get("dtype") is not None:
        dtype = as_result_type(options["dtype"])
        if dtype is not None and not is_float(dtype):
            raise ValueError(f"a group under min_count is NaN, which {dtype} lacks; use a float dtype=, or fill_value=")
    found = scoped.compute_in_scope(statistic, x, axes, groups, where, options, weights, skipna)
    # The backends put the groups in the place of the lowest axis.
    places_later = sum(axis not in axes for axis in range(min(axes), axes[0]))
    if not places_later:
        return found
    place = found.ndim - (len(shape_of(x)) - len(axes) + 1) + min(axes)
    return (found.movedim if is_tensor(found) else partial(np.moveaxis, found))(place, place + places_later)


def _named_axes(axis: object, ndim: int) -> tuple[int, ...]:
    """Check the axes, and keep their order."""
    named = hashable_axis(axis)
    if named is None or named == ():
        raise TypeError(f"axis must be an integer, or several, not {axis!r}")
    reduced_axes(named, ndim)
    return tuple(one % ndim for one in (named if isinstance(named, tuple) else (named,)))


def _as_labels(labels: object, axes: tuple[int, ...], input_shape: Sequence[int]) -> Array:
    """Read the labels as integers that are contiguous and in native byte order, in the C order of the input's axes."""
    given = as_array(labels, "labels")
    if given.dtype.kind not in "iu" and given.size:
        raise TypeError(f"labels has type {given.dtype}; it must be integers, such as the codes from numpy.unique")
    wanted = tuple(input_shape[axis] for axis in axes)
    if given.shape != wanted:
        positions = f"axis {axes[0]}'s {wanted[0]} positions" if len(axes) == 1 else f"the {wanted} along axes {axes}"
        raise ValueError(f"labels has shape {given.shape}; it must have one for each of {positions}")
    in_order = given.transpose(np.argsort(axes))
    return np.ascontiguousarray(in_order, given.dtype.newbyteorder("=") if given.size else I64).reshape(-1)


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
