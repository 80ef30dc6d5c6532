"""Plan `partadd` as one pass over the lines of the result."""

from typing import NamedTuple

from tilefold.cpu import panels
from tilefold.cpu.layout import Cuts, Layout, Traversal, Walk, ceil_div
from tilefold.cpu.panels import Destination, Source
from tilefold.cpu.runtime.loader import kernel
from tilefold.cpu.runtime.pool import Job

# Regions of a thread's scratch.
OUT_LINES = 0
SUMS = OUT_LINES + 8 * panels.MAX_LINES
LARGE_PANEL = SUMS + (256 << 10)
SMALL_PANEL = LARGE_PANEL + panels.PANEL_BYTES

STREAMED_BYTES = 24 << 20  # with its sources, a result this large outgrows most last-level caches
_TASK_BYTES = 256 << 10
_STAGED_BYTES = 32 << 10


class PartaddPlan(NamedTuple):
    large: Source
    small: Source
    out_lines: Walk
    out: Destination  # for one line; its `write` is 0 if lines are contiguous and need no staging
    add: int
    stream: int  # used in its place, if not 0
    line_cuts: Cuts
    position_cuts: Cuts
    panels_per_task: int
    rows: int  # lines per matrix
    small_rows: int
    small_columns: int


class NarrowPlan(NamedTuple):
    add_rows: int
    add: int
    itemsize: int
    lines: int
    lines_per_task: int
    rows: int
    columns: int
    small_rows: int
    small_columns: int


def _is_packed(x: Layout) -> bool:
    walk = Traversal(tuple(reversed(range(len(x.shape))))).walk(x.shape, x.strides)
    return walk.size > 0 and panels.has_runs(x, walk, walk.size)


def _narrow_job(large: Layout, small: Layout, out: Layout) -> Job | None:
    """For packed rows that fit one vector, where a call per row would cost more than the row."""
    itemsize, (rows, columns), (small_rows, small_columns) = out.dtype.itemsize, out.shape[-2:], small.shape[-2:]
    row_bytes = columns * itemsize
    if row_bytes > 64 or small_columns == columns or not all(map(_is_packed, (large, small, out))):
        return None
    lines, per_task = out.end // row_bytes, _TASK_BYTES // row_bytes
    add_rows = kernel("elementwise.narrow", "add", out.dtype, max(16, 1 << (row_bytes - 1).bit_length()))
    add = kernel("elementwise.binary", "add", out.dtype)
    plan = NarrowPlan(add_rows, add, itemsize, lines, per_task, rows, columns, small_rows, small_columns)
    return Job(
        kernel("adding.add_narrow_rows"),
        plan,
        ceil_div(lines, per_task),
        3 * out.end,
        [x.form for x in (large, small, out)],
    )


def _axis_groups(large: Layout, small: Layout, out: Layout) -> tuple[list[int], list[int]]:
    """The axes that number positions and lines, innermost first, following the result's memory order.

    The small matrix must cover a leading stretch of each line, and a leading stretch of each batch of lines.
    """
    *batch, rows, columns = range(len(out.shape))
    positions, lines = [columns], [rows, *reversed(batch)]
    if out.shape[columns] == 1 or (out.shape[rows] > 1 and abs(out.strides[rows]) < abs(out.strides[columns])):
        positions[0], lines[0] = rows, columns
    while lines and small.shape[positions[-1]] == large.shape[positions[-1]]:
        longer = Traversal((*positions, lines[0]))
        walks = [longer.walk(x.shape, x.strides) for x in (large, small, out)]
        if any(walk.run != walk.size for walk in walks):
            break
        positions.append(lines.pop(0))
    return positions, lines


def _general_job(large: Layout, small: Layout, out: Layout) -> Job:
    itemsize = out.dtype.itemsize
    position_axes, line_axes = _axis_groups(large, small, out)

    def walks(x: Layout) -> tuple[Walk, Walk]:
        return Traversal(tuple(line_axes)).walk(x.shape, x.strides), Traversal(tuple(position_axes)).walk(
            x.shape, x.strides
        )

    def source(x: Layout) -> Source:
        lines, positions = walks(x)
        in_place = panels.has_runs(x, positions, 1) or 0 in x.shape or (positions.size == 1 and not x.swapped)
        return panels.source(x, lines, positions, in_place)

    sources = source(large), source(small)
    lines, positions = walks(out)
    scatters = positions.size > 1 and positions.step != itemsize
    if scatters or any(x.staged for x in sources):
        budget = _STAGED_BYTES // itemsize
        width = budget // min(lines.size, 64 // itemsize, 32)
    else:
        budget = width = _TASK_BYTES // itemsize
    position_cuts = Cuts.of(positions.size, positions.size, width, 64)
    line_cuts = Cuts.of(lines.size, lines.size, min(1024, budget // position_cuts.width))
    panel_count = line_cuts.pieces * position_cuts.pieces
    panels_per_task = max(1, _TASK_BYTES // (line_cuts.width * (position_cuts.width * itemsize + 64)))
    line_bytes = position_cuts.width * itemsize
    streams = not scatters and line_bytes >= 4096 and lines.size * positions.size * itemsize >= STREAMED_BYTES
    plan = PartaddPlan(
        *sources,
        out_lines=lines,
        out=panels.destination(positions, itemsize) if scatters else Destination(0, positions),
        add=kernel("elementwise.binary", "add", out.dtype),
        stream=kernel("elementwise.streaming", "add", out.dtype) if streams else 0,
        line_cuts=line_cuts,
        position_cuts=position_cuts,
        panels_per_task=panels_per_task,
        rows=large.shape[line_axes[0]] if line_axes else 1,
        small_rows=0 if 0 in small.shape else small.shape[line_axes[0]] if line_axes else 1,
        small_columns=sources[1].positions.size,
    )
    work = lines.size * (3 * positions.size * itemsize + 64)
    return Job(
        kernel("adding.add_panels"),
        plan,
        ceil_div(panel_count, panels_per_task),
        work,
        [x.form for x in (large, small, out)],
    )


def plan_partadd(large: Layout, small: Layout, out: Layout) -> Job:
    """A job that takes arrays of these layouts, in this order. The result may not be empty."""
    return _narrow_job(large, small, out) or _general_job(large, small, out)
