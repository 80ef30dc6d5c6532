"""Fold across the lines of a panel, to one total per position."""

from tilefold.cpu.access.masks import line_of_bits
from tilefold.cpu.access.panels import TO_NEXT_PANEL
from tilefold.cpu.compiler.markers import inline
from tilefold.cpu.fold.base import STEPS_PER_RELAX, Fold, State
from tilefold.cpu.fold.totals import (
    Accumulator,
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
from tilefold.cpu.simd.memory import load, load_word, store
from tilefold.cpu.simd.scalars import get

_PAGE_BYTES = 4096
_AHEAD_IN_A_LINE = 256  # how many bytes ahead to prefetch where each line has pages of its own


def across_lines(fold: Fold, reads_bits: bool) -> Accumulator:
    """Make the kernel, which takes at most `fold.block` lines.

    To read memory in order, it sweeps a few lines at a time from left to right. Between two sweeps, the partials wait
    in the scratch.
    """
    lanes = fold.lanes if fits_registers(fold) else fold.lanes // 2
    itemsize = fold.dtype.itemsize
    sweep = 2 * STEPS_PER_RELAX  # lines
    start = starter(fold, lanes)
    side = side_bits(fold)
    partial_bytes = sum(part.dtype.itemsize for part in fold.start())
    is_unsettled = settling(fold)

    def step_of(form: Fold, partial: State, rows: tuple[int, ...], line: int, at: int) -> State:
        panel, bits, bits_pitch, ahead = rows
        address = load_word(panel, line)
        fetch_vector(fold, address + at * itemsize + ahead)
        return take_step(form, partial, [(address, bits + line * bits_pitch)], at, reads_bits, line)

    @inline
    def step(partial: State, rows: tuple[int, ...], line: int, at: int) -> State:
        return step_of(fold, partial, rows, line, at)

    @inline
    def step_group(partial: State, rows: tuple[int, ...], line: int, at: int) -> State:
        """The partial must be settled."""
        for i in range(STEPS_PER_RELAX):
            partial = step_of(fold.settled(), partial, rows, line + i, at)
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
    def widen(partial: State, origin: int) -> State:
        return fold.moved(fold.widen(partial), origin)

    @inline
    def set_totals(totals: int, pitch: int, at: int, total: State) -> None:
        store_totals(totals, pitch, at, total)

    @inline
    def add_to_totals(totals: int, pitch: int, at: int, total: State, first: int, stop: int) -> None:
        before = load_totals(fold, totals, pitch, at, lanes)
        store_totals(totals, pitch, at, only_lanes(first, stop, fold.merge(before, total), before))

    def accumulate(
        panel: int, lines: int, count: int, totals: int, pitch: int, fresh: bool, scratch: int, bits: int, origin: int
    ) -> None:
        last = max(0, count - lanes)  # where the last vector starts
        # Lines that share pages confuse the processor's own fetching, so ask for the next sweep's.
        spacing = get(panel, 1) - get(panel, 0) if lines > 1 else 0
        ahead = get(panel, TO_NEXT_PANEL) or (sweep * spacing if 0 < spacing <= _PAGE_BYTES else _AHEAD_IN_A_LINE)
        bits_pitch = line_of_bits(0, 1, count * side)
        rows = panel, bits, bits_pitch, ahead
        for top in range(0, lines, sweep):
            bottom = min(lines, top + sweep)
            for column in range(0, count, lanes):
                at = min(column, last)  # the last vector overlaps the one before it
                partial = resume(scratch + column * partial_bytes) if top else start()
                line = top
                while is_unsettled(partial) and line < bottom:
                    partial = step(partial, rows, line, at)
                    line += 1
                while line + STEPS_PER_RELAX <= bottom:
                    partial = step_group(partial, rows, line, at)
                    line += STEPS_PER_RELAX
                if line < bottom:
                    while line < bottom:
                        partial = step(partial, rows, line, at)
                        line += 1
                    partial = relax(partial)
                if bottom < lines:
                    suspend(scratch + column * partial_bytes, partial)
                elif fresh:
                    set_totals(totals, pitch, at, widen(partial, origin))
                else:
                    add_to_totals(totals, pitch, at, widen(partial, origin), column - at, count - at)

    return accumulate
