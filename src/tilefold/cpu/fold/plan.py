"""Plan a reduction as one pass over the input: choose its kernels, and make the jobs that run them.

`tiling.py` decides how the work is cut, and `tasks.py` has the kernels that follow the plan.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from tilefold.cpu.access.layout import Layout, Mask, Result, Traversal
from tilefold.cpu.access.panels import Destination
from tilefold.cpu.access.plan import plan_destination, plan_masks, plan_source
from tilefold.cpu.fold import blanking, tasks, totals, weighted
from tilefold.cpu.fold.across import across_lines
from tilefold.cpu.fold.along import four_lines, one_line
from tilefold.cpu.fold.base import Fold
from tilefold.cpu.fold.endings import Recipe
from tilefold.cpu.fold.tasks import ReducePlan
from tilefold.cpu.fold.tiling import LINES_AT_ONCE, RESULT_COST, Tiling, choose_tiling, share_out
from tilefold.cpu.fold.totals import CACHE_LINE, PADDING, TOTAL_LANES, Accumulator
from tilefold.cpu.fused import folds as fused
from tilefold.cpu.runtime.loader import kernel
from tilefold.cpu.runtime.pool import Job
from tilefold.cpu.runtime.records import Packed
from tilefold.dtypes import Array, Form
from tilefold.sizes import ceil_div, round_up

_LONG_LINE = 2048  # elements
# For each element, these take about as long as reading this many bytes.
_STAGING_COST = 8
_MASKING_COST = 4


class Masking(NamedTuple):
    """What a reduction reads beside its input."""

    masks: Sequence[Mask] = ()
    neutral: int | None = None  # the bits of an element that changes no total, if there is one
    has_counts: bool = False  # whether a mean is given each slice's number of elements, in walk order and padded
    weights: Layout | None = None


NO_MASKING = Masking()


class Reduction:
    """A reduction of arrays of one layout into results of one layout. Neither may be empty."""

    def __init__(
        self,
        layout: Layout,
        axes: tuple[int, ...],
        recipe: Recipe,
        parameter: int,
        result: Result,
        strides: tuple[int, ...] | None,
        masking: Masking = NO_MASKING,
    ) -> None:
        """`parameter` goes to the recipe's ending. With no `strides`, the output takes totals: see `chunk_totals`."""
        out_form = None if strides is None else (result.shape, strides, recipe.result)
        forms = _forms(layout, out_form, masking)
        self._merge: Job | None = None

        kept = layout.walk(result.kept)
        reduced = layout.walk(_order(layout, axes, recipe.fold))
        is_plain = not (masking.masks or masking.has_counts) and masking.weights is None
        if is_plain and strides is not None and fused.serves(layout, kept, reduced):
            out = plan_destination(result.walk(strides), recipe.result.itemsize)
            self._accumulate = fused.fold_job(layout, kept, reduced, recipe, parameter, out, forms)
            return

        plan = _reduce_plan(layout, axes, recipe, parameter, result, strides, masking)
        tiles = plan.tiles.pieces
        task_count = plan.chunks * ceil_div(tiles, plan.tiles_per_task)
        work = _work(layout, axes, result, plan)
        self._accumulate = Job(kernel(tasks.accumulate_tiles), plan, task_count, work, forms)

        self._chunk_totals_bytes = tiles * plan.chunks * plan.totals_bytes
        if plan.chunks > 1:
            self._merge = Job(kernel(tasks.merge_chunks), plan, tiles, self._chunk_totals_bytes, forms)

    @property
    def only_job(self) -> Job | None:
        """The whole reduction, unless the input is dealt into chunks. It needs only the input and the result."""
        return self._accumulate if self._merge is None else None

    def run(self, x: Array, out: Array, *counts_and_masks: Array) -> bool:
        """Reduce `x` into `out`. Return False if a result was doubtful; `out` is then incomplete."""
        if self._merge is None:
            # There are no totals of chunks, so `out` only fills their place.
            return self._accumulate.run(x, out, out, *counts_and_masks)
        chunk_totals = np.empty(self._chunk_totals_bytes, np.uint8)
        arrays = x, out, chunk_totals, *counts_and_masks
        return self._accumulate.run(*arrays) and self._merge.run(*arrays)


def _order(layout: Layout, axes: tuple[int, ...], fold: Fold) -> Traversal:
    """Positions count in C order, which has the last axis innermost. Other folds follow the order in memory."""
    return Traversal(axes[::-1]) if fold.takes_positions else Traversal.along_memory(layout, axes)


def _reduce_plan(
    layout: Layout,
    axes: tuple[int, ...],
    recipe: Recipe,
    parameter: int,
    result: Result,
    strides: tuple[int, ...] | None,
    masking: Masking,
) -> ReducePlan:
    """Fill in the record that the tasks read. A kernel that is not needed has the address 0."""
    fold = recipe.fold
    itemsize = layout.dtype.itemsize
    weights = masking.weights
    masked = bool(masking.masks)
    # The masks either put the neutral element in place of each hidden one, or go to the fold as bits.
    blanks = masked and masking.neutral is not None
    reads_bits = masked and not blanks

    order = _order(layout, axes, fold)
    kept = layout.walk(result.kept)
    reduced = layout.walk(order)
    tiling = choose_tiling(layout, fold, kept, reduced, masked or weights is not None)
    lines, positions = (result.kept, order) if tiling.along else (order, result.kept)

    part_size = max(part.itemsize for part in fold.total_types)
    # An odd number of cache lines keeps the rows of totals from competing for one set of the cache.
    pitch = round_up(part_size * (tiling.tiles.widest + PADDING), CACHE_LINE) | CACHE_LINE
    totals_bytes = pitch * len(fold.total_types)
    assert totals_bytes <= min(tasks.TOTALS_BYTES, tasks.PARTIALS_BYTES), "a partial is no larger than its total"
    workload = share_out(tiling, itemsize, totals_bytes)

    if weights is None:
        weights_source = tiling.source  # It only fills the field.
    else:
        weights_source = plan_source(weights, weights.walk(lines), weights.walk(positions), in_place=False)
    keeps_totals = strides is None
    out = Destination(0, kept) if strides is None else plan_destination(result.walk(strides), recipe.result.itemsize)
    return ReducePlan(
        source=tiling.source,
        masks=plan_masks(masking.masks, lines, positions),
        weights=weights_source,
        weigh=0 if weights is None else kernel(weighted.stager, weights.dtype, masked),
        out=out,
        blank=kernel(blanking.blanker, itemsize) if blanks else 0,
        accumulate=kernel(_accumulator(tiling, fold), fold, reads_bits),
        merge=kernel(totals.merger, fold) if workload.chunks > 1 or tiling.abreast > 1 else 0,
        finish=0 if keeps_totals else kernel(totals.finisher, recipe),
        along=tiling.along,
        tiles=tiling.tiles,
        tiles_per_task=workload.tiles_per_task,
        parts=tiling.parts,
        parts_per_chunk=workload.parts_per_chunk,
        chunks=workload.chunks,
        abreast=tiling.abreast,
        leftover=tiling.leftover,
        pitch=pitch,
        totals_bytes=totals_bytes,
        lengths=0 if masking.has_counts else Packed((reduced.size,) * TOTAL_LANES),
        parameter=parameter,
        neutral=masking.neutral or 0,
        kept_parts=len(fold.total_types) if keeps_totals else 0,
        part_size=part_size,
        kept_pitch=(kept.size + PADDING) * part_size,
    )


def _accumulator(tiling: Tiling, fold: Fold) -> Callable[[Fold, bool], Accumulator]:
    """Choose the loop that folds a panel."""
    if not tiling.along:
        return across_lines
    # Each of four lines fills a quarter of the lanes. Where all the lanes hold under a cache line, as with 16-bit
    # floats, that load is too small to keep up on long lines.
    has_small_loads = fold.lanes * fold.dtype.itemsize < CACHE_LINE and tiling.parts.width >= _LONG_LINE
    return four_lines if tiling.tiles.width >= LINES_AT_ONCE and not has_small_loads else one_line


def _forms(layout: Layout, out: Form | None, masking: Masking) -> list[Form | None]:
    """List what a job assumes of its arrays, in the order that `tasks.py` numbers them."""
    chunk_totals = counts = None  # These are ours, and need no check.
    masks = [mask.layout.form for mask in masking.masks]
    weights = None if masking.weights is None else masking.weights.form
    return [layout.form, out, chunk_totals, counts, *masks, weights]


def _work(layout: Layout, axes: tuple[int, ...], result: Result, plan: ReducePlan) -> int:
    """Estimate the time of the pass, as the number of bytes that could be read in it."""
    element_cost = layout.dtype.itemsize
    if plan.source.staged:
        element_cost += _STAGING_COST
    if plan.masks.number:
        element_cost += _MASKING_COST
    length = math.prod(layout.shape[axis] for axis in axes)
    return math.prod(result.shape) * (length * element_cost + RESULT_COST)
