"""Judge each result of a reduction: equal, different, or inconclusive."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from tilefold.core.blocks import Block, blocks
from tilefold.dtypes import F64, Array, DType, is_float, supported
from tilefold.modes import EXTREMES, ReduceMode
from tilefold.testing import narrow, partials
from tilefold.testing.comparison import Doubt, Judgement, Tolerance, excess_of
from tilefold.testing.errors import measure, ulp_at
from tilefold.testing.search import Search
from tilefold.testing.simulation import stored_as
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
    size = np.where(np.isfinite(true), abs(true), 0)
    in_ulps = (tolerance.ulps or 0) * ulp_at(true, output)
    return np.asarray(np.maximum(in_ulps, (tolerance.atol or 0) + (tolerance.rtol or 0) * size))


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
    return np.asarray(~(slices.loss <= LARGE_LOSS * size))


def _passes(slices: Slices, expected: Array, tolerance: Tolerance) -> Array:
    """Marks the results that need no order to explain them: those rounded correctly, or within the tolerance."""
    actual = slices.actual
    passes = excess_of(measure(actual, expected, tolerance.equal_nan), expected, tolerance) <= 1
    if is_float(actual.dtype):
        passes |= actual.astype(F64) == stored_as(slices.true, actual.dtype)
    return np.asarray(passes)


def judge(problem: Problem, actual: Array, expected: Array, true: Array, tolerance: Tolerance) -> Judgement | None:
    """`true` is in float64, and `expected` is what an exact device would store. None means that nothing is added."""
    if 0 in problem.shape or problem.mode in EXTREMES:
        return None
    problem = problem._replace(axes=tuple(sorted(problem.axes)))
    shape, output = actual.shape, supported(actual.dtype)
    tolerance = tolerance.or_exact().settled(output)
    actual, expected, true = (x.reshape(-1) for x in (actual, expected, true))
    long_axes = tuple(axis for axis in problem.axes if problem.shape[axis] > 1)
    sizes = tuple(problem.shape[axis] for axis in long_axes) or (1,)
    reduction = Reduction(problem.mode, sizes, problem.accumulator, output, true.size)

    def batches() -> Iterator[tuple[slice, Slices]]:
        kept = [axis for axis in range(len(problem.shape)) if axis not in problem.axes]
        part = slice(0, 0)
        for block in blocks(problem.shape, kept[::-1], _BATCH_ELEMENTS // math.prod(sizes)):
            elements, present = _elements(problem, block)
            part = slice(part.stop, part.stop + len(present))
            tolerated = _tolerated(tolerance, true[part], output)
            yield part, Slices(elements, present, actual[part].astype(output), true[part], tolerated)

    search = Search(reduction, long_axes, problem.chain)
    scrutiny = narrow.Scrutiny(reduction)
    typical = _root_mean_square(true)
    explained, reach = np.zeros(true.size, bool), np.zeros(true.size)
    doubts = {doubt: np.zeros(true.size, bool) for doubt in (Doubt.LARGE_LOSS, Doubt.STORED_PARTIALS)}
    reproduced_by = None
    with np.errstate(all="ignore"):
        for part, slices in batches():
            passes = _passes(slices, expected[part], tolerance)
            by_orders, reach[part] = search.explain(slices, passes)
            by_partials = partials.explains(reduction, slices, ~by_orders, reach[part])
            may_pass = tolerance.equal_nan | (slices.actual == slices.actual)
            explained[part] = (by_orders | by_partials) & may_pass
            needs_an_order = by_orders & may_pass & ~passes
            doubts[Doubt.LARGE_LOSS][part] = needs_an_order & _is_large_loss(slices, problem.mode, typical)
            doubts[Doubt.STORED_PARTIALS][part] = by_partials & may_pass
            scrutiny.note(part, slices, needs_an_order)
        is_equal_so_far = explained.all() and not any(touched.any() for touched in doubts.values())
        if is_equal_so_far and (further := scrutiny.doubts()):
            reproduced_by = scrutiny.reproducing_order(long_axes, problem.chain, batches)
            if reproduced_by is None:
                doubts |= further
    return Judgement(
        accumulator=problem.accumulator,
        orders={name: count for name, count in search.explained_by.most_common() if count},
        was_cut_short=search.was_cut_short,
        explained=explained.reshape(shape),
        doubts={doubt: touched.reshape(shape) for doubt, touched in doubts.items()},
        reproduced_by=reproduced_by,
        noise=reach.reshape(shape),
    )
