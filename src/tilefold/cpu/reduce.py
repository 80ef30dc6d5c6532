"""Plan a reduction as one pass over the input.

The results are cut into *tiles* and the reduced elements into *parts*; a tile and a part make a panel. Where there
are few tiles, the parts are dealt into *chunks* for several threads. Every cut follows from the input's shape and
layout alone, which is why the bits of a result do not depend on the threads or the processor.
"""

from typing import NamedTuple

import numpy as np

from tilefold.cpu import panels
from tilefold.cpu.folds import Recipe
from tilefold.cpu.folds.base import Fold
from tilefold.cpu.layout import Cuts, Layout, Result, Traversal, Walk, ceil_div, is_inner, round_up
from tilefold.cpu.panels import Destination, Source
from tilefold.cpu.runtime.loader import kernel
from tilefold.cpu.runtime.pool import Job
from tilefold.dtypes import Array

# Regions of a thread's scratch, close together so that a small call touches few pages.
VALUES = 0
PARTIALS = VALUES + (80 << 10)
TOTALS = PARTIALS + (300 << 10)
PANEL = TOTALS + (600 << 10)

_TASK_BYTES = 256 << 10
_LONGEST_TASK_BYTES = 32 << 20
_ENOUGH_TASKS = 64
_PLENTY_OF_TASKS = 1024
_SHORTEST_LINE = {1: 48, 2: 24, 4: 8, 8: 4}  # by element size; shorter rows are faster transposed
_STAGED_BYTES = 16 << 10  # stays in the first-level cache
_SWEEP_BYTES = 8 << 10  # of one line, when folding across lines in place
_INPUT_PER_CHUNK_TOTAL = 128
_RESULT_COST = 16  # finishing a result takes about as long as reading this many bytes


class ReducePlan(NamedTuple):
    source: Source
    out: Destination
    accumulate: int
    merge: int
    finish: int
    along: bool  # each line gives a result; otherwise each position does
    tiles: Cuts
    tiles_per_task: int
    parts: Cuts
    parts_per_chunk: int
    chunks: int
    abreast: int  # how many narrow rows are read as one line
    leftover: int  # elements in the rows after the last such line
    pitch: int
    totals_bytes: int
    length: int
    initial: int


class _Tiling(NamedTuple):
    source: Source
    along: bool
    tiles: Cuts
    parts: Cuts
    abreast: int = 1
    leftover: int = 0


def _along(layout: Layout, fold: Fold, kept: Walk, reduced: Walk) -> _Tiling:
    itemsize = layout.dtype.itemsize
    vector = fold.lanes // 4 if kept.size >= 4 and reduced.run == reduced.size else fold.lanes
    source = panels.source(layout, kept, reduced, panels.has_runs(layout, reduced, vector))
    budget = (_STAGED_BYTES if source.staged else _TASK_BYTES) // itemsize
    side_by_side = min(kept.size, 4) if is_inner(reduced, kept) else min(kept.size, 64)
    parts = Cuts.of(reduced.size, source.span, budget // side_by_side, fold.lanes)
    lines = max(side_by_side, min(1024, budget // parts.width))
    return _Tiling(source, True, Cuts.of(kept.size, kept.size, lines, 4), parts)


def _across(layout: Layout, fold: Fold, kept: Walk, reduced: Walk) -> _Tiling:
    itemsize = layout.dtype.itemsize
    in_place = panels.has_runs(layout, kept, max(fold.lanes, 256 // reduced.size))
    source = panels.source(layout, reduced, kept, in_place)
    parts = Cuts.of(
        reduced.size, reduced.size, min(fold.block, 256) if in_place else 64 if is_inner(kept, reduced) else 128
    )
    if in_place:
        widest = min(_SWEEP_BYTES // itemsize, 1024 if reduced.size <= 8 else 4096)
        # Narrower tiles give a small array enough tasks without chunks.
        width = min(widest, max(1024 // itemsize, kept.size // 4)) if reduced.size <= 2048 else widest
    else:
        width = min(1024, _STAGED_BYTES // (parts.width * itemsize))
    return _Tiling(source, False, Cuts.of(kept.size, source.span, width, 64), parts)


def _abreast(layout: Layout, fold: Fold, kept: Walk, reduced: Walk) -> _Tiling | None:
    """Narrow, packed rows, such as pixels: read many as one line, and merge their totals at the end."""
    row_bytes = kept.run * layout.dtype.itemsize
    if not (panels.has_runs(layout, kept, 2) and reduced.run == reduced.size and reduced.step == row_bytes):
        return None
    abreast = 1 << (1024 // row_bytes).bit_length()
    if row_bytes > 512 or reduced.size < 16 * abreast:
        return None
    wide = Walk.through([(abreast * kept.run, kept.step), *kept.outer_axes], kept.start)
    if wide.run != abreast * kept.run:  # an overlapping view, whose outer axis happens to continue the line
        return None
    lines = Walk.through([(reduced.size // abreast, abreast * row_bytes)], reduced.start)
    source = panels.source(layout, lines, wide, in_place=True)
    parts = Cuts.of(lines.size, lines.size, min(fold.block, 256))
    tiles = Cuts.of(wide.size, wide.run, wide.run)
    return _Tiling(source, False, tiles, parts, abreast, reduced.size % abreast * kept.run)


def _tile(layout: Layout, fold: Fold, kept: Walk, reduced: Walk) -> _Tiling:
    if is_inner(reduced, kept):
        along = reduced.run >= _SHORTEST_LINE[layout.dtype.itemsize] or kept.size < min(16, reduced.size)
    elif tiling := _abreast(layout, fold, kept, reduced):
        return tiling
    else:
        along = kept.run < fold.lanes and reduced.size >= max(fold.lanes, 32) and (kept.size < 64 or kept.run < 8)
    return (_along if along else _across)(layout, fold, kept, reduced)


def _accumulator(along: bool, tiles: Cuts) -> str:
    if not along:
        return "fold_across.accumulator"
    return "fold_along.four_lines" if tiles.width >= 4 else "fold_along.one_line"


class Reduction:
    """A reduction of arrays of one layout into results of one layout. Neither may be empty."""

    def __init__(
        self,
        layout: Layout,
        axes: tuple[int, ...],
        recipe: Recipe,
        initial: int,
        result: Result,
        strides: tuple[int, ...],
    ) -> None:
        """`initial` is the bits of an element that joins every max or min."""
        fold, itemsize = recipe.fold, layout.dtype.itemsize
        kept = result.kept.walk(layout.shape, layout.strides)
        reduced = Traversal.along_memory(layout, axes).walk(layout.shape, layout.strides)
        source, along, tiles, parts, abreast, leftover = _tile(layout, fold, kept, reduced)

        pitch = round_up(max(part.itemsize for part in fold.total_types) * (tiles.widest + 64), 64) | 64
        totals_bytes = pitch * len(fold.total_types)
        panel_bytes = tiles.width * parts.width * itemsize
        tile_bytes = parts.pieces * panel_bytes
        preferred = tile_bytes if tiles.pieces >= _ENOUGH_TASKS else tiles.pieces * tile_bytes // _PLENTY_OF_TASKS
        chunk_bytes = max(_TASK_BYTES, _INPUT_PER_CHUNK_TOTAL * totals_bytes, min(preferred, _LONGEST_TASK_BYTES))
        parts_per_chunk = ceil_div(parts.pieces, max(1, tile_bytes // chunk_bytes))
        chunks = ceil_div(parts.pieces, parts_per_chunk)
        tiles_per_task = max(1, _TASK_BYTES // (panel_bytes * parts_per_chunk + _RESULT_COST * tiles.width))

        plan = ReducePlan(
            source=source,
            out=panels.destination(result.walk(strides), recipe.result.itemsize),
            accumulate=kernel(_accumulator(along, tiles), fold),
            merge=kernel("fold_totals.merger", fold) if chunks > 1 or abreast > 1 else 0,
            finish=kernel("fold_totals.finisher", recipe),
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
            length=reduced.size,
            initial=initial,
        )
        work = kept.size * (reduced.size * (itemsize + 8 * source.staged) + _RESULT_COST)
        tasks = chunks * ceil_div(tiles.pieces, tiles_per_task)
        self._accumulate = Job(kernel("reducing.accumulate_tiles"), plan, tasks, work)
        self._chunk_bytes = tiles.pieces * chunks * totals_bytes
        self._merge = (
            Job(kernel("reducing.merge_chunks"), plan, tiles.pieces, self._chunk_bytes) if chunks > 1 else None
        )

    @property
    def only_job(self) -> Job:
        """The whole reduction, for an input too small to be dealt into chunks."""
        assert self._merge is None
        return self._accumulate

    def run(self, x: Array, out: Array) -> bool:
        """False if a result was doubtful; `out` is then incomplete."""
        if self._merge is None:
            return self._accumulate.run(x, out)
        chunk_totals = np.empty(self._chunk_bytes, np.uint8)
        return self._accumulate.run(x, out, chunk_totals) and self._merge.run(x, out, chunk_totals)
