"""Panels, and the records that tell kernels how to read and write an array.

Arithmetic only ever sees a panel: a table of addresses, each the start of a contiguous line of native elements.
Where the array has such lines the table points into it. Otherwise a reader stages a copy in the thread's scratch.
"""

from typing import NamedTuple

from tilefold.cpu.access.layout import Walk

MAX_LINES = 16384 + 64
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

_NO_WALK = Walk.through(())


class PanelSource(NamedTuple):
    """Tells a kernel how to read an array as panels."""

    read: int  # a kernel of (source, data, first line, lines, first position, positions, panel)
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
    loaded: int = 0  # bytes that a transposer loads at each position
    together: int = 0  # positions that it takes at once

    @property
    def span(self) -> int:
        """The stretch of positions that a panel must stay within."""
        return self.positions.size if self.staged else self.positions.run


class Destination(NamedTuple):
    """Tells a kernel how to write contiguous values to their places in a result."""

    write: int  # a kernel of (walk, data, first, count, values)
    walk: Walk
