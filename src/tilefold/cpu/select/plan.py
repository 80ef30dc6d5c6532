"""Plan a median or quantiles. All three methods select by counting, one byte of an order-preserving key at a time.

short: one slice in each byte lane of a vector
medium: one slice at a time, along its length
long: a sample brackets the median, and one parallel pass keeps what lies inside
"""

from collections.abc import Callable, Sequence

from tilefold.cpu.access import panels
from tilefold.cpu.access.layout import Cuts, Layout, Mask, Result, Traversal, Walk, is_inner
from tilefold.cpu.access.panels import Source
from tilefold.cpu.access.plan import has_runs, plan_source
from tilefold.cpu.runtime.loader import kernel
from tilefold.cpu.runtime.pool import Job
from tilefold.cpu.select import medium, short
from tilefold.cpu.select.job import CELL_LANES, SelectPlan
from tilefold.cpu.select.long_plan import LongSelection, long_tiling
from tilefold.cpu.select.problem import Problem, Selection, Wanted
from tilefold.sizes import ceil_div

LONGEST_SHORT = 255  # a lane counts in one byte
LONGEST_MEDIUM = 1 << 18

_TASK_ELEMENTS = 1 << 15
_COST_PER_ELEMENT = 12  # in bytes that could be read in the same time


def _short_tiling(layout: Layout, kept: Walk, reduced: Walk) -> tuple[Source, Cuts]:
    itemsize = layout.dtype.itemsize
    source = plan_source(layout, reduced, kept, has_runs(layout, kept, min(kept.size, 4 * CELL_LANES)))
    width = (16 << 10) // (reduced.size * itemsize)
    if is_inner(kept, reduced):  # each line is a stream from memory, and needs some length to get going
        width = max(width, 1024 // itemsize)
    return source, Cuts.of(kept.size, source.span, min(width, 1024), CELL_LANES)


def _medium_tiling(layout: Layout, kept: Walk, reduced: Walk) -> tuple[Source, Cuts] | None:
    itemsize = layout.dtype.itemsize
    lines = min(1024, max(1, (32 << 10) // (reduced.size * itemsize)))
    if not is_inner(reduced, kept):  # read neighbouring slices together, at least a transposer's 16 bytes
        fit = (panels.PANEL_BYTES - panels.STAGED) // (reduced.size * itemsize + panels.MOST_PADDING)
        if fit < min(kept.run, 16 // itemsize):
            return None
        stretch = max(128, min(1024, (256 << 10) // reduced.size))  # as long as the second-level cache allows
        lines = max(lines, min(fit, stretch // itemsize))
    source = plan_source(layout, kept, reduced, has_runs(layout, reduced, reduced.size))
    return source, Cuts.of(kept.size, kept.size, lines)


def plan_selection(
    layout: Layout, axes: tuple[int, ...], result: Result, wanted: Wanted, masks: Sequence[Mask] = ()
) -> Selection:
    order = Traversal.along_memory(layout, axes) if wanted.index_strides is None else Traversal(axes[::-1])
    problem = Problem(layout, masks, order, result, wanted)
    kept, reduced = layout.walk(result.kept), layout.walk(order)
    raw = layout._replace(swapped=False)  # bytes are swapped on the way to keys, which saves a pass
    cost = _COST_PER_ELEMENT * max(1, wanted.quantiles)

    def plan(source: Source, tiles: Cuts, in_lanes: bool = False) -> SelectPlan:
        return problem.plan(source, tiles, max(1, _TASK_ELEMENTS // (tiles.width * reduced.size)), in_lanes)

    def job(task: Callable[..., int], selection: SelectPlan, whole_plan: tuple[object, ...]) -> Job:
        tasks = ceil_div(selection.tiles.pieces, selection.tiles_per_task)
        return Job(kernel(task), whole_plan, tasks, kept.size * (reduced.size + 4) * cost, problem.forms)

    if reduced.size <= LONGEST_SHORT and kept.size * 16 >= reduced.size:  # else too many lanes would idle
        selection = plan(*_short_tiling(raw, kept, reduced), in_lanes=True)
        fetch = kernel(short.fetcher, layout.dtype.itemsize)
        return job(short.select_tiles, selection, short.ShortPlan(selection, fetch))
    if reduced.size <= LONGEST_MEDIUM and (tiling := _medium_tiling(raw, kept, reduced)):
        selection = plan(*tiling)
        return job(medium.select_tiles, selection, selection)
    source, tiles, parts = long_tiling(raw, kept, reduced)
    return LongSelection(problem, plan(source, tiles), parts)
