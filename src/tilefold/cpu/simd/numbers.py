"""Results before their one rounding: 128-bit integers, and floats with room beyond float64's exponent."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypeAlias

from tilefold.cpu.simd.floats import as_float, from_float, round_to_integer, round_to_odd, two_sum
from tilefold.cpu.simd.vector import Vec, maximum, minimum, sqrt, where
from tilefold.dtypes import BOOL, F64, I64, U8, U64, DType, integer_range, is_float


@dataclass(eq=False)
class Real:
    """`value * scale**2`, with `scale` a power of two."""

    value: Vec
    scale: Vec | float = 1.0

    def divide(self, count: Vec, result: DType) -> Number:
        return Real(self.value / count, self.scale)

    def root(self) -> Real:
        return Real(sqrt(self.value) * self.scale)

    def convert(self, dtype: DType) -> Vec:
        return from_float(self.value * self.scale * self.scale, dtype)


@dataclass(eq=False)
class Whole:
    """`high * 2**64 + low`, with `low` unsigned."""

    low: Vec
    high: Vec

    @staticmethod
    def of(x: Vec) -> Whole:
        low = x.astype(U64)
        return Whole(low, low.view(I64) >> 63 if x.dtype.kind == "i" else low.view(I64).like(0))

    @staticmethod
    def unwrap(low: Vec, estimate: Vec) -> Whole:
        """The integer near `estimate` with these low 64 bits. One far beyond 64 bits only stays far beyond."""
        bounded = maximum(minimum(estimate, 2.0**80), -(2.0**80))
        return Whole(low, round_to_integer((bounded - low.astype(F64)) * 2.0**-64).astype(I64))

    def __add__(self, other: Whole) -> Whole:
        low = self.low + other.low
        return Whole(low, self.high + other.high + (low < self.low).astype(I64))

    def _as_two_floats(self) -> tuple[Vec, Vec]:
        upper = small_to_float(self.high) * 2.0**64 + small_to_float(self.low >> 48) * 2.0**48
        return two_sum(upper, small_to_float(self.low & (1 << 48) - 1))

    def plus_fraction(self, fraction: Vec) -> Real:
        nearest, lost = self._as_two_floats()
        return Real(nearest + (lost + fraction))

    def rounded_to_odd(self) -> Vec:
        """A float64 that rounds to any narrower float as this number itself would."""
        nearest, lost = self._as_two_floats()
        return round_to_odd(nearest, nearest * lost < 0, lost != 0)

    def divide(self, count: Vec, result: DType) -> Number:
        estimate = self._as_two_floats()[0] / count
        if is_float(result) or result == BOOL:
            return Real(estimate)
        # Float64 cannot hold a 64-bit quotient, so correct it by the exact remainder.
        # Starting from an even number keeps ties going to even.
        even = round_to_integer(estimate * 0.25).astype(I64) << 2
        remainder = self.low.view(I64) - even * count.astype(I64)
        return Whole.unwrap((even + round_to_integer(remainder.astype(F64) / count).astype(I64)).view(U64), estimate)

    def root(self) -> Real:
        return Real(self._as_two_floats()[0]).root()

    def overflows(self, dtype: DType) -> Vec:
        """Tell the lanes that do not fit `dtype`, which is int64 or uint64."""
        return self.high != {I64: self.low.view(I64) >> 63, U64: self.high.like(0)}[dtype]

    def convert(self, dtype: DType) -> Vec:
        if dtype == BOOL:
            return ((self.low | self.high.view(U64)) != 0).astype(U8)
        if is_float(dtype):
            return from_float(self._as_two_floats()[0] if dtype == F64 else self.rounded_to_odd(), dtype)
        if dtype == U64:
            return where(self.high == 0, self.low, (self.high > 0).spread(U64))
        lowest, highest = integer_range(dtype)
        low = self.low.view(I64)
        beyond = where(self.high < 0, low.like(lowest), highest)
        return where(self.high == low >> 63, maximum(minimum(low, highest), lowest), beyond).astype(dtype)


Number: TypeAlias = Real | Whole


def as_number(raw: Vec, dtype: DType) -> Number:
    return Real(as_float(raw, dtype).astype(F64)) if is_float(dtype) else Whole.of(raw)


def small_to_float(x: Vec) -> Vec:
    """Integers below 2**51 in magnitude. Only AVX-512 and NEON convert 64-bit lanes directly."""
    return (x.view(I64) + 0x4338000000000000).view(F64) - 1.5 * 2.0**52
