"""Distances from an anchor near the elements. Moments of those stay accurate however large the mean is."""

from dataclasses import dataclass

from tilefold.cpu.fold.base import Fold
from tilefold.cpu.simd.floats import as_float, two_sum
from tilefold.cpu.simd.vector import Vec, maximum, minimum, where
from tilefold.dtypes import F64, I64, U64, DType, is_float


@dataclass(frozen=True)
class Anchored(Fold):
    skipna: bool = False
    scale: float = 1.0  # multiplies every element

    @property
    def _skips(self) -> bool:
        return self.skipna and is_float(self.dtype)

    @property
    def _anchor_type(self) -> DType:
        """64-bit integers keep their type, since float64 would round them."""
        return self.dtype if self.dtype in (I64, U64) else F64

    def _widened(self, raw: Vec) -> Vec:
        """Give elements in the anchor's type."""
        x = raw if raw.dtype == self._anchor_type else as_float(raw, self.dtype).astype(F64)
        return x if self.scale == 1 else x * self.scale

    def _distance(self, x: Vec, anchor: Vec) -> Vec:
        """Give `x - anchor` in float64. Integers are subtracted exactly, the smaller from the larger."""
        if x.dtype == F64:
            return x - anchor
        size = (maximum(x, anchor) - minimum(x, anchor)).view(U64).astype(F64)
        return where(x < anchor, size * -1, size)

    def _recentred(self, anchor: Vec, offset: Vec) -> tuple[Vec, Vec]:
        """Give the same mean as a new anchor and offset, with the anchor as near to it as its type allows."""
        if anchor.dtype == F64:
            return two_sum(anchor, offset)
        # Falling a little short keeps a rounded offset from carrying the anchor out of its type's range.
        move = (abs(offset) * (1 - 2.0**-30) + 0.5).astype(U64).view(anchor.dtype)
        moved = where(offset < 0, anchor - move, anchor + move)
        return moved, offset - self._distance(moved, anchor)
