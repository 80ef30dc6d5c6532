"""Plan `partadd` as one pass over the lines of the result."""

from tilefold.cpu.access.layout import Cuts, Layout, Traversal, Walk
from tilefold.cpu.access.panels import Destination, PanelSource
from tilefold.cpu.access.plan import has_runs, plan_destination, plan_source
from tilefold.cpu.elementwise import lines as line_kernels
from tilefold.cpu.elementwise import partadd_tasks
from tilefold.cpu.elementwise.partadd_tasks import NarrowPlan, PartaddPlan
from tilefold.cpu.runtime.loader import kernel
from tilefold.cpu.runtime.pool import Job
from tilefold.sizes import ceil_div

STREAMED_BYTES = 24 << 20  # with its sources, a result this large outgrows most last-level caches
_TASK_BYTES = 256 << 10
_STAGED_BYTES = 32 << 10


def _is_packed(x: Layout) -> bool:
    walk = Traversal(tuple(reversed(range(len(x.shape))))).walk(x.shape, x.strides)
    return walk.size > 0 and has_runs(x, walk, walk.size)


def _narrow_job(large: Layout, small: Layout, out: Layout) -> Job | None:
    """For packed rows that fit one vector, where a call per row would cost more than the row."""
    itemsize, (rows, columns), (small_rows, small_columns) = out.dtype.itemsize, out.shape[-2:], small.shape[-2:]
    row_bytes = columns * itemsize
    if row_bytes > 64 or small_columns == columns or not all(map(_is_packed, (large, small, out))):
        return None
    lines, per_task = out.end // row_bytes, _TASK_BYTES // row_bytes
    add_rows = kernel(line_kernels.narrow, "add", out.dtype, max(16, 1 << (row_bytes - 1).bit_length()))
    add = kernel(line_kernels.binary, "add", out.dtype)
    plan = NarrowPlan(add_rows, add, itemsize, lines, per_task, rows, columns, small_rows, small_columns)
    return Job(
        kernel(partadd_tasks.add_narrow_rows),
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

    def source(x: Layout) -> PanelSource:
        lines, positions = walks(x)
        in_place = has_runs(x, positions, 1) or 0 in x.shape or (positions.size == 1 and not x.swapped)
        return plan_source(x, lines, positions, in_place)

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
        out=plan_destination(positions, itemsize) if scatters else Destination(0, positions),
        add=kernel(line_kernels.binary, "add", out.dtype),
        stream=kernel(line_kernels.streaming, "add", out.dtype) if streams else 0,
        line_cuts=line_cuts,
        position_cuts=position_cuts,
        panels_per_task=panels_per_task,
        rows=large.shape[line_axes[0]] if line_axes else 1,
        small_rows=0 if 0 in small.shape else small.shape[line_axes[0]] if line_axes else 1,
        small_columns=sources[1].positions.size,
    )
    work = lines.size * (3 * positions.size * itemsize + 64)
    return Job(
        kernel(partadd_tasks.add_panels),
        plan,
        ceil_div(panel_count, panels_per_task),
        work,
        [x.form for x in (large, small, out)],
    )


def plan_partadd(large: Layout, small: Layout, out: Layout) -> Job:
    """A job that takes arrays of these layouts, in this order. The result may not be empty."""
    return _narrow_job(large, small, out) or _general_job(large, small, out)
