"""Choose how kernels read and write an array.

Arithmetic only ever sees a panel: a table of addresses, each the start of a contiguous line of native elements.
Where the array has such lines the table points into it. Otherwise a reader stages a copy in the thread's scratch.
"""

from typing import NamedTuple

from tilefold.cpu.layout import Layout, Walk, is_inner, round_up
from tilefold.cpu.runtime.loader import kernel

MAX_LINES = 2048 + 64
MAX_POSITIONS = 512  # whose offsets a reader tabulates at a time
FETCH_AHEAD = 32  # positions
# A panel's memory: its table of lines, the reader's own two tables, then staged elements.
# The first table's last word, if not 0, leads from this panel's addresses to input that is worth fetching meanwhile.
TO_NEXT_PANEL = MAX_LINES + 7
ORIGINS = 8 * (TO_NEXT_PANEL + 1)
OFFSETS = 2 * ORIGINS
STAGED = OFFSETS + 8 * (MAX_POSITIONS + FETCH_AHEAD + 64)
PANEL_BYTES = 5 << 19
MOST_PADDING = 384  # bytes by which a staged line's pitch can exceed its elements

_SHORTEST_COPIED_RUN = 16
_LONGEST_SHORT_RUN_BYTES = 128
_NO_WALK = Walk.through(())


class Source(NamedTuple):
    read: int  # (source, data, first line, lines, first position, positions, panel)
    staged: bool  # if not, a panel must lie within one run of `positions`
    lines: Walk
    positions: Walk
    itemsize: int
    end: int = 0  # the offset just past the array
    move: int = 0  # kernels for this size of element
    gather: int = 0
    swap: int = 0
    overrun: int = 0  # bytes that the reader may write past a staged line
    runs: Walk = _NO_WALK  # through the starts of the runs of `positions`

    @property
    def span(self) -> int:
        """The stretch of positions that a panel must stay within."""
        return self.positions.size if self.staged else self.positions.run


class Destination(NamedTuple):
    write: int  # (walk, data, first, count, values)
    walk: Walk


def has_runs(layout: Layout, positions: Walk, shortest: int) -> bool:
    """Whether lines of at least `shortest` elements can be read in place."""
    return positions.step == layout.dtype.itemsize and positions.run >= shortest and not layout.swapped


def source(layout: Layout, lines: Walk, positions: Walk, in_place: bool) -> Source:
    itemsize = layout.dtype.itemsize
    if in_place:
        return Source(kernel("reading.in_place"), False, lines, positions, itemsize)
    gather = kernel("moving.gatherer", itemsize)
    swap = kernel("moving.swapper", itemsize) if layout.swapped else 0
    run_bytes = positions.run * itemsize
    if positions.step == itemsize and positions.size > positions.run and run_bytes <= _LONGEST_SHORT_RUN_BYTES:
        size = max(16, 1 << (run_bytes - 1).bit_length())
        movers = kernel("moving.run_gatherer", size), gather, swap
        overrun, runs = round_up(2 * size, 64), Walk.through(positions.outer_axes, positions.start)
        return Source(
            kernel("reading.short_runs"), True, lines, positions, itemsize, layout.end, *movers, overrun, runs
        )
    if (
        positions.run >= _SHORTEST_COPIED_RUN
        and not positions.table
        and (is_inner(positions, lines) or not positions.step)
    ):
        reader, move = "copied", kernel("moving.copier", itemsize)
    elif lines.step == itemsize:
        reader, move = "transposed", kernel("moving.transposer", itemsize, min(lines.run, 16 // itemsize))
    else:
        reader, move = "gathered", 0
    return Source(kernel(f"reading.{reader}"), True, lines, positions, itemsize, layout.end, move, gather, swap)


def destination(walk: Walk, itemsize: int) -> Destination:
    return Destination(kernel("moving.scatterer", itemsize), walk)
