"""Plan a median. All three methods select by counting, one byte of an order-preserving key at a time.

short: one slice in each byte lane of a vector
medium: one slice at a time, along its length
long: a sample brackets the median, and one parallel pass keeps what lies inside
"""

from typing import NamedTuple

from tilefold.cpu import panels
from tilefold.cpu.layout import Cuts, Layout, Result, Traversal, Walk, ceil_div, is_inner
from tilefold.cpu.median.long import LongSelection, long_tiling
from tilefold.cpu.median.plan import CELL_LANES, MedianPlan, Selection
from tilefold.cpu.panels import Destination, Source
from tilefold.cpu.runtime.loader import kernel
from tilefold.cpu.runtime.pool import Job
from tilefold.dtypes import DType

__all__ = ["Selection", "plan_median"]

LONGEST_SHORT = 255  # a lane counts in one byte
LONGEST_MEDIUM = 1 << 18

_TASK_ELEMENTS = 1 << 15
_COST_PER_ELEMENT = 12  # in bytes that could be read in the same time


class ShortPlan(NamedTuple):
    median: MedianPlan
    fetch: int


def _short_tiling(layout: Layout, kept: Walk, reduced: Walk) -> tuple[Source, Cuts]:
    itemsize = layout.dtype.itemsize
    source = panels.source(layout, reduced, kept, panels.has_runs(layout, kept, min(kept.size, 4 * CELL_LANES)))
    width = (16 << 10) // (reduced.size * itemsize)
    if is_inner(kept, reduced):  # each line is a stream from memory, and needs some length to get going
        width = max(width, 1024 // itemsize)
    return source, Cuts.of(kept.size, source.span, min(width, 1024), CELL_LANES)


def _medium_tiling(layout: Layout, kept: Walk, reduced: Walk) -> tuple[Source, Cuts] | None:
    itemsize = layout.dtype.itemsize
    lines = min(1024, max(1, (32 << 10) // (reduced.size * itemsize)))
    if not is_inner(reduced, kept):  # read whole cache lines of neighbouring slices
        fit = (panels.PANEL_BYTES - panels.STAGED) // (reduced.size * itemsize + 384)
        if fit < min(kept.run, 64 // itemsize):
            return None
        lines = max(lines, min(fit, 128 // itemsize))
    source = panels.source(layout, kept, reduced, panels.has_runs(layout, reduced, reduced.size))
    return source, Cuts.of(kept.size, kept.size, lines)


def plan_median(
    layout: Layout,
    axes: tuple[int, ...],
    skipna: bool,
    result: Result,
    dtype: DType,
    strides: tuple[tuple[int, ...], ...],
) -> Selection:
    """With strides for two results, the lower middle and its index; for one, the mean of both middles."""
    itemsize, with_indices = layout.dtype.itemsize, len(strides) == 2
    kept = result.kept.walk(layout.shape, layout.strides)
    order = Traversal(axes[::-1]) if with_indices else Traversal.along_memory(layout, axes)
    reduced = order.walk(layout.shape, layout.strides)
    values = panels.destination(result.walk(strides[0]), dtype.itemsize)

    def plan(source: Source, tiles: Cuts, select: str) -> MedianPlan:
        return MedianPlan(
            source=source,
            values=values,
            indices=panels.destination(result.walk(strides[1]), 8) if with_indices else Destination(0, values.walk),
            midpoint=0 if with_indices else kernel("middles.midpoint", layout.dtype, dtype),
            split=kernel("keys.splitter", layout.dtype),
            select=kernel(select),
            length=reduced.size,
            itemsize=itemsize,
            skipna=skipna,
            tiles=tiles,
            tiles_per_task=max(1, _TASK_ELEMENTS // (tiles.width * reduced.size)),
        )

    def job(task: str, median: MedianPlan, whole_plan: tuple[object, ...]) -> Job:
        tasks = ceil_div(median.tiles.pieces, median.tiles_per_task)
        return Job(kernel(task), whole_plan, tasks, kept.size * (reduced.size + 4) * _COST_PER_ELEMENT)

    if reduced.size <= LONGEST_SHORT and kept.size * 16 >= reduced.size:  # else too many lanes would idle
        median = plan(*_short_tiling(layout, kept, reduced), "select_lanes.select")
        return job("median_short.select_tiles", median, ShortPlan(median, kernel("median_short.fetcher", itemsize)))
    if reduced.size <= LONGEST_MEDIUM and (tiling := _medium_tiling(layout, kept, reduced)):
        median = plan(*tiling, "select_line.select")
        return job("median_medium.select_tiles", median, median)
    source, tiles, parts = long_tiling(layout, kept, reduced)
    return LongSelection(layout, plan(source, tiles, "select_line.select"), parts)
