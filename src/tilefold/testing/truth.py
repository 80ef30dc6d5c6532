"""What a correct device may give: its rounding error, and its choice among tied indices."""

import math

import numpy as np

from tilefold.dtypes import F64, I64, Array, DType, float_info, is_float
from tilefold.modes import EXTREMES, ReduceMode
from tilefold.ops.arguments import reduced_axes


def drift(rows: Array) -> Array:
    """For each row of float64, how large a device's partial sums get on average, at most.

    A device's order does not depend on the values: it adds stretches of a row, or of each of 2**k interleaved lanes.
    No stretch's sum exceeds the range of the running sum, which is small where signs are mixed.
    """
    count, length = rows.shape
    largest = np.zeros(count)
    for lanes in (1 << k for k in range(11) if k == 0 or 8 << k <= length):
        padded = np.zeros((count, -(-length // lanes) + 1, lanes))
        padded.reshape(count, -1)[:, lanes : lanes + length] = rows
        largest = np.maximum(largest, np.ptp(padded.cumsum(axis=1), axis=1).mean(axis=1))
    return largest


def rounding_allowance(
    mode: ReduceMode,
    true: Array,
    magnitudes: Array,
    counts: Array,
    source: DType,
    accumulator: DType,
    chain: int | None,
    drifts: Array | float,
) -> Array:
    """A bound on the error of rounding each operation to nearest in `accumulator`.

    `magnitudes` has each slice's sum of absolute values. `chain` is the most additions that one element goes through.
    """
    if mode in EXTREMES or not is_float(accumulator):
        return np.zeros(true.shape)
    info, size = float_info(accumulator), abs(true.astype(F64))
    unit, tiniest = float(info.eps) / 2, float(info.smallest_subnormal)
    inexact = 0 if np.can_cast(source, accumulator) and source.itemsize - is_float(source) < accumulator.itemsize else 1
    additions = np.maximum(counts - 1, 0) if chain is None else np.clip(counts - 1, 0, chain)
    with np.errstate(all="ignore"):
        if mode == ReduceMode.PROD:
            bound = size * np.expm1(counts * (1 + inexact) * unit) + counts * tiniest
        elif mode in (ReduceMode.SUMSQUARE, ReduceMode.L2NORM):
            total = size if mode == ReduceMode.SUMSQUARE else size * size
            bound = total * (additions + 1 + 2 * inexact) * unit + counts * tiniest
            if mode == ReduceMode.L2NORM:
                bound = (
                    np.maximum(size - np.sqrt(np.maximum(total - bound, 0)), np.sqrt(total + bound) - size)
                    + size * unit
                )
        else:
            divisor = np.maximum(counts, 1) if mode == ReduceMode.MEAN else 1
            # A mean may scale each element first, by a rounded reciprocal.
            before = inexact + 2 * (mode == ReduceMode.MEAN)
            total, growth = magnitudes / divisor, additions * unit
            # No partial sum exceeds the larger of the positive and the negative elements' sums.
            reach = np.where(growth < 1, (total + size) / 2 / (1 - growth), math.inf)
            any_order = growth * np.minimum(total, reach)
            # The first term bounds the orders that `drift` describes. In any other, errors add at random.
            usual = (
                np.where(growth < 1, growth * drifts / divisor / (1 - growth), math.inf)
                + np.sqrt(additions) * unit * total
            )
            bound = np.fmin(any_order, usual) + before * (total * unit + counts * tiniest)
    return np.asarray(bound)


def with_ties_resolved(actual: Array, expected: Array, source: Array, axis: int, hidden: Array | None = None) -> Array:
    """The expected indices, but the actual one wherever it holds the same value."""
    source = np.atleast_1d(source)
    (axis,) = reduced_axes(axis, source.ndim)
    kept = (*source.shape[:axis], 1, *source.shape[axis + 1 :])
    if actual.dtype.kind not in "iu" or expected.dtype.kind not in "iu":
        raise TypeError(f"indices must be integers, not {actual.dtype} and {expected.dtype}")
    if [size for size in actual.shape if size != 1] != [size for size in kept if size != 1]:
        raise ValueError(f"indices of shape {actual.shape} do not fit axis {axis} of an input of shape {source.shape}")
    inside, expected_inside = ((x >= 0) & (x < source.shape[axis]) for x in (actual, expected))
    if not expected_inside.all():
        raise ValueError(f"an expected index is outside axis {axis}, which has length {source.shape[axis]}")
    held, median = (
        np.take_along_axis(source, x.astype(I64).reshape(kept), axis).reshape(actual.shape)
        for x in (np.where(inside, actual, 0), expected)
    )
    with np.errstate(invalid="ignore"):
        same = inside & ((held == median) | ((held != held) & (median != median)))
    if hidden is not None:
        places = np.where(inside, actual, 0).astype(I64).reshape(kept)
        same &= ~np.take_along_axis(np.atleast_1d(hidden), places, axis).reshape(actual.shape)
    return np.where(same, actual.astype(I64), expected.astype(I64))
