"""Cut an input into tiles of slices, and run a fused kernel on each."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from tilefold.cpu.access.layout import Cuts, Layout, Walk
from tilefold.cpu.access.offsets import locate, piece
from tilefold.cpu.access.panels import PANEL_BYTES, Destination, PanelSource
from tilefold.cpu.access.plan import has_runs, plan_source
from tilefold.cpu.compiler.markers import driver
from tilefold.cpu.fused.reading import StripReader
from tilefold.cpu.runtime.loader import kernel
from tilefold.cpu.runtime.pool import Job
from tilefold.cpu.runtime.scratch import job_regions
from tilefold.cpu.simd.scalars import call, get
from tilefold.dtypes import Form
from tilefold.sizes import ceil_div

FEWEST_ELEMENTS = 1 << 19  # A smaller input takes so little time that a kernel of its own would never pay.
STRIPS_BYTES = 2 << 20

INPUT, VALUES_OUT, INDICES_OUT = range(3)  # a job's arrays
_MOST_LANES = 64
_WIDEST_TILE = 2048
_STAGED_BYTES = 16 << 10  # A copied panel of this size stays in the first-level cache.
_LARGEST_PANEL_BYTES = 256 << 10  # The strips of such a panel stay in the second-level cache.
_STREAM_BYTES = 2048  # A line that comes from memory needs about this length to get going.
_TASK_ELEMENTS = 1 << 16
_COST_PER_ELEMENT = 8  # in bytes that could be read in the same time

_scratch = job_regions()
VALUES = _scratch.take(8 * (_WIDEST_TILE + 2 * _MOST_LANES))
INDICES = _scratch.take(8 * (_WIDEST_TILE + 2 * _MOST_LANES))
STRIPS = _scratch.take(STRIPS_BYTES)  # for those that do not fit the registers
PANEL = _scratch.take(PANEL_BYTES)

# A kernel takes its settings, the origin and number of its slices, and the scratch, where it leaves their results.
# It returns nonzero to abandon the job.
Kernel = Callable[[int, int, int, int], int]


class Tiling(NamedTuple):
    reader: StripReader
    source: PanelSource  # Its `read` is 0 for packed slices, which need no panel.
    tiles: Cuts


class FusedPlan(NamedTuple):
    source: PanelSource
    tiles: Cuts
    tiles_per_task: int
    compute: int
    settings: int
    values: Destination
    indices: Destination  # Its `write` is 0 if there are none.


def is_large(kept: Walk, reduced: Walk) -> bool:
    return kept.size >= _MOST_LANES and reduced.size > 1 and kept.size * reduced.size >= FEWEST_ELEMENTS


def is_packed(layout: Layout, kept: Walk, reduced: Walk) -> bool:
    itemsize = layout.dtype.itemsize
    is_contiguous = reduced.step == itemsize and reduced.run == reduced.size
    return is_contiguous and kept.step == reduced.size * itemsize and kept.run >= _MOST_LANES


def tiling_for(layout: Layout, kept: Walk, reduced: Walk, lanes: int, unrolled: bool) -> Tiling:
    """An `unrolled` kernel is compiled for one length. Only such a kernel can read packed slices in place."""
    itemsize = layout.dtype.itemsize
    packed = unrolled and is_packed(layout, kept, reduced)
    reader = StripReader(layout.dtype, layout.swapped, reduced.size if unrolled else 0, lanes, packed)
    if packed:
        source = PanelSource(read=0, staged=False, lines=reduced, positions=kept, itemsize=itemsize)
    else:
        raw = layout._replace(swapped=False)  # The strip's reader swaps the bytes.
        source = plan_source(raw, reduced, kept, in_place=has_runs(raw, kept, 4 * lanes))
    if source.staged:
        width = _STAGED_BYTES // (reduced.size * itemsize)
    elif unrolled:
        width = _TASK_ELEMENTS // reduced.size
    else:
        width = min(_STREAM_BYTES, _LARGEST_PANEL_BYTES // reduced.size) // itemsize
    tiles = Cuts.of(kept.size, source.span, limit=min(width, _WIDEST_TILE), multiple=lanes)
    return Tiling(reader, source, tiles)


def fused_job(
    tiling: Tiling, compute: int, settings: int, outs: Sequence[Destination], forms: Sequence[Form | None]
) -> Job:
    """The job takes the input, the values and any indices. `outs` tells how to write the last two."""
    _, source, tiles = tiling
    length = source.lines.size
    values, *indices = outs
    plan = FusedPlan(
        source=source,
        tiles=tiles,
        tiles_per_task=max(1, _TASK_ELEMENTS // (tiles.width * length)),
        compute=compute,
        settings=settings,
        values=values,
        indices=indices[0] if indices else values._replace(write=0),
    )
    work = source.positions.size * length * _COST_PER_ELEMENT
    return Job(kernel(run_tiles), plan, ceil_div(tiles.pieces, plan.tiles_per_task), work, forms)


@driver
def run_tiles(plan: FusedPlan, arrays: int, task: int, scratch: int) -> int:
    source = plan.source
    data = get(arrays, INPUT)
    for tile in range(task * plan.tiles_per_task, min((task + 1) * plan.tiles_per_task, plan.tiles.pieces)):
        first, count = piece(plan.tiles, tile)
        if source.read:
            origin = scratch + PANEL
            call(source.read, source, data, 0, source.lines.size, first, count, origin)
        else:
            origin = data + source.lines.start + locate(source.positions, first)
        if call(plan.compute, plan.settings, origin, count, scratch):
            return 1
        call(plan.values.write, plan.values.walk, get(arrays, VALUES_OUT), first, count, scratch + VALUES)
        if plan.indices.write:
            call(plan.indices.write, plan.indices.walk, get(arrays, INDICES_OUT), first, count, scratch + INDICES)
    return 0
