"""What every fold provides."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, TypeAlias

from tilefold.cpu.simd.numbers import Number
from tilefold.cpu.simd.shuffles import halves
from tilefold.cpu.simd.vector import Vec
from tilefold.dtypes import DType

State: TypeAlias = tuple[Vec, ...]

STEPS_PER_RELAX = 4
HIDDEN_WEIGHT = -1  # the bits of a NaN that no weight is left with


@dataclass(frozen=True)
class Fold(ABC):
    """How one kind of reduction accumulates, in two stages.

    A *partial* is cheap and narrow, and takes at most `block` steps in each lane.
    A *total* is wide enough for any number of partials.
    """

    dtype: DType

    # What a step is given beside the elements. Such a fold defines `step_with` in place of `step`.
    takes_positions: ClassVar[bool] = False  # counted from the start of the panel, in the C order of the reduced axes
    takes_weights: ClassVar[bool] = False  # as float64; HIDDEN_WEIGHT marks a hidden element

    @property
    def lanes(self) -> int:
        """The same on every processor, since it sets the order in which floats are added."""
        return 16

    @property
    def block(self) -> int:
        return 1 << 14

    @property
    @abstractmethod
    def total_types(self) -> tuple[DType, ...]: ...

    @abstractmethod
    def start(self) -> State:
        """The partial of no elements."""

    def step(self, partial: State, raw: Vec) -> State:
        raise NotImplementedError

    def step_with(self, partial: State, raw: Vec, extra: Vec) -> State:
        raise NotImplementedError

    def moved(self, total: State, origin: int) -> State:
        """With positions that count from the start of the slice, given that of the panel."""
        return total

    def relax(self, partial: State) -> State:
        """Called at least every STEPS_PER_RELAX steps, and after the last."""
        return partial

    def combine(self, a: State, b: State) -> State:
        """Join two partials."""
        return tuple(x + y for x, y in zip(a, b, strict=True))

    def collapse(self, partial: State) -> State:
        """Join a partial's lanes into one."""
        while partial[0].lanes > 1:
            low, high = zip(*map(halves, partial), strict=True)
            partial = self.combine(low, high)
        return partial

    def total_of_lanes(self, partial: State) -> State:
        """One total for all of a partial's lanes."""
        return self.widen(self.collapse(partial))

    def widen(self, partial: State) -> State:
        """The total of one partial."""
        return partial

    def merge(self, a: State, b: State) -> State:
        """Join two totals."""
        return self.combine(a, b)

    @abstractmethod
    def value(self, total: State) -> Number: ...

    def counted(self, total: State) -> Vec | None:
        """How many elements went into the total, where the fold leaves some out and counts."""
        return None

    def doubtful(self, total: State) -> Vec | None:
        """Lanes that may have overflowed or underflowed, and call for the careful form of this fold."""
        return None
