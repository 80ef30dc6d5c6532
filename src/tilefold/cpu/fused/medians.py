"""Plan the median of many short slices, with no masks."""

from collections.abc import Sequence

from tilefold.cpu.access.layout import Layout, Walk
from tilefold.cpu.access.panels import Destination
from tilefold.cpu.fused import long_medians, short_medians, tasks
from tilefold.cpu.fused.middles import Median
from tilefold.cpu.runtime.loader import kernel
from tilefold.cpu.runtime.pool import Job
from tilefold.cpu.runtime.records import Packed
from tilefold.cpu.runtime.target import vector_bytes
from tilefold.dtypes import Form

LONGEST = 2048
_LONGEST_UNROLLED = 32  # The time to compile a network grows faster than its size.


def median_job(
    layout: Layout, kept: Walk, reduced: Walk, median: Median, outs: Sequence[Destination], forms: Sequence[Form | None]
) -> Job:
    unrolled = reduced.size <= _LONGEST_UNROLLED
    tiling = tasks.tiling_for(layout, kept, reduced, vector_bytes() // layout.dtype.itemsize, unrolled)
    if unrolled:
        return tasks.fused_job(tiling, kernel(short_medians.in_registers, tiling.reader, median), 0, outs, forms)
    halves = long_medians.halves_of(reduced.size, median.has_index)
    assert halves.pitch * (tiling.tiles.widest // tiling.reader.lanes + 1) <= tasks.STRIPS_BYTES
    return tasks.fused_job(tiling, kernel(long_medians.in_blocks, tiling.reader, median), Packed(halves), outs, forms)
