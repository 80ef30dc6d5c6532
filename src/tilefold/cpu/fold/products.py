"""Products."""

from dataclasses import dataclass

from tilefold.cpu.fold.base import Fold, State
from tilefold.cpu.simd.floats import as_float, power_of_two
from tilefold.cpu.simd.numbers import Real, Whole
from tilefold.cpu.simd.vector import Vec, full, maximum, minimum, where
from tilefold.dtypes import F64, I64, U64, DType, is_float

_BIAS = 1023


def _split(x: Vec) -> State:
    """A normal float64 as a fraction from 1 to 2 and an exponent. Zero, infinity and NaN stay as they are."""
    field = (x.view(U64) >> 52).view(I64) & 0x7FF
    exponent = where((field + 1 & 0x7FE) != 0, field - _BIAS, 0)
    return (x.view(I64) - (exponent << 52)).view(F64), exponent


@dataclass(frozen=True)
class FloatProduct(Fold):
    """Keeps the exponent apart, since a product that passes through overflow or the subnormals loses digits."""

    skipna: bool = False

    @property
    def total_types(self) -> tuple[DType, ...]:
        return F64, I64

    def start(self) -> State:
        return full(1, F64, self.lanes), full(0, I64, self.lanes)

    def step(self, partial: State, raw: Vec) -> State:
        x = as_float(raw, self.dtype)
        if self.skipna:
            x = where(x == x, x, 1)
        if self.dtype != F64:  # STEPS_PER_RELAX narrower factors cannot leave float64's normal range
            return partial[0] * x.astype(F64), partial[1]
        subnormal = abs(x) < 2.0**-1022
        fraction, exponent = _split(where(subnormal, x * 2.0**64, x))
        return partial[0] * fraction, partial[1] + exponent + (subnormal.spread(I64) & -64)

    def relax(self, partial: State) -> State:
        fraction, exponent = _split(partial[0])
        return fraction, partial[1] + exponent

    def combine(self, a: State, b: State) -> State:
        return a[0] * b[0], a[1] + b[1]

    def merge(self, a: State, b: State) -> State:
        return self.relax(self.combine(a, b))

    def value(self, total: State) -> Real:
        exponent = maximum(minimum(total[1], 1200), -1200)
        product = total[0] * power_of_two(exponent >> 1) * power_of_two(exponent - (exponent >> 1))
        return Real(product if is_float(self.dtype) else product + 0.0)  # integers have no -0


@dataclass(frozen=True)
class ModerateProduct(FloatProduct):
    """For float64 factors within 2**-128 to 2**128, which need no splitting. Any other makes the result doubtful."""

    @property
    def total_types(self) -> tuple[DType, ...]:
        return F64, I64, I64

    def start(self) -> State:
        return *super().start(), full(0, I64, self.lanes)

    def step(self, partial: State, raw: Vec) -> State:
        x = where(raw == raw, raw, 1) if self.skipna else raw
        return partial[0] * x, partial[1], partial[2] | x.view(I64) - (_BIAS - 128 << 52)

    def relax(self, partial: State) -> State:
        exponent = (partial[0].view(U64) >> 52 & 0x7FF).view(I64) - _BIAS
        return (partial[0].view(I64) - (exponent << 52)).view(F64), partial[1] + exponent, partial[2]

    def combine(self, a: State, b: State) -> State:
        return *super().combine(a, b), a[2] | b[2]

    def doubtful(self, total: State) -> Vec:
        return (total[2] & 0x700 << 52) != 0


@dataclass(frozen=True)
class WrappingProduct(Fold):
    """Right in its low 64 bits."""

    @property
    def total_types(self) -> tuple[DType, ...]:
        return (U64,)

    def start(self) -> State:
        return (full(1, U64, self.lanes),)

    def step(self, partial: State, raw: Vec) -> State:
        return (partial[0] * raw.astype(U64),)

    def combine(self, a: State, b: State) -> State:
        return (a[0] * b[0],)

    def value(self, total: State) -> Whole:
        return Whole.of(total[0])
