"""Integer results that can outgrow any fixed width."""

from dataclasses import dataclass

from tilefold.cpu.fold.base import Fold, State
from tilefold.cpu.simd.numbers import Whole
from tilefold.cpu.simd.vector import Vec
from tilefold.dtypes import F64, DType


@dataclass(frozen=True)
class Saturating(Fold):
    """Runs two folds side by side: one has the low 64 bits, and the other's float tells whether they are all."""

    wrapping: Fold
    estimate: Fold

    @property
    def block(self) -> int:
        return min(self.wrapping.block, self.estimate.block)

    @property
    def total_types(self) -> tuple[DType, ...]:
        return self.wrapping.total_types + self.estimate.total_types

    def _apart(self, state: State) -> tuple[State, State]:
        size = len(self.wrapping.total_types)  # its partials have as many parts
        return state[:size], state[size:]

    def start(self) -> State:
        return self.wrapping.start() + self.estimate.start()

    def step(self, partial: State, raw: Vec) -> State:
        low, rough = self._apart(partial)
        return self.wrapping.step(low, raw) + self.estimate.step(rough, raw)

    def relax(self, partial: State) -> State:
        low, rough = self._apart(partial)
        return low + self.estimate.relax(rough)

    def combine(self, a: State, b: State) -> State:
        (a_low, a_rough), (b_low, b_rough) = self._apart(a), self._apart(b)
        return self.wrapping.combine(a_low, b_low) + self.estimate.combine(a_rough, b_rough)

    def total_of_lanes(self, partial: State) -> State:
        low, rough = self._apart(partial)
        return self.wrapping.total_of_lanes(low) + self.estimate.total_of_lanes(rough)

    def widen(self, partial: State) -> State:
        low, rough = self._apart(partial)
        return self.wrapping.widen(low) + self.estimate.widen(rough)

    def merge(self, a: State, b: State) -> State:
        (a_low, a_rough), (b_low, b_rough) = self._apart(a), self._apart(b)
        return self.wrapping.merge(a_low, b_low) + self.estimate.merge(a_rough, b_rough)

    def value(self, total: State) -> Whole:
        low, rough = self._apart(total)
        return Whole.unwrap(low[0], self.estimate.value(rough).convert(F64))
