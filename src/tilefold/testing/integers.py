"""What a device with an integer accumulator gives. The order matters only where a value leaves its type's range."""

from collections.abc import Iterator

import numpy as np

from tilefold.dtypes import BOOL, F64, I64, Array, DType, integer_range, is_float
from tilefold.modes import ReduceMode
from tilefold.testing.orders import axis_sequences
from tilefold.testing.simulation import stored_as
from tilefold.testing.windows import Reduction, Slices, finished, terms_of

_TO_WHOLE = np.rint, np.trunc, np.floor


def _totals(terms: Array, mode: ReduceMode, dtype: DType) -> Array:
    combine = np.multiply if mode == ReduceMode.PROD else np.add
    return np.asarray(combine.reduce(terms, axis=0, dtype=dtype))


def _matches(totals: Array, reduction: Reduction, slices: Slices) -> Array:
    mode, output = reduction.mode, reduction.output
    if totals.dtype.kind in "iu" and output.kind in "iu" and mode not in (ReduceMode.MEAN, ReduceMode.L2NORM):
        (low, high), (least, most) = integer_range(output), integer_range(totals.dtype)  # float64 would blur 64 bits
        return np.asarray(np.clip(totals, max(low, least), min(high, most)).astype(output) == slices.actual)
    results = finished(totals, mode, slices.present)
    return _is_among([stored_as(results, output, to_whole) for to_whole in _TO_WHOLE], slices)


def _is_among(candidates: list[Array], slices: Slices) -> Array:
    actual = slices.actual.astype(F64)
    is_exact = is_float(slices.actual.dtype) | (abs(actual) < 2**53)
    return np.asarray((abs(np.array(candidates) - actual) <= slices.tolerated).any(axis=0) & is_exact)


def _axis_by_axis(terms: Array, reduction: Reduction, axes: tuple[int, ...], to_whole: np.ufunc) -> Array:
    mode, parts = reduction.mode, terms.reshape(*reduction.sizes, -1).transpose(*axes, len(axes))
    for step in range(len(axes)):
        parts = parts * parts if step and mode == ReduceMode.L2NORM else parts
        parts = stored_as(finished(_totals(parts, mode, F64), mode, len(parts)), reduction.output, to_whole)
    return parts


def explanations(reduction: Reduction, slices: Slices) -> Iterator[tuple[str, Array]]:
    """Each way of working, and the results that it explains."""
    mode, accumulator = reduction.mode, reduction.accumulator
    if is_float(slices.elements.dtype) or accumulator == BOOL:  # such an accumulator cannot hold the elements
        return
    terms = terms_of(slices.elements.astype(F64), mode)
    wrapped = _totals(terms_of(slices.elements.astype(I64), mode), mode, I64).astype(accumulator)
    yield "any order, wrapping on overflow", _matches(wrapped, reduction, slices)
    saturated = stored_as(_totals(terms, mode, F64), accumulator)
    yield "any order, with a saturated total", _matches(saturated, reduction, slices)
    if len(reduction.sizes) > 1:
        sequences = axis_sequences(len(reduction.sizes))
        results = [_axis_by_axis(terms, reduction, axes, how) for axes in sequences for how in _TO_WHOLE]
        yield "axis by axis, each rounded to the output", _is_among(results, slices)
