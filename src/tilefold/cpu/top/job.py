"""What the kernels for the top k are told, and the steps that they share."""

from typing import NamedTuple

from tilefold.cpu.access.layout import Cuts
from tilefold.cpu.access.masks import BITS_BYTES, Masks
from tilefold.cpu.access.panels import PANEL_BYTES, Destination, PanelSource
from tilefold.cpu.compiler.markers import helper
from tilefold.cpu.runtime.scratch import job_regions
from tilefold.cpu.simd.scalars import call, get

INPUT, VALUES_OUT, INDICES_OUT, WORKSPACES, BATCH, MASKS = range(6)  # a job's arrays
WORK_BYTES = 3 << 20

_scratch = job_regions()
WORK = _scratch.take(WORK_BYTES)
PANEL = _scratch.take(PANEL_BYTES)
BITS = _scratch.take(BITS_BYTES)


class TopJobPlan(NamedTuple):
    source: PanelSource
    masks: Masks
    tiles: Cuts
    tiles_per_task: int
    k: int
    values: Destination  # of the best element of each slice
    indices: Destination
    value_step: int  # bytes from one place in a result to the next
    index_step: int


@helper
def read_panel(plan: TopJobPlan, arrays: int, top: int, lines: int, first: int, count: int, scratch: int) -> None:
    """Read `lines` lines from `top` on and `count` positions from `first` on, with the bits of any masks."""
    if plan.masks.number:
        call(plan.masks.read, plan.masks, arrays + 8 * MASKS, top, lines, first, count, scratch + PANEL, scratch + BITS)
    call(plan.source.read, plan.source, get(arrays, INPUT), top, lines, first, count, scratch + PANEL)
