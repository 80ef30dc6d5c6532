"""Judge each result of a reduction: equal, different, or inconclusive."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tilefold.core.blocks import Block, blocks
from tilefold.dtypes import F64, Array, DType, float_info, is_float, supported
from tilefold.modes import EXTREMES, ReduceMode
from tilefold.testing.comparison import Judgement, Tolerance, excess_of
from tilefold.testing.errors import measure
from tilefold.testing.search import Search
from tilefold.testing.windows import LARGE_LOSS, Reduction, Slices

_BATCH_ELEMENTS = 1 << 19


class Problem(NamedTuple):
    """What the device was asked. `read` gives a block of the input."""

    read: Callable[[Block], Array]
    shape: tuple[int, ...]
    axes: tuple[int, ...]
    mode: ReduceMode
    skipna: bool
    accumulator: DType
    chain: int | None


def _elements(problem: Problem, block: Block) -> tuple[Array, Array]:
    """One slice in each column, with neutral values for what is left out; and how many elements of each count."""
    given, length = problem.read(block), math.prod(problem.shape[axis] for axis in problem.axes)
    values = np.asarray(given, supported(given.dtype))
    hidden = values != values if problem.skipna else np.zeros(values.shape, bool)
    if hidden.any():
        values = np.where(hidden, np.array(problem.mode == ReduceMode.PROD).astype(values.dtype), values)
    columns = np.moveaxis(values, problem.axes, range(len(problem.axes))).reshape(length, -1)
    return np.ascontiguousarray(columns), length - hidden.sum(axis=problem.axes).reshape(-1)


def _tolerated(tolerance: Tolerance, true: Array, output: DType) -> Array:
    size, ulp = np.where(np.isfinite(true), abs(true), 0), np.ones(len(true))
    if is_float(output):
        info = float_info(output)
        ulp = np.ldexp(float(info.eps), np.frexp(np.clip(size, float(info.tiny), float(info.max)))[1] - 1)
    return np.asarray(np.maximum((tolerance.ulps or 0) * ulp, (tolerance.atol or 0) + (tolerance.rtol or 0) * size))


def _root_mean_square(true: Array) -> float:
    sizes = abs(true[np.isfinite(true)])
    largest = float(sizes.max(initial=0))
    return largest and largest * math.sqrt(np.mean((sizes / largest) ** 2))


def _is_large_loss(slices: Slices, mode: ReduceMode, typical: float) -> Array:
    """A result that is near zero by chance is measured by its peers, up to what its own elements usually add to."""
    size = abs(slices.true)
    if mode in (ReduceMode.SUM, ReduceMode.MEAN):
        usual = np.linalg.norm(slices.elements.astype(F64), axis=0) / (slices.present if mode == ReduceMode.MEAN else 1)
        size = np.maximum(size, np.minimum(usual, typical or math.inf))
    truncation = not is_float(slices.actual.dtype)
    loss = abs(slices.actual.astype(F64) - slices.true) - slices.tolerated - truncation
    return np.asarray(~(loss <= LARGE_LOSS * size))


def judge(problem: Problem, actual: Array, expected: Array, true: Array, tolerance: Tolerance) -> Judgement | None:
    """`true` is in float64, and `expected` is what an exact device would store. None means that nothing is added."""
    if 0 in problem.shape or problem.mode in EXTREMES:
        return None
    problem, output = problem._replace(axes=tuple(sorted(problem.axes))), supported(actual.dtype)
    long_axes = tuple(axis for axis in problem.axes if problem.shape[axis] > 1)
    sizes = tuple(problem.shape[axis] for axis in long_axes) or (1,)
    kept = [axis for axis in range(len(problem.shape)) if axis not in problem.axes]
    search = Search(Reduction(problem.mode, sizes, problem.accumulator, output, true.size), long_axes, problem.chain)
    flat, tolerance = [x.reshape(-1) for x in (actual, expected, true)], tolerance.settled(output)
    explained, inconclusive, reach = np.zeros(true.size, bool), np.zeros(true.size, bool), np.zeros(true.size)
    typical, part = _root_mean_square(true), slice(0, 0)
    for block in blocks(problem.shape, kept[::-1], _BATCH_ELEMENTS // math.prod(sizes)):
        with np.errstate(all="ignore"):
            elements, present = _elements(problem, block)
            part = slice(part.stop, part.stop + len(present))
            ours, theirs, exact = flat[0][part].astype(output), flat[1][part], flat[2][part]
            passes = excess_of(measure(ours, theirs, tolerance.equal_nan), theirs, tolerance) <= 1
            slices = Slices(elements, present, ours, exact, _tolerated(tolerance, exact, output))
            explained[part], reach[part] = search.explain(slices, passes)
            explained[part] &= tolerance.equal_nan | (ours == ours)
            inconclusive[part] = explained[part] & ~passes & _is_large_loss(slices, problem.mode, typical)
    orders = {name: count for name, count in search.explained_by.most_common() if count}
    arrays = (x.reshape(actual.shape) for x in (explained, inconclusive, reach))
    return Judgement(problem.accumulator, orders, search.was_cut_short, *arrays)
