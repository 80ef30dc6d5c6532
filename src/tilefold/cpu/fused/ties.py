"""Find where a lane's lower median lies in its slice, as a stable sort would have it.

If j elements that equal the median have lower ranks, its index is that of occurrence number j of its value.
"""

from typing import NamedTuple

from tilefold.cpu.simd.floats import is_nan
from tilefold.cpu.simd.vector import Vec, where
from tilefold.cpu.sort.keys import to_keys
from tilefold.dtypes import DType, is_float, unsigned

# In each lane: how many occurrences are still to be passed before the wanted one, which is negative once that has been
# found; the element where the search stands; and its index.
Search = tuple[Vec, Vec, Vec]


class Ties(NamedTuple):
    dtype: DType
    skipna: bool

    def _comparable(self, raw: Vec) -> Vec:
        """The two zeros are equal here, and a NaN is less than no number."""
        is_narrow_float = is_float(self.dtype) and self.dtype.itemsize <= 2
        return to_keys(raw, self.dtype, ties_zeros=True) if is_narrow_float else raw

    def begin(self, nans: Vec, length: int) -> Vec:
        """Give the median's rank."""
        valid = (nans.like(length) - nans).view(unsigned(self.dtype.itemsize))
        return (valid - 1 >> 1).view(nans.dtype)

    def without_lesser(self, earlier: Vec, raw: Vec, median: Vec) -> Vec:
        """Once this has seen every row, the rank counts only the elements that equal the median."""
        return earlier + (self._comparable(raw) < self._comparable(median)).spread(earlier.dtype)

    def search(self, earlier: Vec, has_no_median: Vec, first_row: Vec, median: Vec) -> Search:
        """Start at row 0. A lane with no median stays there if it skips NaN, and otherwise goes to its first NaN."""
        index = earlier.like(0).view(unsigned(self.dtype.itemsize))
        if not is_float(self.dtype):
            return self._passing(earlier, first_row, median), median, index
        earlier = where(has_no_median, earlier.like(-1 if self.skipna else 0), earlier)
        return self._passing(earlier, first_row, median), first_row, index

    def step(self, search: Search, raw: Vec, median: Vec) -> Search:
        """Move on to the next row, in the lanes that have not found their occurrence."""
        earlier, element, index = search
        is_open = earlier >= 0
        if is_float(self.dtype):  # Only a zero or a NaN can differ from the median in its bits.
            element = where(is_open, raw, element)
        return self._passing(earlier, raw, median), element, index - is_open.spread(index.dtype)

    def _passing(self, earlier: Vec, raw: Vec, median: Vec) -> Vec:
        is_match = self._comparable(raw) == self._comparable(median)
        if is_float(self.dtype) and not self.skipna:
            is_match |= is_nan(raw, self.dtype)
        return earlier + is_match.spread(earlier.dtype)
