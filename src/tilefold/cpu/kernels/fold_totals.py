"""A fold's totals in memory: one array per part, `pitch` bytes apart. Merging and finishing them."""

from collections.abc import Callable

from tilefold.cpu.compiler.markers import inline
from tilefold.cpu.folds import Recipe
from tilefold.cpu.folds.base import Fold, State
from tilefold.cpu.folds.extremes import Extreme
from tilefold.cpu.simd.floats import storage
from tilefold.cpu.simd.memory import load, prefetch, store
from tilefold.cpu.simd.numbers import small_to_float
from tilefold.cpu.simd.vector import bitmask, full, lanes_between, maximum, where
from tilefold.dtypes import I64, is_float, unsigned

# (panel, lines, positions, totals, pitch, whether the totals are still unwritten, scratch)
Accumulator = Callable[[int, int, int, int, int, bool, int], None]

TOTAL_LANES = 8


def load_totals(fold: Fold, totals: int, pitch: int, first: int, lanes: int) -> State:
    return tuple(load(totals + i * pitch + first * t.itemsize, t, lanes) for i, t in enumerate(fold.total_types))


@inline
def store_totals(totals: int, pitch: int, first: int, state: State) -> None:
    for i, part in enumerate(state):
        store(totals + i * pitch + first * part.dtype.itemsize, part)


def only_lanes(start: int, stop: int, changed: State, unchanged: State) -> State:
    mask = lanes_between(start, stop, changed[0].lanes)
    return tuple(where(mask, new, old) for new, old in zip(changed, unchanged, strict=True))


def starter(fold: Fold) -> Callable[[], State]:
    return inline(lambda: fold.start())  # a bound method cannot be marked


def fetch_vector(fold: Fold, address: int) -> None:
    for byte in range(0, fold.lanes * fold.dtype.itemsize, 64):
        prefetch(address + byte)


def merger(fold: Fold) -> Callable[[int, int, int, int, int], None]:
    @inline
    def merge_some(totals: int, others: int, pitch: int, at: int, others_at: int) -> None:
        mine = load_totals(fold, totals, pitch, at, TOTAL_LANES)
        store_totals(totals, pitch, at, fold.merge(mine, load_totals(fold, others, pitch, others_at, TOTAL_LANES)))

    def merge(totals: int, others: int, others_first: int, count: int, pitch: int) -> None:
        """Spoils up to a vector of totals past `count`."""
        for at in range(0, count, TOTAL_LANES):
            merge_some(totals, others, pitch, at, others_first + at)

    return merge


def finisher(recipe: Recipe) -> Callable[[int, int, int, int, int, int, int], int]:
    fold, ending, result = recipe
    lanes = max(TOTAL_LANES, 32 // max(part.itemsize for part in fold.total_types))

    @inline
    def finish_some(totals: int, pitch: int, at: int, count: int, lengths: int, initial: int, values: int) -> int:
        total = load_totals(fold, totals, pitch, at, lanes)
        if isinstance(fold, Extreme):
            total = fold.step(total, full(initial, unsigned(fold.dtype.itemsize), lanes).view(storage(fold.dtype)))
        if isinstance(fold, Extreme) and result == fold.dtype:
            elements = fold.element(total)
        elif ending == "wrap":
            elements = total[0]
        else:
            number = fold.value(total)
            if ending == "divide":
                counted = fold.counted(total)
                if counted is None:
                    counted = small_to_float(load(lengths, I64, lanes))
                number = number.divide(counted if is_float(result) else maximum(counted, 1), result)
            elements = (number.root() if ending == "root" else number).convert(result)
        store(values + at * result.itemsize, elements)
        doubtful = fold.doubtful(total)
        return 0 if doubtful is None else bitmask(doubtful & lanes_between(0, count - at, lanes))

    def finish(totals: int, pitch: int, count: int, lengths: int, step: int, initial: int, values: int) -> int:
        """Turn totals into contiguous results. Nonzero if one of them is doubtful.

        A mean divides by `lengths`: with a `step` of 8 a word for each total, and with 0 one vector for all.
        """
        doubts = 0
        for at in range(0, count, lanes):
            doubts |= finish_some(totals, pitch, at, count, lengths + at * step, initial, values)
        return doubts

    return finish
