"""Choose the kernels that read an array and its masks, and those that write a result."""

from collections.abc import Sequence
from functools import partial

from tilefold.cpu.access import copy, masks, readers
from tilefold.cpu.access.layout import Layout, Mask, Traversal, Walk, is_inner
from tilefold.cpu.access.masks import Masks, MaskSource
from tilefold.cpu.access.panels import Destination, PanelSource
from tilefold.cpu.runtime.loader import kernel
from tilefold.cpu.runtime.records import Packed
from tilefold.sizes import round_up

_SHORTEST_COPIED_RUN = 16
_LONGEST_SHORT_RUN_BYTES = 128


def has_runs(layout: Layout, positions: Walk, shortest: int) -> bool:
    """Tell whether lines of at least `shortest` elements can be read in place."""
    return positions.step == layout.dtype.itemsize and positions.run >= shortest and not layout.swapped


def _transposing(layout: Layout, lines: Walk, positions: Walk, swap: int) -> PanelSource:
    """Read lines that lie side by side in memory, a few positions of several lines at a time."""
    itemsize = layout.dtype.itemsize
    evenly = positions.run == positions.size and not positions.table and positions.step > 0
    loaded = copy.transposed_bytes(itemsize, lines.run)
    height = min(lines.run, loaded // itemsize)
    packed = evenly and lines.run == height and positions.step == height * itemsize
    return PanelSource(
        read=kernel(readers.transposed_evenly if evenly else readers.transposed),
        staged=True,
        lines=lines,
        positions=positions,
        itemsize=itemsize,
        end=layout.end,
        move=kernel(copy.transposer, itemsize, height, evenly, packed),
        gather=kernel(copy.copier if evenly else copy.gatherer, itemsize),
        swap=swap,
        loaded=loaded,
        together=copy.transposed_together(itemsize),
    )


def plan_source(layout: Layout, lines: Walk, positions: Walk, in_place: bool) -> PanelSource:
    """Choose the quickest reader for this layout. Unless it is `in_place`, the reader stages a copy."""
    itemsize = layout.dtype.itemsize
    if in_place:
        return PanelSource(kernel(readers.in_place), staged=False, lines=lines, positions=positions, itemsize=itemsize)
    swap = kernel(copy.swapper, itemsize) if layout.swapped else 0
    staging = partial(
        PanelSource, staged=True, lines=lines, positions=positions, itemsize=itemsize, end=layout.end, swap=swap
    )

    run_bytes = positions.run * itemsize
    has_several_runs = positions.step == itemsize and positions.size > positions.run
    if has_several_runs and run_bytes <= _LONGEST_SHORT_RUN_BYTES:
        moved_bytes = max(16, 1 << (run_bytes - 1).bit_length())  # the next power of two, and at least one vector
        return staging(
            read=kernel(readers.short_runs),
            move=kernel(copy.run_gatherer, moved_bytes),
            overrun=round_up(2 * moved_bytes, 64),
            runs=Walk.through(positions.outer_axes, positions.start),
        )
    has_long_runs = positions.run >= _SHORTEST_COPIED_RUN and not positions.table
    if has_long_runs and (is_inner(positions, lines) or not positions.step):
        return staging(read=kernel(readers.copied), move=kernel(copy.copier, itemsize))
    if lines.step == itemsize:
        return _transposing(layout, lines, positions, swap)
    return staging(read=kernel(readers.gathered), gather=kernel(copy.gatherer, itemsize))


def plan_destination(walk: Walk, itemsize: int) -> Destination:
    return Destination(kernel(copy.scatterer, itemsize), walk)


def plan_masks(given: Sequence[Mask], lines: Traversal, positions: Traversal) -> Masks:
    if not given:
        return Masks()
    sources = []
    for layout, hides in given:
        source = plan_source(layout, layout.walk(lines), layout.walk(positions), in_place=False)
        sources.append(Packed(MaskSource(source, flip=-1 if hides else 0)))
    return Masks(len(given), kernel(masks.read), Packed(tuple(sources)))
