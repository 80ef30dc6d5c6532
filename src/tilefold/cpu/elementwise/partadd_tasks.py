"""The tasks of `partadd`."""

from typing import NamedTuple

from tilefold.cpu.access.layout import Cuts, Walk
from tilefold.cpu.access.offsets import piece, tabulate
from tilefold.cpu.access.panels import MAX_LINES, PANEL_BYTES, Destination, PanelSource
from tilefold.cpu.compiler.markers import driver, helper
from tilefold.cpu.runtime.scratch import job_regions
from tilefold.cpu.simd.scalars import call, copy_bytes, get

LARGE, SMALL, OUT = range(3)  # a job's arrays

_scratch = job_regions()
OUT_LINES = _scratch.take(8 * (MAX_LINES + 8))
SUMS = _scratch.take(256 << 10)
LARGE_PANEL, SMALL_PANEL = _scratch.take(PANEL_BYTES), _scratch.take(PANEL_BYTES)


class PartaddPlan(NamedTuple):
    large: PanelSource
    small: PanelSource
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


@helper
def small_lines_before(plan: PartaddPlan, line: int) -> int:
    return line // plan.rows * plan.small_rows + min(line % plan.rows, plan.small_rows)


@driver
def add_panels(plan: PartaddPlan, arrays: int, task: int, scratch: int) -> int:
    large, small, across = plan.large, plan.small, plan.position_cuts.pieces
    large_panel, small_panel = scratch + LARGE_PANEL, scratch + SMALL_PANEL
    first_panel = task * plan.panels_per_task
    for panel in range(first_panel, min(first_panel + plan.panels_per_task, plan.line_cuts.pieces * across)):
        top, lines = piece(plan.line_cuts, panel // across)
        left, count = piece(plan.position_cuts, panel % across)
        call(large.read, large, get(arrays, LARGE), top, lines, left, count, large_panel)
        small_top = small_lines_before(plan, top)
        small_lines = small_lines_before(plan, top + lines) - small_top
        shared = max(0, min(count, plan.small_columns - left))
        if shared and small_lines:
            call(small.read, small, get(arrays, SMALL), small_top, small_lines, left, shared, small_panel)
        tabulate(plan.out_lines, get(arrays, OUT), top, lines, scratch + OUT_LINES)

        row, small_line = top % plan.rows, 0
        for line in range(lines):
            covered = row < plan.small_rows
            out = get(scratch + OUT_LINES, line)
            sums = scratch + SUMS if plan.out.write else out + left * plan.out.walk.step
            a, b = get(large_panel, line), get(small_panel, small_line)
            if plan.stream:
                call(plan.stream, sums, a, b, shared * covered, count, plan.add)
            else:
                call(plan.add, sums, a, b, shared * covered, count)
            if plan.out.write:
                call(plan.out.write, plan.out.walk, out, left, count, sums)
            small_line += covered
            row = 0 if row + 1 == plan.rows else row + 1
    return 0


@driver
def add_narrow_rows(plan: NarrowPlan, arrays: int, task: int, scratch: int) -> int:
    pitch = plan.columns * plan.itemsize
    line, stop = task * plan.lines_per_task, min(plan.lines, (task + 1) * plan.lines_per_task)
    matrix, row = line // plan.rows, line % plan.rows
    while line < stop:
        out, large = get(arrays, OUT) + line * pitch, get(arrays, LARGE) + line * pitch
        covered = row < plan.small_rows
        rows = min(stop - line, (plan.small_rows if covered else plan.rows) - row)
        if covered:
            small = get(arrays, SMALL) + (matrix * plan.small_rows + row) * plan.small_columns * plan.itemsize
            call(plan.add_rows, out, large, small, plan.small_columns, plan.columns, rows, plan.add)
        elif out != large:
            copy_bytes(out, large, rows * pitch)
        line, row = line + rows, row + rows
        if row == plan.rows:
            matrix, row = matrix + 1, 0
    return 0
