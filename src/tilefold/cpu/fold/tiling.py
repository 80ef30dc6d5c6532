"""Cut a reduction into panels, and deal the panels into tasks.

The results are cut into *tiles* and the reduced elements into *parts*; a tile and a part make a panel. Where there
are few tiles, the parts are dealt into *chunks* for several threads. Every cut follows from the input's shape and
layout alone, which is why the bits of a result do not depend on the threads or the processor.

A fold runs either *along* a panel's lines, so that each line gives a result, or *across* them, so that each position
does. Changing a size here changes the order in which floats are added.
"""

from typing import NamedTuple

from tilefold.cpu.access.layout import Cuts, Layout, Walk, is_inner
from tilefold.cpu.access.panels import PanelSource
from tilefold.cpu.access.plan import has_runs, plan_source
from tilefold.cpu.fold.base import Fold
from tilefold.sizes import ceil_div

RESULT_COST = 16  # Finishing a result takes about as long as reading this many bytes.

_TASK_BYTES = 256 << 10  # of input, in a usual task
_STAGED_BYTES = 16 << 10  # A copied panel of this size stays in the first-level cache.
_USUAL_TILE = 1024  # The most results in a tile, except in a long sweep.

# Choosing the direction.
_SHORTEST_LINE = {1: 48, 2: 24, 4: 8, 8: 4}  # by element size; shorter rows are faster transposed
_FEWEST_TRANSPOSED_ROWS = 16
_SHORTEST_GATHERED_SLICE = 32
_FEW_RESULTS = 64
_SHORT_RUN = 8

# Folding along lines.
LINES_AT_ONCE = 4  # as in `along.four_lines`
_INTERLEAVED_LINES = 64  # Lines that alternate in memory share cache lines, so this many are read together.

# Folding across lines.
_LEAST_ELEMENTS_IN_PLACE = 256  # in one run of all the lines together
_LINES_IN_PLACE = 256
_MASKED_LINES_IN_PLACE = 32
_COPIED_LINES = 64
_TRANSPOSED_LINES = 128
_BLANKED_LINE_BYTES = 4096  # The blanked copy of a masked panel then stays in the second-level cache.
_SWEEP_BYTES = 8 << 10  # The most that is read in place of one line at a time,
_LEAST_SWEEP_BYTES = 1024  # and the least.
_WIDEST_SWEEP = 4096  # results
_FEW_LINES = 8
_LINES_OF_SMALL_ARRAY = 2048
_TILES_OF_SMALL_ARRAY = 4
_MOST_TOTAL_PARTS = 1 << 16  # in one tile, so that its totals fit the scratch
_TILE_MULTIPLE = 64  # A tile is whole vectors for every fold.

# Reading narrow rows abreast.
_ABREAST_BYTES = 1024  # The joined line is longer than this, and at most twice as long.
_WIDEST_ROW_BYTES = 512
_FEWEST_JOINED_LINES = 16

# Dealing.
_LONGEST_TASK_BYTES = 32 << 20
_ENOUGH_TASKS = 64
_PLENTY_OF_TASKS = 1024
_INPUT_PER_CHUNK_TOTAL = 128  # A chunk reads at least this many times the size of the totals that it leaves.


class Tiling(NamedTuple):
    source: PanelSource
    along: bool  # whether each line gives a result; otherwise each position does
    tiles: Cuts  # of the results
    parts: Cuts  # of the reduced elements
    abreast: int = 1  # the number of narrow rows that are read as one line
    leftover: int = 0  # the number of elements in the rows after the last such line


def choose_tiling(layout: Layout, fold: Fold, kept: Walk, reduced: Walk, masked: bool) -> Tiling:
    """Follow the input's order in memory, unless that leaves the vectors mostly empty."""
    if is_inner(reduced, kept):
        has_long_rows = reduced.run >= _SHORTEST_LINE[layout.dtype.itemsize]
        has_few_rows = kept.size < min(_FEWEST_TRANSPOSED_ROWS, reduced.size)
        along = has_long_rows or has_few_rows
    elif not masked and not fold.takes_positions and (tiling := _abreast(layout, fold, kept, reduced)):
        return tiling
    else:
        is_too_narrow = kept.run < fold.lanes and (kept.size < _FEW_RESULTS or kept.run < _SHORT_RUN)
        has_long_slices = reduced.size >= max(fold.lanes, _SHORTEST_GATHERED_SLICE)
        along = is_too_narrow and has_long_slices
    if along:
        return _along(layout, fold, kept, reduced, masked)
    return _across(layout, fold, kept, reduced, masked)


def _along(layout: Layout, fold: Fold, kept: Walk, reduced: Walk, masked: bool) -> Tiling:
    """Make each slice a line."""
    shares_vectors = kept.size >= LINES_AT_ONCE and reduced.run == reduced.size
    lanes_per_line = fold.lanes // LINES_AT_ONCE if shares_vectors else fold.lanes
    source = plan_source(layout, kept, reduced, in_place=has_runs(layout, reduced, lanes_per_line))

    panel_bytes = _STAGED_BYTES if source.staged or masked else _TASK_BYTES
    panel_elements = panel_bytes // layout.dtype.itemsize
    fewest_lines = min(kept.size, LINES_AT_ONCE if is_inner(reduced, kept) else _INTERLEAVED_LINES)
    parts = Cuts.of(reduced.size, source.span, limit=panel_elements // fewest_lines, multiple=fold.lanes)
    lines = max(fewest_lines, min(_USUAL_TILE, panel_elements // parts.width))
    tiles = Cuts.of(kept.size, kept.size, limit=lines, multiple=LINES_AT_ONCE)
    return Tiling(source, along=True, tiles=tiles, parts=parts)


def _across(layout: Layout, fold: Fold, kept: Walk, reduced: Walk, masked: bool) -> Tiling:
    """Make each slice a position, with one element in each line."""
    itemsize = layout.dtype.itemsize
    in_place = has_runs(layout, kept, max(fold.lanes, _LEAST_ELEMENTS_IN_PLACE // reduced.size))
    source = plan_source(layout, reduced, kept, in_place)

    if in_place:
        lines = _MASKED_LINES_IN_PLACE if masked else _LINES_IN_PLACE
    else:
        lines = _COPIED_LINES if is_inner(kept, reduced) else _TRANSPOSED_LINES
    parts = Cuts.of(reduced.size, reduced.size, limit=min(lines, fold.block))

    if not in_place:
        width = min(_USUAL_TILE, _STAGED_BYTES // (parts.width * itemsize))
    elif masked:
        width = min(_USUAL_TILE, _BLANKED_LINE_BYTES // itemsize)
    else:
        width = _sweep_width(fold, itemsize, kept, reduced)
    tiles = Cuts.of(kept.size, source.span, limit=width, multiple=_TILE_MULTIPLE)
    return Tiling(source, along=False, tiles=tiles, parts=parts)


def _sweep_width(fold: Fold, itemsize: int, kept: Walk, reduced: Walk) -> int:
    """Give the number of results in a tile whose lines are read in place."""
    widest = min(
        _SWEEP_BYTES // itemsize,
        _MOST_TOTAL_PARTS // len(fold.total_types),
        _USUAL_TILE if reduced.size <= _FEW_LINES else _WIDEST_SWEEP,
    )
    if reduced.size > _LINES_OF_SMALL_ARRAY:
        return widest
    # Narrower tiles give a small array enough tasks without chunks.
    return min(widest, max(_LEAST_SWEEP_BYTES // itemsize, kept.size // _TILES_OF_SMALL_ARRAY))


def _abreast(layout: Layout, fold: Fold, kept: Walk, reduced: Walk) -> Tiling | None:
    """Read many narrow, packed rows, such as pixels, as one line. Their totals are merged at the end.

    Return None if the rows are not like that.
    """
    row_bytes = kept.run * layout.dtype.itemsize
    are_packed = has_runs(layout, kept, shortest=2) and reduced.run == reduced.size and reduced.step == row_bytes
    if not are_packed:
        return None
    abreast = 1 << (_ABREAST_BYTES // row_bytes).bit_length()  # a power of two, so that they merge by halves
    if row_bytes > _WIDEST_ROW_BYTES or reduced.size < _FEWEST_JOINED_LINES * abreast:
        return None
    positions = Walk.through([(abreast * kept.run, kept.step), *kept.outer_axes], kept.start)
    if positions.run != abreast * kept.run:  # The view overlaps itself, and its outer axis continues the line.
        return None

    line_count, leftover_rows = divmod(reduced.size, abreast)
    lines = Walk.through([(line_count, abreast * row_bytes)], reduced.start)
    return Tiling(
        source=plan_source(layout, lines, positions, in_place=True),
        along=False,
        tiles=Cuts.of(positions.size, positions.run, limit=positions.run),
        parts=Cuts.of(lines.size, lines.size, limit=min(fold.block, _LINES_IN_PLACE)),
        abreast=abreast,
        leftover=leftover_rows * kept.run,
    )


class Workload(NamedTuple):
    """How the panels are shared out. A task folds one chunk for a few tiles."""

    parts_per_chunk: int
    chunks: int
    tiles_per_task: int


def share_out(tiling: Tiling, itemsize: int, totals_bytes: int) -> Workload:
    """Deal the panels into tasks. `totals_bytes` is the size of one tile's totals."""
    tiles = tiling.tiles
    parts = tiling.parts
    panel_bytes = tiles.width * parts.width * itemsize
    tile_bytes = parts.pieces * panel_bytes
    input_bytes = tiles.pieces * tile_bytes

    # With enough tiles for all threads, a tile is best left whole, since chunks have to be merged.
    preferred_bytes = tile_bytes if tiles.pieces >= _ENOUGH_TASKS else input_bytes // _PLENTY_OF_TASKS
    chunk_bytes = max(_TASK_BYTES, _INPUT_PER_CHUNK_TOTAL * totals_bytes, min(preferred_bytes, _LONGEST_TASK_BYTES))
    parts_per_chunk = ceil_div(parts.pieces, max(1, tile_bytes // chunk_bytes))
    cost_per_tile = panel_bytes * parts_per_chunk + RESULT_COST * tiles.width
    return Workload(
        parts_per_chunk=parts_per_chunk,
        chunks=ceil_div(parts.pieces, parts_per_chunk),
        tiles_per_task=max(1, _TASK_BYTES // cost_per_tile),
    )
