"""Where the largest or the smallest element first occurs."""

from dataclasses import dataclass

from tilefold.cpu.fold.base import Fold, State
from tilefold.cpu.fold.endings import Recipe, convert
from tilefold.cpu.fold.recipes import Need
from tilefold.cpu.simd.floats import is_nan
from tilefold.cpu.simd.numbers import Whole
from tilefold.cpu.simd.vector import Vec, across, full, maximum, minimum, shuffle, where
from tilefold.cpu.sort.keys import to_keys
from tilefold.dtypes import I32, I64, DType, integer_range, is_float

NOWHERE = integer_range(I64)[1]
POSITION = 1  # among the parts of a total


@dataclass(frozen=True)
class FirstExtreme(Fold):
    """Keeps the highest key, and its lowest position. For the smallest element, the keys are inverted."""

    largest: bool
    skipna: bool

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
        (lowest, highest), key = integer_range(self._word), to_keys(raw, self.dtype, ties_zeros=True).astype(self._word)
        key, position = key if self.largest else ~key, extra.astype(self._word)
        if is_float(self.dtype):
            is_number = ~is_nan(raw, self.dtype)
            key = where(is_number, key, lowest if self.skipna else highest)
            position = where(is_number, position, highest) if self.skipna else position
        return self.combine(partial, (key, position))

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
