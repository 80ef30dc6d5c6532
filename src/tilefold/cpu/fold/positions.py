"""Where the largest or the smallest element first occurs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from tilefold.cpu.fold.base import Fold, State
from tilefold.cpu.fold.endings import Recipe, convert
from tilefold.cpu.fold.recipes import Need
from tilefold.cpu.simd.floats import is_nan
from tilefold.cpu.simd.numbers import Whole
from tilefold.cpu.simd.vector import Vec, across, full, maximum, minimum, shuffle, where
from tilefold.cpu.sort.keys import to_keys
from tilefold.dtypes import I32, I64, DType, integer_range, is_float, sign_bit, signed

NOWHERE = integer_range(I64)[1]
POSITION = 1  # among the parts of a total


@dataclass(frozen=True)
class FirstExtreme(Fold):
    """Keeps the highest key, and its lowest position. For the smallest element, the keys are inverted."""

    largest: bool
    skipna: bool
    ascends: bool = False  # whether each position is beyond all that came before, so that it loses every tie

    takes_positions = True

    @property
    def _word(self) -> DType:
        return I64 if self.dtype.itemsize == 8 else I32

    @property
    def total_types(self) -> tuple[DType, ...]:
        return I64, I64

    def start(self) -> State:
        return tuple(full(end, self._word, self.lanes) for end in integer_range(self._word))

    def step_with(self, partial: State, raw: Vec, extra: Vec) -> State:
        key = self._key(raw)
        position = extra.astype(self._word)
        if self.ascends:
            return maximum(partial[0], key), where(key > partial[0], position, partial[1])
        if self.skipna and is_float(self.dtype):
            position = where(~is_nan(raw, self.dtype), position, integer_range(self._word)[1])
        return self.combine(partial, (key, position))

    def _key(self, raw: Vec) -> Vec:
        """A NaN has the lowest key if it is skipped, and otherwise the highest. The two zeros share one."""
        if not is_float(self.dtype):
            key = to_keys(raw, self.dtype).astype(self._word)
            return key if self.largest else ~key
        bits = raw.view(signed(self.dtype.itemsize))
        magnitude = bits & sign_bit(self.dtype) - 1
        negative = magnitude.like(0) - magnitude
        key = where(bits < 0, negative, magnitude) if self.largest else where(bits < 0, magnitude, negative)
        lowest, highest = integer_range(self._word)
        return where(~is_nan(raw, self.dtype), key.astype(self._word), lowest if self.skipna else highest)

    def settled(self) -> Fold:
        return replace(self, ascends=True)

    def unsettled(self, partial: State) -> Vec | None:
        """Only an integer as wide as the key can tie with the start, and must then still give its position."""
        if is_float(self.dtype) or self.dtype.itemsize < self._word.itemsize:
            return None
        return partial[1] == integer_range(self._word)[1]

    def partial_of(self, rows: Sequence[Vec]) -> State:
        lanes = rows[0].lanes
        partial = self.start_in(lanes)
        for position, raw in enumerate(rows):
            fold = self.settled() if position else self
            partial = fold.step_with(partial, raw, full(position, I32, lanes))
        return partial

    def combine(self, a: State, b: State) -> State:
        return maximum(a[0], b[0]), where(b[0] > a[0], b[1], where(b[0] == a[0], minimum(a[1], b[1]), a[1]))

    def collapse(self, partial: State) -> State:
        keys, positions = partial
        best = across("max", keys)
        is_best = keys == shuffle(best, [0] * keys.lanes)
        return best, across("min", where(is_best, positions, integer_range(self._word)[1]))

    def widen(self, partial: State) -> State:
        key, position = (part.astype(I64) for part in partial)
        return key, where(position != integer_range(self._word)[1], position, NOWHERE)

    def moved(self, total: State, origin: int) -> State:
        return total[0], where(total[POSITION] != NOWHERE, total[POSITION] + origin, NOWHERE)

    def value(self, total: State) -> Whole:
        return Whole.of(where(total[POSITION] != NOWHERE, total[POSITION], -1))


def recipe(largest: bool, need: Need) -> Recipe:
    return Recipe(FirstExtreme(need.source, largest, need.skips_nan), convert, need.result)
