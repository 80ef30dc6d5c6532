"""The base class of the folds. Their methods run while a kernel compiles, and emit its vector instructions."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, TypeAlias

from tilefold.cpu.simd.numbers import Number
from tilefold.cpu.simd.shuffles import halves
from tilefold.cpu.simd.vector import Vec, shuffle
from tilefold.dtypes import DType

State: TypeAlias = tuple[Vec, ...]  # a partial or a total, with one vector for each of its parts

STEPS_PER_RELAX = 4
HIDDEN_WEIGHT = -1  # These bits are a NaN that no real weight has, once the weights are staged.


@dataclass(frozen=True)
class Fold(ABC):
    """How one kind of reduction accumulates, in two stages.

    A *partial* is cheap and narrow, and takes at most `block` steps in each lane.
    A *total* is wide enough for any number of partials.
    """

    dtype: DType

    # A step may be given positions or weights beside the elements. The fold then defines `step_with`, and not `step`.
    takes_positions: ClassVar[bool] = False  # counted from the start of the panel, in the C order of the reduced axes
    takes_weights: ClassVar[bool] = False  # as float64; HIDDEN_WEIGHT marks a hidden element

    @property
    def lanes(self) -> int:
        """The width of a step. It sets the order in which floats are added, so it is the same on every processor."""
        return 16

    @property
    def block(self) -> int:
        """The most steps that a partial may take."""
        return 1 << 14

    @property
    @abstractmethod
    def total_types(self) -> tuple[DType, ...]:
        """The type of each part of a total."""

    @abstractmethod
    def start(self) -> State:
        """Give the partial of no elements."""

    def start_in(self, lanes: int) -> State:
        """Do as `start` does, for another number of lanes."""
        return tuple(shuffle(part, [0] * lanes) for part in self.start())

    def step(self, partial: State, raw: Vec) -> State:
        """Take one more element into each lane. `raw` has the elements as they are stored."""
        raise NotImplementedError

    def step_with(self, partial: State, raw: Vec, extra: Vec) -> State:
        """Do as `step` does, given the elements' positions or weights too."""
        raise NotImplementedError

    def settled(self) -> Fold:
        """Give a fold with the same partials and a cheaper step, for use once no lane is `unsettled`.

        The positions that it is given must ascend.
        """
        return self

    def unsettled(self, partial: State) -> Vec | None:
        """Mark the lanes that still need this fold's own step, or give None if none ever does.

        A fold that marks any must have no need to `relax`.
        """
        return None

    def partial_of(self, rows: Sequence[Vec]) -> State:
        """Fold whole slices, one in each lane. There may be any number of lanes, and up to `block` rows."""
        partial = self.start_in(rows[0].lanes)
        for first in range(0, len(rows), STEPS_PER_RELAX):
            for raw in rows[first : first + STEPS_PER_RELAX]:
                partial = self.step(partial, raw)
            partial = self.relax(partial)
        return partial

    def moved(self, total: State, origin: int) -> State:
        """Make a total's positions count from the start of the slice. Its panel starts at `origin` there."""
        return total

    def relax(self, partial: State) -> State:
        """Bring a partial back into its safe range. Loops call this every STEPS_PER_RELAX steps, and after the last."""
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
        """Make one total from all of a partial's lanes."""
        return self.widen(self.collapse(partial))

    def widen(self, partial: State) -> State:
        """Turn each lane of a partial into a total."""
        return partial

    def merge(self, a: State, b: State) -> State:
        """Join two totals."""
        return self.combine(a, b)

    @abstractmethod
    def value(self, total: State) -> Number:
        """Give the number that a total stands for, not yet rounded to the result's type."""

    def counted(self, total: State) -> Vec | None:
        """Give the number of elements that went into the total, or None if the fold does not count them."""
        return None

    def doubtful(self, total: State) -> Vec | None:
        """Mark the lanes that may have overflowed or underflowed, and so call for the careful form of this fold."""
        return None
