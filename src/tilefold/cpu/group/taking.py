"""Copy chosen positions of an array's first axis, on all threads and from any layout."""

from typing import NamedTuple

import numpy as np

from tilefold.cpu.access.layout import Cuts, Layout, Traversal, Walk
from tilefold.cpu.access.offsets import locate, piece
from tilefold.cpu.access.panels import PANEL_BYTES, PanelSource
from tilefold.cpu.access.plan import has_runs, plan_source
from tilefold.cpu.compiler.markers import driver
from tilefold.cpu.runtime.loader import kernel
from tilefold.cpu.runtime.pool import Job
from tilefold.cpu.runtime.scratch import job_regions
from tilefold.cpu.simd.scalars import call, copy_bytes, get
from tilefold.dtypes import Array, unsigned

INPUT, OUTPUT, RUNS = range(3)  # a job's arrays
PANEL = job_regions().take(PANEL_BYTES)
_TASK_BYTES = 64 << 10
_LINE_BYTES = _TASK_BYTES // 8  # at most, in one panel
_MOST_LINES = 1024
_SHORTEST_RUN_IN_PLACE = 16
_SHORTEST_COPIED_RUN = 8  # on average
_COST_PER_BYTE = 4  # in bytes that could be read in the same time


class TakePlan(NamedTuple):
    source: PanelSource
    tiles: Cuts  # of the lines
    parts: Cuts  # of the positions


@driver
def copy_panel(plan: TakePlan, arrays: int, task: int, scratch: int) -> int:
    source = plan.source
    panel = scratch + PANEL
    top, lines = piece(plan.tiles, task // plan.parts.pieces)
    first, count = piece(plan.parts, task % plan.parts.pieces)
    call(source.read, source, get(arrays, INPUT), top, lines, first, count, panel)
    for line in range(lines):
        target = get(arrays, OUTPUT) + ((top + line) * source.positions.size + first) * source.itemsize
        copy_bytes(target, get(panel, line), count * source.itemsize)
    return 0


class RunPlan(NamedTuple):
    lines: Walk
    tiles: Cuts
    runs: int
    line_bytes: int


def copy_runs(plan: RunPlan, arrays: int, task: int, scratch: int) -> int:
    """The array RUNS has each run's offset in a line of the input, and its size."""
    top, lines = piece(plan.tiles, task)
    runs = get(arrays, RUNS)
    for line in range(top, top + lines):
        origin = get(arrays, INPUT) + locate(plan.lines, line)
        target = get(arrays, OUTPUT) + line * plan.line_bytes
        for run in range(plan.runs):
            size = get(runs, 2 * run + 1)
            copy_bytes(target, origin + get(runs, 2 * run), size)
            target += size
    return 0


def _take_runs(x: Array, offsets: Array, others: Walk, taken: Array) -> bool:
    """Copy whole runs of neighbouring positions, as regions and months have. Return False if they are too short."""
    starts = np.flatnonzero(np.diff(offsets, prepend=offsets[0]) != x.itemsize)
    if len(starts) * _SHORTEST_COPIED_RUN > len(offsets):
        return False
    runs = np.stack([offsets[starts], np.diff(starts, append=len(offsets)) * x.itemsize], axis=1)
    line_bytes = len(offsets) * x.itemsize
    plan = RunPlan(others, Cuts.of(others.size, others.size, limit=_TASK_BYTES // line_bytes), len(runs), line_bytes)
    return Job(kernel(copy_runs), plan, plan.tiles.pieces, _COST_PER_BYTE * taken.nbytes, forms=()).run(x, taken, runs)


def take(x: Array, positions: Array, is_inner: bool, leading: int = 1) -> Array:
    """Copy `x[positions]`, which must be in range and not empty. If `is_inner`, that axis is innermost in the copy.

    The positions count in C order through this many `leading` axes.
    """
    other_shape = x.shape[leading:]
    layout = Layout((1, *other_shape), x.strides[leading - 1 :], unsigned(x.itemsize), swapped=False)
    if leading == 1:
        offsets = positions * x.strides[0]
    else:
        offsets = np.dot(x.strides[:leading], np.unravel_index(positions, x.shape[:leading]))
    chosen = Walk.by_table(offsets.ctypes.data, len(offsets))
    others = layout.walk(Traversal(tuple(range(len(other_shape), 0, -1))))  # in C order
    taken = np.empty((*other_shape, len(offsets)) if is_inner else (len(offsets), *other_shape), x.dtype)
    if is_inner and others.size > 1 and _take_runs(x, offsets, others, taken):
        return np.moveaxis(taken, -1, 0)

    lines, along = (others, chosen) if is_inner else (chosen, others)
    source = plan_source(layout, lines, along, in_place=has_runs(layout, along, _SHORTEST_RUN_IN_PLACE))
    parts = Cuts.of(along.size, source.span, limit=_LINE_BYTES // x.itemsize)
    height = min(_MOST_LINES, max(1, _TASK_BYTES // (parts.width * x.itemsize)))
    tiles = Cuts.of(lines.size, lines.size, limit=height)
    plan = TakePlan(source, tiles, parts)
    Job(kernel(copy_panel), plan, tiles.pieces * parts.pieces, _COST_PER_BYTE * taken.nbytes, forms=()).run(x, taken)
    return np.moveaxis(taken, -1, 0) if is_inner else taken
