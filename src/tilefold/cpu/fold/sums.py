"""Sums of elements, of their magnitudes and of their squares."""

import math
from dataclasses import dataclass
from typing import Literal

from tilefold.cpu.fold.base import Fold, State
from tilefold.cpu.runtime.target import vector_bytes
from tilefold.cpu.simd.floats import as_float, two_sum
from tilefold.cpu.simd.numbers import Real, Whole
from tilefold.cpu.simd.shuffles import concatenate
from tilefold.cpu.simd.vector import Vec, across, add_exact_product, full, shuffle, where
from tilefold.dtypes import F64, I16, I32, I64, U64, DType, is_float, unsigned

Term = Literal["plain", "magnitude", "square"]  # what is added for each element

_LEAST_SOUND_SQUARES = 2.0**-900  # A smaller sum of squares may have lost terms to underflow.
# A careful sum scales what lies beyond these bounds, by the factor below them.
_HUGE_TERM = 2.0**900
_HUGE_TERM_SCALE = 2.0**-128
_HUGE_ROOT = 2.0**450
_TINY_ROOT = 2.0**-500
_ROOT_UP = 2.0**600
_ROOT_DOWN = 2.0**-600


@dataclass(frozen=True)
class FloatSum(Fold):
    """Adds in float64. A total is a sum and what its roundings lost, so error does not grow with length.

    A partial has a sum for each bin, and a total a pair for each. In both, any count comes last.
    """

    term: Term
    skipna: bool = False
    counts: bool = False  # whether it counts the elements that are not NaN

    @property
    def block(self) -> int:
        return 256  # These additions, and 4 across lanes, lose under 2**-44 of the sum of magnitudes.

    @property
    def bins(self) -> int:
        """The number of separate sums. Only a `CarefulSum` has several."""
        return 1

    @property
    def _count_parts(self) -> int:
        return 1 if self.counts else 0

    @property
    def total_types(self) -> tuple[DType, ...]:
        return (F64,) * (2 * self.bins + self._count_parts)

    def start(self) -> State:
        return (full(0, F64, self.lanes),) * (self.bins + self._count_parts)

    def step(self, partial: State, raw: Vec) -> State:
        if is_float(self.dtype) and self.dtype.itemsize == 2 and not self.skipna:
            # Taking one register's worth of float64 at a time needs no shuffle between the two conversions.
            some = min(raw.lanes, vector_bytes() // 8)
            parts = (shuffle(raw, range(first, first + some)) for first in range(0, raw.lanes, some))
            x = concatenate([as_float(part, self.dtype).astype(F64) for part in parts])
        else:
            x = as_float(raw, self.dtype)
        count: State = ()
        if self.counts:
            count = (partial[-1] + where(x == x, x.like(1), 0).astype(F64),)
        if self.skipna:
            x = where(x == x, x, 0)
        if self.term == "magnitude":
            x = abs(x)
        return *self.add(partial, x.astype(F64)), *count

    def add(self, partial: State, x: Vec) -> State:
        """Give the partial's sums with `x`, or its square, added."""
        if self.term != "square":
            return (partial[0] + x,)
        squares_exactly = is_float(self.dtype) and self.dtype != F64
        return (add_exact_product(partial[0], x, x) if squares_exactly else partial[0] + x * x,)

    def widen(self, partial: State) -> State:
        total: list[Vec] = []
        for rounded in partial[: self.bins]:
            total += rounded, rounded.like(0)
        return *total, *partial[self.bins :]

    def merge(self, a: State, b: State) -> State:
        merged: list[Vec] = []
        for i in range(0, 2 * self.bins, 2):
            rounded, lost = two_sum(a[i], b[i])
            merged += rounded, a[i + 1] + b[i + 1] + lost
        if self.counts:
            merged.append(a[-1] + b[-1])
        return tuple(merged)

    def sums(self, total: State) -> list[Vec]:
        """Give each bin's sum, with what it lost put back. Beside an infinity that is NaN, and is left out."""
        pairs = (total[i : i + 2] for i in range(0, 2 * self.bins, 2))
        return [where(abs(rounded) < math.inf, rounded + lost, rounded) for rounded, lost in pairs]

    def value(self, total: State) -> Real:
        return Real(self.sums(total)[0])

    def counted(self, total: State) -> Vec | None:
        return total[-1] if self.counts else None

    def doubtful(self, total: State) -> Vec | None:
        if self.dtype != F64 or self.bins > 1:
            return None
        size = abs(self.sums(total)[0])
        least_sound = _LEAST_SOUND_SQUARES if self.term == "square" else 0
        return ~((size < math.inf) & (size >= least_sound))


@dataclass(frozen=True)
class CarefulSum(FloatSum):
    """Serves float64 near the ends of its range. Huge elements, and tiny ones to be squared, are scaled and kept apart.

    Where there are none it gives the bits of `FloatSum`, so one slice cannot change another's result.
    """

    @property
    def bins(self) -> int:
        """The usual elements come first, then the huge ones, then any tiny ones."""
        return 3 if self.term == "square" else 2

    def add(self, partial: State, x: Vec) -> State:
        if self.term != "square":
            is_huge = abs(x) > _HUGE_TERM
            return partial[0] + where(~is_huge, x, 0), partial[1] + where(is_huge, x, 0) * _HUGE_TERM_SCALE
        is_huge = abs(x) > _HUGE_ROOT
        is_tiny = abs(x) < _TINY_ROOT
        usual = where(~(is_huge | is_tiny), x, 0)
        huge = where(is_huge, x, 0) * _ROOT_DOWN
        tiny = where(is_tiny, x, 0) * _ROOT_UP
        return partial[0] + usual * usual, partial[1] + huge * huge, partial[2] + tiny * tiny

    def value(self, total: State) -> Real:
        """Join the bins in the scale of the largest that matters. A `Real` is its value times its scale squared."""
        sums = self.sums(total)
        usual, huge = sums[:2]
        if self.term == "square":
            tiny = sums[2]
            is_small = usual < _LEAST_SOUND_SQUARES
            value = where(is_small, tiny + usual * _ROOT_UP * _ROOT_UP, usual + tiny * _ROOT_DOWN * _ROOT_DOWN)
            scale = where(is_small, usual.like(_ROOT_DOWN), 1)
            huge_scale = _ROOT_UP
        else:
            value = usual
            scale = usual.like(1)
            huge_scale = 1 / math.sqrt(_HUGE_TERM_SCALE)
        down = 1 / huge_scale
        return Real(where(huge == 0, value, huge + usual * down * down), where(huge == 0, scale, huge_scale))


@dataclass(frozen=True)
class IntegerSum(Fold):
    """Adds exactly, in 128 bits. Only the squares of 64-bit integers are right in no more than their low 64."""

    term: Term

    @property
    def _term_bytes(self) -> int:
        return min(8, self.dtype.itemsize * (2 if self.term == "square" else 1))

    @property
    def _partial_type(self) -> DType:
        return {1: I16, 2: I32}.get(self._term_bytes, I64)

    @property
    def lanes(self) -> int:
        return 128 // self._partial_type.itemsize  # A partial fills 128 bytes.

    @property
    def block(self) -> int:
        return 128 if self._term_bytes == 1 else super().block  # int16 holds the sum of 128 bytes.

    @property
    def total_types(self) -> tuple[DType, ...]:
        return U64, I64

    def start(self) -> State:
        # 64-bit terms wrap; a second sum, of their upper halves, tells how often.
        return (full(0, self._partial_type, self.lanes),) * (2 if self._term_bytes == 8 else 1)

    def step(self, partial: State, raw: Vec) -> State:
        x = raw if self.term == "plain" else abs(raw).view(unsigned(raw.dtype.itemsize))
        if self.term == "square":
            x = x.astype(unsigned(self._term_bytes))
            x = x * x
        terms = (x, x >> 32) if self._term_bytes == 8 else (x,)
        return self.combine(partial, tuple(term.astype(self._partial_type) for term in terms))

    def collapse(self, partial: State) -> State:
        return tuple(across("add", x.astype(I32 if x.dtype == I16 else I64)) for x in partial)

    def widen(self, partial: State) -> State:
        if self._term_bytes < 8:
            whole = Whole.of(partial[0])
            return whole.low, whole.high
        low = partial[0].view(U64)
        upper_halves = partial[1]
        # The lower halves have carried into the high word if they made the low word wrap.
        return low, (upper_halves >> 32) + (low < (upper_halves << 32).view(U64)).astype(I64)

    def merge(self, a: State, b: State) -> State:
        whole = Whole(*a) + Whole(*b)
        return whole.low, whole.high

    def value(self, total: State) -> Whole:
        return Whole(*total)
