"""A correct device's choice among tied indices."""

import numpy as np

from tilefold.core.arguments import reduced_axes
from tilefold.dtypes import I64, Array

_NOWHERE = -1  # the index of the largest element, where NaN and masks leave none


def with_ties_resolved(actual: Array, expected: Array, source: Array, axis: int, hidden: Array | None = None) -> Array:
    """The expected indices, but the actual one wherever it holds the same value."""
    source = np.atleast_1d(source)
    (axis,) = reduced_axes(axis, source.ndim)
    kept = (*source.shape[:axis], 1, *source.shape[axis + 1 :])
    if actual.dtype.kind not in "iu" or expected.dtype.kind not in "iu":
        raise TypeError(f"indices must be integers, not {actual.dtype} and {expected.dtype}")
    if [size for size in actual.shape if size != 1] != [size for size in kept if size != 1]:
        raise ValueError(f"indices of shape {actual.shape} do not fit axis {axis} of an input of shape {source.shape}")
    if not source.size:  # nothing can tie, and indexing would build a range for every other axis, however long
        return expected.astype(I64)
    inside, expected_inside = ((x >= 0) & (x < source.shape[axis]) for x in (actual, expected))
    if not (expected_inside | (expected == _NOWHERE)).all():
        raise ValueError(f"an expected index is outside axis {axis}, which has length {source.shape[axis]}")
    held, median = (
        np.take_along_axis(source, x.astype(I64).reshape(kept), axis).reshape(actual.shape)
        for x in (np.where(inside, actual, 0), np.where(expected_inside, expected, 0))
    )
    with np.errstate(invalid="ignore"):
        same = inside & expected_inside & ((held == median) | ((held != held) & (median != median)))
    if hidden is not None:
        places = np.where(inside, actual, 0).astype(I64).reshape(kept)
        same &= ~np.take_along_axis(np.atleast_1d(hidden), places, axis).reshape(actual.shape)
    return np.where(same, actual.astype(I64), expected.astype(I64))
