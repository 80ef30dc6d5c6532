"""Recognise a device whose cores each store a partial result in the output's type, before these are combined."""

import math
from collections.abc import Iterator

import numpy as np

from tilefold.dtypes import BOOL, F64, Array, DType, float_info, integer_range, is_float
from tilefold.modes import ReduceMode
from tilefold.testing.simulation import stored_as
from tilefold.testing.windows import Reduction, Slices, finished, terms_of

_CORES = 2, 3, 4, 5, 6, 7, 8, 10, 12, 16, 20, 24, 32, 40, 48, 64, 72
_CLEAR_LEAN = 4.5
_LEAN_BY_CHANCE = 3.5


def _is_coarser(output: DType, accumulator: DType) -> bool:
    if is_float(output) and is_float(accumulator):
        return bool(float_info(output).nmant < float_info(accumulator).nmant)
    if is_float(output) or is_float(accumulator):
        return True
    return integer_range(output)[1] < integer_range(accumulator)[1]


def _splits(terms: Array, mode: ReduceMode) -> Iterator[tuple[Array, Array]]:
    """Yields each core's totals and its share of the elements. Cores take one run each, or take turns."""
    combine = np.multiply if mode == ReduceMode.PROD else np.add
    length = len(terms)
    for cores in (count for count in _CORES if count <= length):
        starts = np.arange(0, length, -(-length // cores))
        yield combine.reduceat(terms, starts), np.diff(starts, append=length)[:, None] / length
        rounds, spare = divmod(length, cores)
        totals = combine.reduce(terms[: length - spare].reshape(rounds, cores, -1))
        totals[:spare] = combine(totals[:spare], terms[length - spare :])
        yield totals, (rounds + (np.arange(cores) < spare))[:, None] / length


def _stored_forms(totals: Array, counts: Array, reduction: Reduction, to_whole: np.ufunc) -> Iterator[Array]:
    """Yields the totals that remain if each core stores its total, or its own mean or norm."""
    yield stored_as(totals, reduction.output, to_whole)
    if reduction.mode == ReduceMode.MEAN:
        yield stored_as(totals / counts, reduction.output, to_whole) * counts
    elif reduction.mode == ReduceMode.L2NORM:
        yield stored_as(np.sqrt(totals), reduction.output, to_whole) ** 2


def _scatter(totals: Array, true: Array, reduction: Reduction) -> Array:
    """Returns how far rounding totals of these sizes can move their combination, wherever the cuts really lie."""
    info = float_info(reduction.output)
    relative = float(info.eps) if reduction.mode == ReduceMode.L2NORM else float(info.eps) / 2
    sizes = np.broadcast_to(abs(true), totals.shape) if reduction.mode == ReduceMode.PROD else abs(totals)
    bounds = relative * np.maximum(sizes, float(info.tiny))
    deviation = np.linalg.norm(bounds, axis=0) / np.sqrt(6)  # of rounding errors, over a whole binade
    return np.asarray(np.minimum(bounds.sum(axis=0), reduction.deviations * deviation))


def _lean(errors: Array, true: Array) -> float:
    """Returns by how many standard deviations the errors' signs lean upward or outward, or the reverse."""
    signs = np.sign(np.nan_to_num(errors))
    upward = float(signs.sum())
    outward = float((signs * np.sign(np.nan_to_num(true))).sum())
    return max(abs(upward), abs(outward)) / math.sqrt(max(int(np.count_nonzero(signs)), 1))


def explains(reduction: Reduction, slices: Slices, is_pending: Array, noise: Array) -> Array:
    """Marks the pending results that stored partial results explain. `noise` is the accumulator's own."""
    mode, output = reduction.mode, reduction.output
    explained = np.zeros(len(is_pending), bool)
    if (
        not is_pending.any()
        or BOOL in (output, reduction.accumulator)
        or not _is_coarser(output, reduction.accumulator)
    ):
        return explained
    slices = slices.taken(np.flatnonzero(is_pending))
    actual = slices.actual.astype(F64)
    combine = np.multiply if mode == ReduceMode.PROD else np.add
    terms = terms_of(slices.elements.astype(F64), mode)
    true_total = combine.reduce(terms)
    matches, reach = np.zeros(len(actual), bool), np.zeros(len(actual))
    storing_leans = False
    for totals, shares in _splits(terms, mode):
        is_rounded = np.zeros(len(actual), bool)
        for to_whole in (np.rint,) if is_float(output) else (np.rint, np.trunc):
            for stored in _stored_forms(totals, shares * slices.present, reduction, to_whole):
                total = combine.reduce(stored)
                dump = stored_as(finished(total, mode, slices.present), output, to_whole)
                differs = (stored != totals).any(axis=0) & np.isfinite(true_total)
                matches |= differs & ((dump == actual) | (np.isnan(dump) & np.isnan(actual)))
                is_rounded |= differs
                storing_leans |= _lean(np.where(differs, total - true_total, 0), true_total) > _LEAN_BY_CHANCE
        if is_float(output):
            reach = np.fmax(reach, np.where(is_rounded, _scatter(totals, true_total, reduction), 0))
    if not storing_leans and _lean(actual - slices.true, slices.true) > _CLEAR_LEAN:
        reach[:] = 0  # truncation and wrong counts err one way, and rounding does not
    lowest = np.maximum(true_total - reach, 0) if mode == ReduceMode.L2NORM else true_total - reach
    slack = noise[is_pending] + slices.tolerated
    low = stored_as(finished(lowest, mode, slices.present) - slack, output)
    high = stored_as(finished(true_total + reach, mode, slices.present) + slack, output)
    explained[is_pending] = matches | ((reach > 0) & (low <= actual) & (actual <= high))
    return explained
