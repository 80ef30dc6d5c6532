"""Any fold of short, packed slices: transpose them in registers, fold the rows, and apply the ending."""

from collections.abc import Sequence

from tilefold.cpu.access.layout import Layout, Walk
from tilefold.cpu.access.panels import Destination
from tilefold.cpu.compiler.markers import inline
from tilefold.cpu.fold.endings import Recipe
from tilefold.cpu.fold.totals import finished
from tilefold.cpu.fused import tasks
from tilefold.cpu.fused.reading import StripReader
from tilefold.cpu.fused.tasks import VALUES, Kernel
from tilefold.cpu.runtime.loader import kernel
from tilefold.cpu.runtime.pool import Job
from tilefold.cpu.runtime.target import vector_bytes
from tilefold.cpu.simd.memory import store
from tilefold.cpu.simd.vector import any_lane, full
from tilefold.dtypes import F64, Form

# Longer slices fill vectors well enough when each is folded along its own length. This limit decides the order in
# which floats are added, so it is the same on every processor.
_LONGEST = 48
_MOST_LANES = 16  # The totals of more would not fit the registers.


def serves(layout: Layout, kept: Walk, reduced: Walk) -> bool:
    return reduced.size <= _LONGEST and tasks.is_large(kept, reduced) and tasks.is_packed(layout, kept, reduced)


def fold_job(
    layout: Layout,
    kept: Walk,
    reduced: Walk,
    recipe: Recipe,
    parameter: int,
    out: Destination,
    forms: Sequence[Form | None],
) -> Job:
    """The job is abandoned if a result is doubtful."""
    assert reduced.size <= recipe.fold.block
    lanes = min(_MOST_LANES, vector_bytes() // layout.dtype.itemsize)
    tiling = tasks.tiling_for(layout, kept, reduced, lanes, unrolled=True)
    return tasks.fused_job(tiling, kernel(folder, tiling.reader, recipe), parameter, [out], forms)


def folder(reader: StripReader, recipe: Recipe) -> Kernel:
    """Make the kernel. Its settings are the ending's parameter."""
    fold = recipe.fold
    lanes = reader.lanes

    @inline
    def fold_strip(origin: int, at: int, parameter: int, scratch: int) -> int:
        total = fold.widen(fold.partial_of(reader.rows(origin, at)))
        values, doubtful = finished(recipe, total, full(reader.length, F64, lanes), parameter)
        store(scratch + VALUES + at * recipe.result.itemsize, values)
        return 0 if doubtful is None else any_lane(doubtful)

    def compute(parameter: int, origin: int, count: int, scratch: int) -> int:
        doubts = 0
        for first in range(0, count, lanes):
            doubts |= fold_strip(origin, min(first, count - lanes), parameter, scratch)
        return doubts

    return compute
