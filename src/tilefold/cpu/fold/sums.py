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

Term = Literal["plain", "magnitude", "square"]


@dataclass(frozen=True)
class FloatSum(Fold):
    """Adds in float64. A total is a sum and what its roundings lost, so error does not grow with length."""

    term: Term
    skipna: bool = False
    counts: bool = False

    @property
    def block(self) -> int:
        return 256  # these additions and 4 across lanes lose under 2**-44 of the sum of magnitudes

    @property
    def bins(self) -> int:
        return 1

    @property
    def total_types(self) -> tuple[DType, ...]:
        return (F64,) * (2 * self.bins + self.counts)

    def start(self) -> State:
        return (full(0, F64, self.lanes),) * (self.bins + self.counts)

    def step(self, partial: State, raw: Vec) -> State:
        if is_float(self.dtype) and self.dtype.itemsize == 2 and not self.skipna:
            # Taking one register's worth of float64 at a time needs no shuffle between the two conversions.
            some = min(raw.lanes, vector_bytes() // 8)
            parts = (shuffle(raw, range(first, first + some)) for first in range(0, raw.lanes, some))
            x = concatenate([as_float(part, self.dtype).astype(F64) for part in parts])
        else:
            x = as_float(raw, self.dtype)
        count = (partial[-1] + where(x == x, x.like(1), 0).astype(F64),) if self.counts else ()
        if self.skipna:
            x = where(x == x, x, 0)
        return self.add(partial, (abs(x) if self.term == "magnitude" else x).astype(F64)) + count

    def add(self, partial: State, x: Vec) -> State:
        if self.term != "square":
            return (partial[0] + x,)
        squares_exactly = is_float(self.dtype) and self.dtype != F64
        return (add_exact_product(partial[0], x, x) if squares_exactly else partial[0] + x * x,)

    def widen(self, partial: State) -> State:
        return (*(part for x in partial[: self.bins] for part in (x, x.like(0))), *partial[self.bins :])

    def merge(self, a: State, b: State) -> State:
        merged: State = ()
        for i in range(0, 2 * self.bins, 2):
            total, lost = two_sum(a[i], b[i])
            merged += total, a[i + 1] + b[i + 1] + lost
        return (*merged, a[-1] + b[-1]) if self.counts else merged

    def sums(self, total: State) -> list[Vec]:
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
        return ~((size < math.inf) & (size >= (2.0**-900 if self.term == "square" else 0)))


@dataclass(frozen=True)
class CarefulSum(FloatSum):
    """For float64 near the ends of its range: huge elements, and tiny ones to be squared, are scaled and kept apart.

    Where there are none it gives the bits of `FloatSum`, so one slice cannot change another's result.
    """

    @property
    def bins(self) -> int:
        return 3 if self.term == "square" else 2

    def add(self, partial: State, x: Vec) -> State:
        if self.term != "square":
            huge = abs(x) > 2.0**900
            return partial[0] + where(~huge, x, 0), partial[1] + where(huge, x, 0) * 2.0**-128
        huge, tiny = abs(x) > 2.0**450, abs(x) < 2.0**-500
        parts = where(~(huge | tiny), x, 0), where(huge, x, 0) * 2.0**-600, where(tiny, x, 0) * 2.0**600
        return tuple(total + part * part for total, part in zip(partial, parts, strict=False))

    def value(self, total: State) -> Real:
        usual, huge, *rest = self.sums(total)
        value, scale, up = usual, usual.like(1), 2.0**64
        if rest:
            only_small = usual < 2.0**-900
            value = where(only_small, rest[0] + usual * 2.0**600 * 2.0**600, usual + rest[0] * 2.0**-600 * 2.0**-600)
            scale, up = where(only_small, usual.like(2.0**-600), 1), 2.0**600
        return Real(where(huge == 0, value, huge + usual * (1 / up) * (1 / up)), where(huge == 0, scale, up))


@dataclass(frozen=True)
class IntegerSum(Fold):
    """Exact in 128 bits, except that squares of 64-bit integers are only right in their low 64."""

    term: Term

    @property
    def _term_bytes(self) -> int:
        return min(8, self.dtype.itemsize * (2 if self.term == "square" else 1))

    @property
    def _partial_type(self) -> DType:
        return {1: I16, 2: I32}.get(self._term_bytes, I64)

    @property
    def lanes(self) -> int:
        return 128 // self._partial_type.itemsize

    @property
    def block(self) -> int:
        return 128 if self._term_bytes == 1 else super().block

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
        low, upper = partial[0].view(U64), partial[1]
        return low, (upper >> 32) + (low < (upper << 32).view(U64)).astype(I64)

    def merge(self, a: State, b: State) -> State:
        whole = Whole(*a) + Whole(*b)
        return whole.low, whole.high

    def value(self, total: State) -> Whole:
        return Whole(*total)
