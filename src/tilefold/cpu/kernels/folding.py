"""The loops that run a fold over a panel, and that merge and finish its totals.

Totals lie in memory as one array per part, `pitch` bytes apart.
"""

from collections.abc import Callable

from tilefold.cpu.folds import Recipe
from tilefold.cpu.folds.base import STEPS_PER_RELAX, Fold, State
from tilefold.cpu.folds.extremes import Extreme
from tilefold.cpu.panels import TO_NEXT_PANEL
from tilefold.cpu.simd.bridge import inline
from tilefold.cpu.simd.floats import load_elements, storage
from tilefold.cpu.simd.memory import load, load_word, prefetch, store
from tilefold.cpu.simd.scalars import get
from tilefold.cpu.simd.vector import bitmask, full, lanes_between, where
from tilefold.dtypes import F64, unsigned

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
    return inline(lambda: fold.start())  # Numba can call a function, but not a bound method


def fetch_vector(fold: Fold, address: int) -> None:
    for byte in range(0, fold.lanes * fold.dtype.itemsize, 64):
        prefetch(address + byte)


def along_lines(fold: Fold) -> Accumulator:
    """One total per line. A line shorter than a vector must be staged, so that a whole one can be loaded."""
    lanes, itemsize = fold.lanes, fold.dtype.itemsize
    vector, group, groups_per_block = lanes * itemsize, STEPS_PER_RELAX * lanes, fold.block // STEPS_PER_RELAX
    start = starter(fold)

    @inline
    def step(partial: State, address: int) -> State:
        return fold.step(partial, load_elements(address, fold.dtype, lanes))

    @inline
    def step_group(partial: State, address: int, gap: int) -> State:
        for i in range(STEPS_PER_RELAX):
            fetch_vector(fold, address + i * gap + 768)
            partial = step(partial, address + i * gap)
        return fold.relax(partial)

    @inline
    def step_some(partial: State, address: int, first: int, stop: int) -> State:
        return only_lanes(first, stop, step(partial, address), partial)

    @inline
    def total_of(partial: State) -> State:
        return fold.widen(fold.collapse(fold.relax(partial)))

    @inline
    def merged(total: State, totals: int, pitch: int, line: int) -> State:
        return fold.merge(load_totals(fold, totals, pitch, line, 1), total)

    def accumulate(panel: int, lines: int, count: int, totals: int, pitch: int, fresh: bool, scratch: int) -> None:
        groups, last = count // group, max(0, count - lanes)
        # Memory serves several distant streams faster than one: a long line's quarters, or those of the panel.
        gap, advance = (groups * vector, vector) if count * itemsize >= 32 << 10 else (vector, group * itemsize)
        quarter = (lines + 3) // 4
        for turn in range(4 * quarter):
            line = (turn >> 2) + (turn & 3) * quarter
            if line >= lines:
                continue
            base = get(panel, line)
            for first in range(0, groups + 1, groups_per_block):
                partial = start()
                for i in range(first, min(groups, first + groups_per_block)):
                    partial = step_group(partial, base + i * advance, gap)
                if first + groups_per_block > groups:
                    done = groups * group
                    while done + lanes <= count:
                        partial = step(partial, base + done * itemsize)
                        done += lanes
                    if done < count:  # the last vector overlaps the one before it, rather than the line's end
                        partial = step_some(partial, base + last * itemsize, done - last, count - last)
                total = total_of(partial)
                if first or not fresh:
                    total = merged(total, totals, pitch, line)
                store_totals(totals, pitch, line, total)

    return accumulate


def across_lines(fold: Fold) -> Accumulator:
    """One total per position, from at most `fold.block` lines. It sweeps a few lines at a time, to read in order."""
    lanes, itemsize = fold.lanes, fold.dtype.itemsize
    sweep = 2 * STEPS_PER_RELAX
    start = starter(fold)
    partial_bytes = sum(part.dtype.itemsize for part in fold.start())

    @inline
    def step(partial: State, table: int, offset: int, ahead: int) -> State:
        address = load_word(table, 0) + offset
        fetch_vector(fold, address + ahead)
        return fold.step(partial, load_elements(address, fold.dtype, lanes))

    @inline
    def step_group(partial: State, table: int, offset: int, ahead: int) -> State:
        for i in range(STEPS_PER_RELAX):
            partial = step(partial, table + 8 * i, offset, ahead)
        return fold.relax(partial)

    @inline
    def relax(partial: State) -> State:
        return fold.relax(partial)

    @inline
    def resume(address: int) -> State:
        parts = []
        for part in fold.start():
            parts.append(load(address, part.dtype, lanes))
            address += lanes * part.dtype.itemsize
        return tuple(parts)

    @inline
    def suspend(address: int, partial: State) -> None:
        for part in partial:
            store(address, part)
            address += lanes * part.dtype.itemsize

    @inline
    def set_totals(totals: int, pitch: int, at: int, partial: State) -> None:
        store_totals(totals, pitch, at, fold.widen(partial))

    @inline
    def add_to_totals(totals: int, pitch: int, at: int, partial: State, first: int, stop: int) -> None:
        before = load_totals(fold, totals, pitch, at, lanes)
        store_totals(totals, pitch, at, only_lanes(first, stop, fold.merge(before, fold.widen(partial)), before))

    def accumulate(panel: int, lines: int, count: int, totals: int, pitch: int, fresh: bool, scratch: int) -> None:
        last = max(0, count - lanes)
        # Lines that share pages confuse the processor's own fetching, so ask for the next sweep's.
        spacing = get(panel, 1) - get(panel, 0) if lines > 1 else 0
        ahead = get(panel, TO_NEXT_PANEL) or (sweep * spacing if 0 < spacing <= 4096 else 256)
        for top in range(0, lines, sweep):
            bottom = min(lines, top + sweep)
            for column in range(0, count, lanes):
                at = min(column, last)  # the last vector overlaps the one before it
                partial = resume(scratch + column * partial_bytes) if top else start()
                line = top
                while line + STEPS_PER_RELAX <= bottom:
                    partial = step_group(partial, panel + 8 * line, at * itemsize, ahead)
                    line += STEPS_PER_RELAX
                if line < bottom:
                    while line < bottom:
                        partial = step(partial, panel + 8 * line, at * itemsize, ahead)
                        line += 1
                    partial = relax(partial)
                if bottom < lines:
                    suspend(scratch + column * partial_bytes, partial)
                elif fresh:
                    set_totals(totals, pitch, at, partial)
                else:
                    add_to_totals(totals, pitch, at, partial, column - at, count - at)

    return accumulate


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


def finisher(recipe: Recipe) -> Callable[[int, int, int, int, int, int], int]:
    fold, ending, result = recipe
    lanes = max(TOTAL_LANES, 32 // max(part.itemsize for part in fold.total_types))

    @inline
    def finish_some(totals: int, pitch: int, at: int, count: int, length: int, initial: int, values: int) -> int:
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
                number = number.divide(full(length, F64, lanes) if counted is None else counted, result)
            elements = (number.root() if ending == "root" else number).convert(result)
        store(values + at * result.itemsize, elements)
        doubtful = fold.doubtful(total)
        return 0 if doubtful is None else bitmask(doubtful & lanes_between(0, count - at, lanes))

    def finish(totals: int, pitch: int, count: int, length: int, initial: int, values: int) -> int:
        """Turn totals of `length` elements into contiguous results. Nonzero if one of them is doubtful."""
        doubts = 0
        for at in range(0, count, lanes):
            doubts |= finish_some(totals, pitch, at, count, length, initial, values)
        return doubts

    return finish
