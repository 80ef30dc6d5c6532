"""Choose the kernels that read an array and its masks, and those that write a result."""

from collections.abc import Sequence

from tilefold.cpu.access import copy, masks, readers
from tilefold.cpu.access.layout import Layout, Mask, Traversal, Walk, is_inner
from tilefold.cpu.access.masks import Masks, MaskSource
from tilefold.cpu.access.panels import Destination, Source
from tilefold.cpu.runtime.loader import kernel
from tilefold.cpu.runtime.records import Packed
from tilefold.sizes import round_up

_SHORTEST_COPIED_RUN = 16
_LONGEST_SHORT_RUN_BYTES = 128


def has_runs(layout: Layout, positions: Walk, shortest: int) -> bool:
    """Whether lines of at least `shortest` elements can be read in place."""
    return positions.step == layout.dtype.itemsize and positions.run >= shortest and not layout.swapped


def _transposing(layout: Layout, lines: Walk, positions: Walk, swap: int) -> Source:
    itemsize, evenly = (
        layout.dtype.itemsize,
        positions.run == positions.size and not positions.table and positions.step > 0,
    )
    loaded = copy.transposed_bytes(itemsize, lines.run)
    height = min(lines.run, loaded // itemsize)
    packed = evenly and lines.run == height and positions.step == height * itemsize
    return Source(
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


def plan_source(layout: Layout, lines: Walk, positions: Walk, in_place: bool) -> Source:
    itemsize = layout.dtype.itemsize
    if in_place:
        return Source(kernel(readers.in_place), False, lines, positions, itemsize)
    swap = kernel(copy.swapper, itemsize) if layout.swapped else 0
    run_bytes = positions.run * itemsize
    if positions.step == itemsize and positions.size > positions.run and run_bytes <= _LONGEST_SHORT_RUN_BYTES:
        size = max(16, 1 << (run_bytes - 1).bit_length())
        movers = kernel(copy.run_gatherer, size), 0, swap
        overrun, runs = round_up(2 * size, 64), Walk.through(positions.outer_axes, positions.start)
        return Source(kernel(readers.short_runs), True, lines, positions, itemsize, layout.end, *movers, overrun, runs)
    if (
        positions.run >= _SHORTEST_COPIED_RUN
        and not positions.table
        and (is_inner(positions, lines) or not positions.step)
    ):
        reader, move, gather = readers.copied, kernel(copy.copier, itemsize), 0
    elif lines.step == itemsize:
        return _transposing(layout, lines, positions, swap)
    else:
        reader, move, gather = readers.gathered, 0, kernel(copy.gatherer, itemsize)
    return Source(kernel(reader), True, lines, positions, itemsize, layout.end, move, gather, swap)


def plan_destination(walk: Walk, itemsize: int) -> Destination:
    return Destination(kernel(copy.scatterer, itemsize), walk)


def plan_masks(given: Sequence[Mask], lines: Traversal, positions: Traversal) -> Masks:
    if not given:
        return Masks()
    sources = tuple(
        Packed(MaskSource(plan_source(layout, layout.walk(lines), layout.walk(positions), False), -hides))
        for layout, hides in given
    )
    return Masks(len(given), kernel(masks.read), Packed(sources))
