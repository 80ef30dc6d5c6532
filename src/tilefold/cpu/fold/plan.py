"""Plan a reduction as one pass over the input.

The results are cut into *tiles* and the reduced elements into *parts*; a tile and a part make a panel. Where there
are few tiles, the parts are dealt into *chunks* for several threads. Every cut follows from the input's shape and
layout alone, which is why the bits of a result do not depend on the threads or the processor.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from tilefold.cpu.access.layout import Cuts, Layout, Mask, Result, Traversal, Walk, is_inner
from tilefold.cpu.access.panels import Destination, Source
from tilefold.cpu.access.plan import has_runs, plan_destination, plan_masks, plan_source
from tilefold.cpu.fold import blanking, tasks, totals, weighted
from tilefold.cpu.fold.across import across_lines
from tilefold.cpu.fold.along import four_lines, one_line
from tilefold.cpu.fold.base import Fold
from tilefold.cpu.fold.endings import Recipe
from tilefold.cpu.fold.tasks import ReducePlan
from tilefold.cpu.fold.totals import PADDING, Accumulator
from tilefold.cpu.runtime.loader import kernel
from tilefold.cpu.runtime.pool import Job
from tilefold.cpu.runtime.records import Packed
from tilefold.dtypes import Array
from tilefold.sizes import ceil_div, round_up

_TASK_BYTES = 256 << 10
_LONGEST_TASK_BYTES = 32 << 20
_ENOUGH_TASKS = 64
_PLENTY_OF_TASKS = 1024
_SHORTEST_LINE = {1: 48, 2: 24, 4: 8, 8: 4}  # by element size; shorter rows are faster transposed
_STAGED_BYTES = 16 << 10  # stays in the first-level cache
_SWEEP_BYTES = 8 << 10  # of one line, when folding across lines in place
_MOST_TOTAL_PARTS = 1 << 16  # in one tile, so that its totals fit the scratch
_INPUT_PER_CHUNK_TOTAL = 128
_RESULT_COST = 16  # finishing a result takes about as long as reading this many bytes


class _Tiling(NamedTuple):
    source: Source
    along: bool
    tiles: Cuts
    parts: Cuts
    abreast: int = 1
    leftover: int = 0


def _along(layout: Layout, fold: Fold, kept: Walk, reduced: Walk, masked: bool) -> _Tiling:
    itemsize = layout.dtype.itemsize
    vector = fold.lanes // 4 if kept.size >= 4 and reduced.run == reduced.size else fold.lanes
    source = plan_source(layout, kept, reduced, has_runs(layout, reduced, vector))
    budget = (_STAGED_BYTES if source.staged or masked else _TASK_BYTES) // itemsize
    side_by_side = min(kept.size, 4) if is_inner(reduced, kept) else min(kept.size, 64)
    parts = Cuts.of(reduced.size, source.span, budget // side_by_side, fold.lanes)
    lines = max(side_by_side, min(1024, budget // parts.width))
    return _Tiling(source, True, Cuts.of(kept.size, kept.size, lines, 4), parts)


def _across(layout: Layout, fold: Fold, kept: Walk, reduced: Walk, masked: bool) -> _Tiling:
    itemsize = layout.dtype.itemsize
    in_place = has_runs(layout, kept, max(fold.lanes, 256 // reduced.size))
    source = plan_source(layout, reduced, kept, in_place)
    lines = (32 if masked else 256) if in_place else 64 if is_inner(kept, reduced) else 128
    parts = Cuts.of(reduced.size, reduced.size, min(lines, fold.block))
    if in_place and masked:  # the blanked copy stays in the second-level cache
        width = min(1024, 4096 // itemsize)
    elif in_place:
        widest = min(
            _SWEEP_BYTES // itemsize, _MOST_TOTAL_PARTS // len(fold.total_types), 1024 if reduced.size <= 8 else 4096
        )
        # Narrower tiles give a small array enough tasks without chunks.
        width = min(widest, max(1024 // itemsize, kept.size // 4)) if reduced.size <= 2048 else widest
    else:
        width = min(1024, _STAGED_BYTES // (parts.width * itemsize))
    return _Tiling(source, False, Cuts.of(kept.size, source.span, width, 64), parts)


def _abreast(layout: Layout, fold: Fold, kept: Walk, reduced: Walk) -> _Tiling | None:
    """Narrow, packed rows, such as pixels: read many as one line, and merge their totals at the end."""
    row_bytes = kept.run * layout.dtype.itemsize
    if not (has_runs(layout, kept, 2) and reduced.run == reduced.size and reduced.step == row_bytes):
        return None
    abreast = 1 << (1024 // row_bytes).bit_length()
    if row_bytes > 512 or reduced.size < 16 * abreast:
        return None
    wide = Walk.through([(abreast * kept.run, kept.step), *kept.outer_axes], kept.start)
    if wide.run != abreast * kept.run:  # an overlapping view, whose outer axis happens to continue the line
        return None
    lines = Walk.through([(reduced.size // abreast, abreast * row_bytes)], reduced.start)
    source = plan_source(layout, lines, wide, in_place=True)
    parts = Cuts.of(lines.size, lines.size, min(fold.block, 256))
    tiles = Cuts.of(wide.size, wide.run, wide.run)
    return _Tiling(source, False, tiles, parts, abreast, reduced.size % abreast * kept.run)


def _tile(layout: Layout, fold: Fold, kept: Walk, reduced: Walk, masked: bool) -> _Tiling:
    if is_inner(reduced, kept):
        along = reduced.run >= _SHORTEST_LINE[layout.dtype.itemsize] or kept.size < min(16, reduced.size)
    elif not masked and not fold.takes_positions and (tiling := _abreast(layout, fold, kept, reduced)):
        return tiling
    else:
        along = kept.run < fold.lanes and reduced.size >= max(fold.lanes, 32) and (kept.size < 64 or kept.run < 8)
    return (_along if along else _across)(layout, fold, kept, reduced, masked)


def _accumulator(along: bool, tiles: Cuts, parts: Cuts, fold: Fold) -> Callable[[Fold, bool], Accumulator]:
    if not along:
        return across_lines
    # A quarter of a vector of 16-bit floats is too small a load to keep up, which matters more on long lines.
    is_narrow = fold.lanes * fold.dtype.itemsize < 64 and parts.width >= 2048
    return four_lines if tiles.width >= 4 and not is_narrow else one_line


class _Dealing(NamedTuple):
    parts_per_chunk: int
    chunks: int
    tiles_per_task: int


def _deal(tiles: Cuts, parts: Cuts, itemsize: int, totals_bytes: int) -> _Dealing:
    panel_bytes = tiles.width * parts.width * itemsize
    tile_bytes = parts.pieces * panel_bytes
    preferred = tile_bytes if tiles.pieces >= _ENOUGH_TASKS else tiles.pieces * tile_bytes // _PLENTY_OF_TASKS
    chunk_bytes = max(_TASK_BYTES, _INPUT_PER_CHUNK_TOTAL * totals_bytes, min(preferred, _LONGEST_TASK_BYTES))
    parts_per_chunk = ceil_div(parts.pieces, max(1, tile_bytes // chunk_bytes))
    tiles_per_task = max(1, _TASK_BYTES // (panel_bytes * parts_per_chunk + _RESULT_COST * tiles.width))
    return _Dealing(parts_per_chunk, ceil_div(parts.pieces, parts_per_chunk), tiles_per_task)


class Masking(NamedTuple):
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
        fold, itemsize, order = recipe.fold, layout.dtype.itemsize, Traversal.along_memory(layout, axes)
        order = Traversal(axes[::-1]) if fold.takes_positions else order
        kept, reduced, masked, weights = (
            layout.walk(result.kept),
            layout.walk(order),
            bool(masking.masks),
            masking.weights,
        )
        source, along, tiles, parts, abreast, leftover = _tile(layout, fold, kept, reduced, masked or bool(weights))
        reads_bits, sides = masked and masking.neutral is None, (result.kept, order) if along else (order, result.kept)
        part_size = max(part.itemsize for part in fold.total_types)
        pitch = round_up(part_size * (tiles.widest + 64), 64) | 64
        totals_bytes = pitch * len(fold.total_types)
        assert totals_bytes <= min(tasks.TOTALS_BYTES, tasks.PARTIALS_BYTES), "a partial is no larger than its total"
        parts_per_chunk, chunks, tiles_per_task = _deal(tiles, parts, itemsize, totals_bytes)
        out = (
            Destination(0, kept) if strides is None else plan_destination(result.walk(strides), recipe.result.itemsize)
        )
        plan = ReducePlan(
            source=source,
            masks=plan_masks(masking.masks, *sides),
            weights=plan_source(weights, weights.walk(sides[0]), weights.walk(sides[1]), False) if weights else source,
            weigh=kernel(weighted.stager, weights.dtype, masked) if weights else 0,
            out=out,
            blank=kernel(blanking.blanker, itemsize) if masked and not reads_bits else 0,
            accumulate=kernel(_accumulator(along, tiles, parts, fold), fold, reads_bits),
            merge=kernel(totals.merger, fold) if chunks > 1 or abreast > 1 else 0,
            finish=0 if strides is None else kernel(totals.finisher, recipe),
            along=along,
            tiles=tiles,
            tiles_per_task=tiles_per_task,
            parts=parts,
            parts_per_chunk=parts_per_chunk,
            chunks=chunks,
            abreast=abreast,
            leftover=leftover,
            pitch=pitch,
            totals_bytes=totals_bytes,
            lengths=0 if masking.has_counts else Packed((reduced.size,) * 8),
            parameter=parameter,
            neutral=masking.neutral or 0,
            kept_parts=len(fold.total_types) if strides is None else 0,
            part_size=part_size,
            kept_pitch=(kept.size + PADDING) * part_size,
        )
        work = kept.size * (reduced.size * (itemsize + 8 * source.staged + 4 * masked) + _RESULT_COST)
        task_count = chunks * ceil_div(tiles.pieces, tiles_per_task)
        out_form = None if strides is None else (result.shape, strides, recipe.result)
        forms = (
            layout.form,
            out_form,
            None,
            None,
            *(mask.layout.form for mask in masking.masks),
            weights and weights.form,
        )
        self._accumulate = Job(kernel(tasks.accumulate_tiles), plan, task_count, work, forms)
        self._chunk_bytes = tiles.pieces * chunks * totals_bytes
        self._merge = (
            Job(kernel(tasks.merge_chunks), plan, tiles.pieces, self._chunk_bytes, forms) if chunks > 1 else None
        )

    @property
    def only_job(self) -> Job:
        """The whole reduction, for an input too small to be dealt into chunks."""
        assert self._merge is None
        return self._accumulate

    def run(self, x: Array, out: Array, *counts_and_masks: Array) -> bool:
        """False if a result was doubtful; `out` is then incomplete."""
        if self._merge is None:
            return self._accumulate.run(x, out, out, *counts_and_masks)
        arrays = x, out, np.empty(self._chunk_bytes, np.uint8), *counts_and_masks
        return self._accumulate.run(*arrays) and self._merge.run(*arrays)
