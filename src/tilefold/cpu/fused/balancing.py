"""Balance the NaN, so that every lane's median lies in the same two rows.

A lane's NaNs become the highest key and the lowest key in turn, and so does any padding that makes the number of rows
even. The median is then the two middle rows, or the lower one if the lane has an odd number of valid elements.
"""

from typing import NamedTuple

from tilefold.cpu.runtime.target import has_wide_minimum
from tilefold.cpu.simd.floats import is_nan
from tilefold.cpu.simd.vector import Vec, full, maximum, minimum, ordered_numbers, where
from tilefold.cpu.sort.keys import nan_key, to_elements, to_keys_of_numbers
from tilefold.cpu.sort.strips import load_rows
from tilefold.dtypes import F64, DType, infinity_bits, is_float, sign_bit, signed

# In each lane: the bits that the next NaN becomes, the number of NaNs, and the number of rows with a sign bit.
Tally = tuple[Vec, Vec, Vec]


class Balance(NamedTuple):
    dtype: DType
    skipna: bool
    lanes: int

    @property
    def _keeps_floats(self) -> bool:
        """A float64 is its own key where floats have the quicker minimum."""
        return self.dtype == F64 and not has_wide_minimum()

    @property
    def key_type(self) -> DType:
        return F64 if self._keeps_floats else signed(self.dtype.itemsize)

    @property
    def _highest(self) -> int:
        return infinity_bits(F64) if self._keeps_floats else sign_bit(self.dtype) - 1

    @property
    def _to_other_end(self) -> int:
        """The bits in which the lowest key differs from the highest."""
        return sign_bit(F64) if self._keeps_floats else -1

    def start(self) -> Tally:
        zeros = full(0, signed(self.dtype.itemsize), self.lanes)
        return zeros.like(self._highest), zeros, zeros

    def ends(self) -> tuple[Vec, Vec]:
        """Give the lowest key and the highest."""
        highest, _, _ = self.start()
        return (highest ^ self._to_other_end).view(self.key_type), highest.view(self.key_type)

    def padding(self, tally: Tally) -> tuple[Vec, Tally]:
        """Give a row that stands for no element."""
        filler, nans, negatives = tally
        return filler.view(self.key_type), (filler ^ self._to_other_end, nans, self._count_signs(negatives, filler))

    def keys(self, raw: Vec, tally: Tally) -> tuple[Vec, Tally]:
        """Turn a row of elements into keys."""
        filler, nans, negatives = tally
        bits = raw.view(filler.dtype) if self._keeps_floats else to_keys_of_numbers(raw, self.dtype)
        if is_float(self.dtype):
            is_missing = is_nan(raw, self.dtype)
            nans = nans - is_missing.spread(nans.dtype)
            # Unless it is skipped, a NaN decides its lane's result, and any number will do as its key.
            if self.skipna or self._keeps_floats:
                bits = where(is_missing, filler, bits)
                filler = filler ^ (is_missing.spread(filler.dtype) & self._to_other_end)
        return bits.view(self.key_type), (filler, nans, self._count_signs(negatives, bits))

    def _count_signs(self, negatives: Vec, bits: Vec) -> Vec:
        return negatives - (bits < 0).spread(bits.dtype) if self._keeps_floats else negatives

    def load_rows(self, address: int, count: int) -> list[Vec]:
        return [row.view(self.key_type) for row in load_rows(address, self.dtype.itemsize, count)]

    def exchange(self, a: Vec, b: Vec) -> tuple[Vec, Vec]:
        return ordered_numbers(a, b) if self._keeps_floats else (minimum(a, b), maximum(a, b))

    def has_no_median(self, tally: Tally, length: int) -> Vec:
        _, nans, _ = tally
        return nans == length if self.skipna else nans != 0

    def middles(self, lower: Vec, upper: Vec, half: int, tally: Tally, length: int) -> tuple[Vec, Vec]:
        """Give each lane's two middle elements, or NaN. `lower` and `upper` are the sorted rows around row `half`."""
        filler, _, negatives = tally
        if self._keeps_floats:
            # Floats compare -0 and +0 as equal, so sorting may have confused them. But the signed rows come first.
            lower = where(negatives >= half, abs(lower) * -1, abs(lower))
            upper = where(negatives > half, abs(upper) * -1, abs(upper))
        else:
            lower, upper = to_elements(lower, self.dtype), to_elements(upper, self.dtype)
        upper = where(filler < 0, lower, upper)
        if not is_float(self.dtype):
            return lower, upper
        is_void = self.has_no_median(tally, length)
        nan = to_elements(filler.like(nan_key(self.dtype)), self.dtype)
        return where(is_void, nan, lower), where(is_void, nan, upper)
