"""Choose how kernels read and write an array.

Arithmetic only ever sees a panel: a table of addresses, each the start of a contiguous line of native elements.
Where the array has such lines the table points into it. Otherwise a reader stages a copy in the thread's scratch.
"""

from typing import NamedTuple

from tilefold.cpu.layout import Layout, Walk, is_inner
from tilefold.cpu.runtime.loader import kernel

MAX_LINES = 2048 + 64
MAX_POSITIONS = 512  # whose offsets a reader tabulates at a time
# A panel's memory: its table of lines, the reader's own two tables, then staged elements.
ORIGINS = 8 * MAX_LINES
OFFSETS = 2 * ORIGINS
STAGED = OFFSETS + 8 * (MAX_POSITIONS + 64)
PANEL_BYTES = 5 << 19

_SHORTEST_COPIED_RUN = 16


class Source(NamedTuple):
    read: int  # (source, data, first line, lines, first position, positions, panel)
    staged: bool  # if not, a panel must lie within one run of `positions`
    lines: Walk
    positions: Walk
    end: int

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
        read = kernel("reading.in_place")
    elif positions.run >= _SHORTEST_COPIED_RUN and is_inner(positions, lines):
        read = kernel("reading.copied", itemsize, layout.swapped)
    elif lines.step == itemsize:
        read = kernel("reading.transposed", itemsize, layout.swapped, min(lines.run, 16 // itemsize))
    else:
        read = kernel("reading.gathered", itemsize, layout.swapped)
    return Source(read, not in_place, lines, positions, layout.end)


def destination(walk: Walk, itemsize: int) -> Destination:
    return Destination(kernel("writing.scattered", itemsize), walk)
