"""Fold along the lines of a panel, to one total per line."""

from collections.abc import Callable

from tilefold.cpu.access.masks import line_of_bits
from tilefold.cpu.compiler.markers import helper, inline
from tilefold.cpu.fold.base import STEPS_PER_RELAX, Fold, State
from tilefold.cpu.fold.totals import (
    CACHE_LINE,
    Accumulator,
    Line,
    blend,
    fetch_vector,
    fits_registers,
    load_totals,
    only_lanes,
    settling,
    side_bits,
    starter,
    store_totals,
    take_step,
)
from tilefold.cpu.simd.memory import load_word, prefetch
from tilefold.cpu.simd.scalars import get
from tilefold.cpu.simd.vector import constant, full, shuffle, where
from tilefold.dtypes import I32, I64

# How many bytes ahead each loop prefetches.
_AHEAD_IN_ONE_LINE = 2048
_AHEAD_IN_FOUR_LINES = 1536
_LONG_LINE_BYTES = 32 << 10


@helper
def line_at(panel: int, bits: int, line: int, count: int) -> Line:
    return get(panel, line), line_of_bits(bits, line, count)


def one_line(fold: Fold, reads_bits: bool) -> Accumulator:
    """Make the kernel that folds one line at a time.

    A line shorter than a vector must be staged, so that a whole one can be loaded.
    """
    lanes = fold.lanes
    itemsize = fold.dtype.itemsize
    group = STEPS_PER_RELAX * lanes  # the elements between two calls of `relax`
    groups_per_block = fold.block // STEPS_PER_RELAX
    start = starter(fold, lanes)
    side = side_bits(fold)
    is_unsettled = settling(fold)
    may_skip_about = not fold.takes_positions

    @inline
    def step(partial: State, line: Line, at: int) -> State:
        return take_step(fold, partial, [line], at, reads_bits)

    @inline
    def step_group(partial: State, line: Line, at: int, gap: int) -> State:
        """Take a group's steps, `gap` elements apart. The partial must be settled."""
        address, _ = line
        for i in range(STEPS_PER_RELAX):
            fetch_vector(fold, address + (at + i * gap) * itemsize + _AHEAD_IN_ONE_LINE)
            partial = take_step(fold.settled(), partial, [line], at + i * gap, reads_bits)
        return fold.relax(partial)

    @inline
    def step_some(partial: State, line: Line, at: int, first: int, stop: int) -> State:
        return only_lanes(first, stop, step(partial, line, at), partial)

    @inline
    def total_of(partial: State, origin: int) -> State:
        return fold.moved(fold.total_of_lanes(fold.relax(partial)), origin)

    @inline
    def merged(total: State, totals: int, pitch: int, line: int) -> State:
        return fold.merge(load_totals(fold, totals, pitch, line, 1), total)

    def accumulate(
        panel: int, lines: int, count: int, totals: int, pitch: int, fresh: bool, scratch: int, bits: int, origin: int
    ) -> None:
        groups = count // group
        last = max(0, count - lanes)  # where the last vector starts
        # Memory serves several distant streams faster than one: here, a long line's quarters.
        in_quarters = may_skip_about and count * itemsize >= _LONG_LINE_BYTES
        gap, advance = (groups * lanes, lanes) if in_quarters else (lanes, group)
        for line in range(lines):
            base = line_at(panel, bits, line, count * side)
            for first in range(0, groups + 1, groups_per_block):
                partial = start()
                settled = first
                stop = min(groups, first + groups_per_block)
                while is_unsettled(partial) and settled < stop:
                    for i in range(STEPS_PER_RELAX):
                        partial = step(partial, base, settled * advance + i * gap)
                    settled += 1
                for i in range(settled, stop):
                    partial = step_group(partial, base, i * advance, gap)
                if first + groups_per_block > groups:  # The last block also takes what is less than a group.
                    done = groups * group
                    while done + lanes <= count:
                        partial = step(partial, base, done)
                        done += lanes
                    if done < count:  # the last vector overlaps the one before it, rather than the line's end
                        partial = step_some(partial, base, last, done - last, count - last)
                total = total_of(partial, origin)
                if first or not fresh:
                    total = merged(total, totals, pitch, line)
                store_totals(totals, pitch, line, total)

    return accumulate


def four_lines(fold: Fold, reads_bits: bool) -> Accumulator:
    """Make the kernel that gives a quarter of the vector to each of four distant lines, which then stream together."""
    lanes = fold.lanes // 4  # of each line
    itemsize = fold.dtype.itemsize
    group = STEPS_PER_RELAX * lanes  # a line's elements between two calls of `relax`
    block = fold.block * lanes  # a line's elements in one partial
    together = 4 if fits_registers(fold) else 2  # lines; each has the same lanes either way, and so the same bits
    start = starter(fold, together * lanes)
    side = side_bits(fold)
    is_unsettled = settling(fold)

    @inline
    def step(partial: State, bases: tuple[Line, ...], at: int) -> State:
        return take_step(fold, partial, bases, at, reads_bits)

    @inline
    def step_group(partial: State, bases: tuple[Line, ...], at: int) -> State:
        """The partial must be settled."""
        for base, _ in bases:
            for byte in range(0, group * itemsize, CACHE_LINE):
                prefetch(base + at * itemsize + byte + _AHEAD_IN_FOUR_LINES)
        for i in range(STEPS_PER_RELAX):
            partial = take_step(fold.settled(), partial, bases, at + i * lanes, reads_bits)
        return fold.relax(partial)

    @inline
    def step_from(partial: State, bases: tuple[Line, ...], at: int, first: int) -> State:
        """Take a step only in each line's lanes from `first` on."""
        return blend(constant([*range(lanes)] * together, I32) >= first, step(partial, bases, at), partial)

    @inline
    def lines_from(top: int, share: int, lines: int) -> tuple[int, ...]:
        """Where the lines run out, the top one is folded again in the missing one's place."""
        wanted = (full(top + number * share, I64, 0) for number in range(together))
        return tuple(where(line < lines, line, top).as_int() for line in wanted)

    @inline
    def lines_at(panel: int, bits: int, bits_pitch: int, places: tuple[int, ...]) -> tuple[Line, ...]:
        return tuple((load_word(panel, line), bits + line * bits_pitch) for line in places)

    def storer(merging: bool) -> Callable[[int, int, tuple[int, ...], State, int], None]:
        @inline
        def store_lines(totals: int, pitch: int, places: tuple[int, ...], partial: State, origin: int) -> None:
            """Store the lines' totals. All are loaded before any is stored, so a repeated line is merged only once."""
            partial = fold.relax(partial)
            results = []
            for i, line in enumerate(places):
                total = fold.total_of_lanes(tuple(shuffle(x, range(i * lanes, (i + 1) * lanes)) for x in partial))
                total = fold.moved(total, origin)
                results.append(fold.merge(load_totals(fold, totals, pitch, line, 1), total) if merging else total)
            for line, total in zip(places, results, strict=True):
                store_totals(totals, pitch, line, total)

        return store_lines

    set_totals = storer(merging=False)
    add_to_totals = storer(merging=True)

    def accumulate(
        panel: int, lines: int, count: int, totals: int, pitch: int, fresh: bool, scratch: int, bits: int, origin: int
    ) -> None:
        share = (lines + together - 1) // together
        for top in range(share):
            places = lines_from(top, share, lines)
            bases = lines_at(panel, bits, line_of_bits(0, 1, count * side), places)
            for first in range(0, count, block):
                done = first
                stop = min(count, first + block)
                partial = start()
                while is_unsettled(partial) and done + lanes <= stop:
                    partial = step(partial, bases, done)
                    done += lanes
                while done + group <= stop:
                    partial = step_group(partial, bases, done)
                    done += group
                while done + lanes <= stop:
                    partial = step(partial, bases, done)
                    done += lanes
                if done < stop:  # the last vector overlaps the one before it, rather than the line's end
                    partial = step_from(partial, bases, count - lanes, done + lanes - count)
                if first or not fresh:
                    add_to_totals(totals, pitch, places, partial, origin)
                else:
                    set_totals(totals, pitch, places, partial, origin)

    return accumulate
