"""Copy chosen positions of an array's first axis, on all threads and from any layout."""

from typing import NamedTuple

import numpy as np

from tilefold.cpu.access.layout import FRAME_STRIDE, Cuts, Layout, Traversal, Walk
from tilefold.cpu.access.offsets import piece
from tilefold.cpu.access.panels import PANEL_BYTES, Source
from tilefold.cpu.access.plan import has_runs, plan_source
from tilefold.cpu.compiler.markers import driver
from tilefold.cpu.runtime.loader import kernel
from tilefold.cpu.runtime.pool import Job
from tilefold.cpu.runtime.scratch import job_regions
from tilefold.cpu.simd.scalars import call, copy_bytes, get
from tilefold.dtypes import Array, unsigned

PANEL = job_regions().take(PANEL_BYTES)
_TASK_BYTES = 64 << 10


class TakePlan(NamedTuple):
    source: Source
    tiles: Cuts  # of the lines
    parts: Cuts


@driver
def copy_panel(plan: TakePlan, arrays: int, task: int, scratch: int) -> int:
    source, panel = plan.source, scratch + PANEL
    (top, lines), (first, count) = (
        piece(plan.tiles, task // plan.parts.pieces),
        piece(plan.parts, task % plan.parts.pieces),
    )
    call(source.read, source, get(arrays, 0), top, lines, first, count, panel)
    for line in range(lines):
        target = get(arrays, 1) + ((top + line) * source.positions.size + first) * source.itemsize
        copy_bytes(target, get(panel, line), count * source.itemsize)
    return 0


def take(x: Array, positions: Array, is_inner: bool) -> Array:
    """`x[positions]`, of which none is out of range or empty. If `is_inner`, that axis is innermost in the copy."""
    layout = Layout((1, *x.shape[1:]), x.strides, unsigned(x.itemsize), False)
    offsets, others = positions * x.strides[0], layout.walk(Traversal(tuple(range(x.ndim - 1, 0, -1))))
    chosen = Walk(len(offsets), 0, len(offsets), FRAME_STRIDE, 1, 0, 0, 0, offsets.ctypes.data)
    lines, along = (others, chosen) if is_inner else (chosen, others)
    source = plan_source(layout, lines, along, has_runs(layout, along, 16))
    parts = Cuts.of(along.size, source.span, _TASK_BYTES // 8 // x.itemsize)
    tiles = Cuts.of(lines.size, lines.size, min(1024, max(1, _TASK_BYTES // (parts.width * x.itemsize))))
    taken = np.empty((*x.shape[1:], len(offsets)) if is_inner else (len(offsets), *x.shape[1:]), x.dtype)
    Job(kernel(copy_panel), TakePlan(source, tiles, parts), tiles.pieces * parts.pieces, 4 * taken.nbytes, ()).run(
        x, taken
    )
    return np.moveaxis(taken, -1, 0) if is_inner else taken
