"""Read a strip of slices into registers. Row i of a strip has element i of each slice."""

from typing import NamedTuple

from tilefold.cpu.simd.floats import as_elements, load_elements
from tilefold.cpu.simd.memory import load, load_word, prefetch
from tilefold.cpu.simd.shuffles import GROUP_BYTES, concatenate, transpose_groups
from tilefold.cpu.simd.vector import Vec, shuffle
from tilefold.dtypes import DType, unsigned

_CACHE_LINE = 64
# How many bytes ahead to prefetch.
_AHEAD_IN_A_LINE = 256
_AHEAD_OF_PACKED = 2048
_LONGEST_SHUFFLED = 4  # For strides up to this, LLVM knows shuffles that beat a transposition.


class StripReader(NamedTuple):
    """`origin` is the address of the first slice if the slices are packed, and otherwise that of a panel."""

    dtype: DType
    swapped: bool
    length: int  # 0 if the kernel serves any length
    lanes: int
    is_packed: bool  # whether each slice is contiguous, and follows the one before it with no gap

    def row(self, panel: int, line: int, at: int) -> Vec:
        """Read one row from a panel, for the slices from `at` on."""
        return load_elements(load_word(panel, line) + at * self.dtype.itemsize, self.dtype, self.lanes, self.swapped)

    def rows(self, origin: int, at: int) -> list[Vec]:
        """Read all rows of the slices from `at` on."""
        if not self.is_packed:
            rows = []
            for line in range(self.length):
                prefetch(load_word(origin, line) + at * self.dtype.itemsize + _AHEAD_IN_A_LINE)
                rows.append(self.row(origin, line, at))
            return rows
        slice_bytes = self.length * self.dtype.itemsize
        strip = origin + at * slice_bytes
        for offset in range(0, self.lanes * slice_bytes, _CACHE_LINE):
            prefetch(strip + offset + _AHEAD_OF_PACKED)
        rows = self._shuffled(strip) if self.length <= _LONGEST_SHUFFLED else self._transposed(strip)
        return [as_elements(row, self.dtype, self.swapped) for row in rows]

    def _shuffled(self, strip: int) -> list[Vec]:
        whole = load(strip, unsigned(self.dtype.itemsize), self.length * self.lanes)
        return [shuffle(whole, range(row, whole.lanes, self.length)) for row in range(self.length)]

    def _transposed(self, strip: int) -> list[Vec]:
        """Transpose squares of 16 bytes a side. The last square overlaps the one before it."""
        side = GROUP_BYTES // self.dtype.itemsize
        rows: list[Vec] = []
        while len(rows) < self.length:
            first = max(0, min(len(rows), self.length - side))
            groups = [self._group(strip, lane * self.length + first) for lane in range(self.lanes)]
            square = transpose_groups([concatenate(groups[place::side]) for place in range(side)])
            rows += square[len(rows) - first : self.length - first]
        return rows

    def _group(self, strip: int, first: int) -> Vec:
        """Load 16 bytes from the strip's element `first` on. No load passes the strip's end."""
        itemsize = self.dtype.itemsize
        side = GROUP_BYTES // itemsize
        start = min(first, self.length * self.lanes - side)
        group = load(strip + start * itemsize, unsigned(itemsize), side)
        return shuffle(group, [min(lane + first - start, side - 1) for lane in range(side)])
