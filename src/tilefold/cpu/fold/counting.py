"""How many floats are not NaN."""

from dataclasses import dataclass

from tilefold.cpu.fold.base import Fold, State
from tilefold.cpu.simd.floats import is_nan
from tilefold.cpu.simd.numbers import Whole
from tilefold.cpu.simd.vector import Vec, across, full
from tilefold.dtypes import I64, DType, signed


@dataclass(frozen=True)
class ValidCount(Fold):
    @property
    def lanes(self) -> int:
        return 32 if self.dtype.itemsize <= 2 else 16

    @property
    def total_types(self) -> tuple[DType, ...]:
        return (I64,)

    def start(self) -> State:
        return (full(0, signed(max(self.dtype.itemsize, 2)), self.lanes),)  # A byte would soon overflow.

    def step(self, partial: State, raw: Vec) -> State:
        return (partial[0] - (~is_nan(raw, self.dtype)).spread(partial[0].dtype),)

    def collapse(self, partial: State) -> State:
        return (across("add", partial[0].astype(I64)),)

    def widen(self, partial: State) -> State:
        return (partial[0].astype(I64),)

    def value(self, total: State) -> Whole:
        return Whole.of(total[0])
