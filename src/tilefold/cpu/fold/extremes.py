"""The largest and the smallest element, and the largest magnitude."""

from dataclasses import dataclass

from tilefold.cpu.fold.base import Fold, State
from tilefold.cpu.simd.floats import storage
from tilefold.cpu.simd.numbers import Number, as_number
from tilefold.cpu.simd.vector import Vec, across, full, maximum, minimum, where
from tilefold.dtypes import DType, infinity_bits, integer_range, is_float, nan_count, sign_bit, signed, unsigned


@dataclass(frozen=True)
class Extreme(Fold):
    """Compares integer keys, in which -0 is below +0.

    A float's ordered bits put NaNs at both ends. Adding their number, with wrap-around, moves them all to one:
    the winning end to propagate them, the losing end to skip them.
    """

    largest: bool
    skipna: bool = False

    @property
    def lanes(self) -> int:
        return max(16, 64 // self.dtype.itemsize)

    @property
    def total_types(self) -> tuple[DType, ...]:
        return (signed(self.dtype.itemsize) if is_float(self.dtype) else storage(self.dtype),)

    @property
    def _rotation(self) -> int:
        return nan_count(self.dtype) * (1 if self.largest == self.skipna else -1)

    def _flip_negatives(self, bits: Vec) -> Vec:
        return bits ^ (bits < 0).spread(bits.dtype) & sign_bit(self.dtype) - 1

    def start(self) -> State:
        (key_type,) = self.total_types
        return (full(integer_range(key_type)[not self.largest], key_type, self.lanes),)

    def key(self, raw: Vec) -> Vec:
        return self._flip_negatives(raw.view(self.total_types[0])) + self._rotation if is_float(self.dtype) else raw

    def step(self, partial: State, raw: Vec) -> State:
        return self.combine(partial, (self.key(raw),))

    def combine(self, a: State, b: State) -> State:
        return ((maximum if self.largest else minimum)(a[0], b[0]),)

    def collapse(self, partial: State) -> State:
        return (across("max" if self.largest else "min", partial[0]),)

    def element(self, total: State) -> Vec:
        bits = self._flip_negatives(total[0] - self._rotation) if is_float(self.dtype) else total[0]
        return bits.view(storage(self.dtype))

    def value(self, total: State) -> Number:
        return as_number(self.element(total), self.dtype)


@dataclass(frozen=True)
class LargestMagnitude(Fold):
    """Without its sign, a float's bits order as an integer's do, with NaN above infinity."""

    skipna: bool = False

    @property
    def lanes(self) -> int:
        return max(16, 64 // self.dtype.itemsize)

    @property
    def total_types(self) -> tuple[DType, ...]:
        return (unsigned(self.dtype.itemsize),)

    def start(self) -> State:
        return (full(0, self.total_types[0], self.lanes),)

    def step(self, partial: State, raw: Vec) -> State:
        if not is_float(self.dtype):
            return self.combine(partial, (abs(raw).view(self.total_types[0]),))
        bits = raw.view(self.total_types[0]) & sign_bit(self.dtype) - 1
        return self.combine(partial, (where(bits <= infinity_bits(self.dtype), bits, 0) if self.skipna else bits,))

    def combine(self, a: State, b: State) -> State:
        return (maximum(a[0], b[0]),)

    def collapse(self, partial: State) -> State:
        return (across("max", partial[0]),)

    def value(self, total: State) -> Number:
        return as_number(total[0].view(storage(self.dtype)) if is_float(self.dtype) else total[0], self.dtype)
