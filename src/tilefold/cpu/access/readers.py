"""Readers: each makes a panel out of some lines and positions of a source, whatever its type."""

from tilefold.cpu.access.offsets import locate, tabulate
from tilefold.cpu.access.panels import FETCH_AHEAD, MAX_POSITIONS, OFFSETS, ORIGINS, STAGED, TO_NEXT_PANEL, PanelSource
from tilefold.cpu.compiler.markers import driver, helper
from tilefold.cpu.simd.scalars import call, get, put
from tilefold.cpu.simd.shuffles import GROUP_BYTES

GATHERED_TOGETHER = 64  # few enough positions that their cache lines stay loaded from one line to the next


def in_place(source: PanelSource, data: int, first_line: int, lines: int, first: int, count: int, panel: int) -> None:
    tabulate(source.lines, data + locate(source.positions, first), first_line, lines, panel)
    put(panel, TO_NEXT_PANEL, 0)


@helper
def lay_out(source: PanelSource, data: int, first_line: int, lines: int, first: int, count: int, panel: int) -> int:
    """Point the table at staged lines, and give their pitch: an odd number of cache lines, to spread over the cache."""
    pitch = (count * source.itemsize + 63) // 64 * 64 + source.overrun | 64
    for line in range(lines):
        put(panel, line, panel + STAGED + line * pitch)
    put(panel, TO_NEXT_PANEL, 0)
    if first + count < source.positions.size:
        following = locate(source.positions, first + count)
        if abs(following - locate(source.positions, first) - lines * pitch) < lines * pitch // 2:  # a solid stretch
            put(panel, TO_NEXT_PANEL, data + locate(source.lines, first_line) + following - (panel + STAGED))
    return pitch


@helper
def make_native(source: PanelSource, panel: int, size: int) -> None:
    if source.swap:
        call(source.swap, panel + STAGED, size)


@driver
def copied(source: PanelSource, data: int, first_line: int, lines: int, first: int, count: int, panel: int) -> None:
    """For long runs of positions."""
    positions, pitch = source.positions, lay_out(source, data, first_line, lines, first, count, panel)
    tabulate(source.lines, data, first_line, lines, panel + ORIGINS)
    done = 0
    while done < count:
        length = min(count - done, positions.run - (first + done) % positions.run)
        offset = locate(positions, first + done)
        for line in range(lines):
            target, origin = get(panel, line) + done * source.itemsize, get(panel + ORIGINS, line) + offset
            call(source.move, target, origin, positions.step, length)
        done += length
    make_native(source, panel, lines * pitch)


@driver
def gathered(source: PanelSource, data: int, first_line: int, lines: int, first: int, count: int, panel: int) -> None:
    """For any layout, an element at a time."""
    pitch = lay_out(source, data, first_line, lines, first, count, panel)
    tabulate(source.lines, data, first_line, lines, panel + ORIGINS)
    for done in range(0, count, GATHERED_TOGETHER):
        length = min(GATHERED_TOGETHER, count - done)
        tabulate(source.positions, 0, first + done, length, panel + OFFSETS)
        for line in range(lines):
            target = get(panel, line) + done * source.itemsize
            call(source.gather, target, get(panel + ORIGINS, line), panel + OFFSETS, length)
    make_native(source, panel, lines * pitch)


def short_runs(source: PanelSource, data: int, first_line: int, lines: int, first: int, count: int, panel: int) -> None:
    """For contiguous runs of a few positions. It copies whole runs, each with whole vectors."""
    run, offsets = source.positions.run, panel + OFFSETS
    pitch = lay_out(source, data, first_line, lines, first, count, panel)
    tabulate(source.lines, data, first_line, lines, panel + ORIGINS)
    runs, run_bytes = (first % run + count + run - 1) // run, run * source.itemsize
    for done in range(0, runs, GATHERED_TOGETHER):
        length = min(GATHERED_TOGETHER, runs - done)
        tabulate(source.runs, 0, first // run + done, length, offsets)
        for line in range(lines):
            target, origin = get(panel, line) + done * run_bytes, get(panel + ORIGINS, line)
            end = (origin if source.lines.table else data) + source.end
            call(source.move, target, origin, offsets, length, run_bytes, end)
    for line in range(lines):
        put(panel, line, get(panel, line) + first % run * source.itemsize)
    make_native(source, panel, lines * pitch)


def transposed(source: PanelSource, data: int, first_line: int, lines: int, first: int, count: int, panel: int) -> None:
    """For lines that lie side by side in memory."""
    itemsize, run, offsets = source.itemsize, source.lines.run, panel + OFFSETS
    pitch = lay_out(source, data, first_line, lines, first, count, panel)
    far_apart = abs(source.positions.step) > 64  # the processor does not fetch these ahead by itself
    for done in range(0, count, MAX_POSITIONS):
        length = min(MAX_POSITIONS, count - done)
        known = min(length + FETCH_AHEAD, source.positions.size - first - done)
        tabulate(source.positions, 0, first + done, known, offsets)
        for i in range(known, length + 2 * GROUP_BYTES + FETCH_AHEAD):
            put(offsets, i, get(offsets, known - 1))
        highest = 0 if source.positions.table else max(get(offsets, 0), get(offsets, known - 1))
        if source.positions.run < source.positions.size:
            for i in range(known):
                highest = max(highest, get(offsets, i))
        line = 0
        while line < lines:
            together = min(lines - line, run - (first_line + line) % run)
            start, target = locate(source.lines, first_line + line), get(panel, line) + done * itemsize
            if together > 1 and start + highest + source.loaded <= source.end:
                call(source.move, target, pitch, data + start, offsets, length, together, far_apart)
            else:  # one line, or a load would pass the array's end
                for k in range(together):
                    call(source.gather, target + k * pitch, data + start + k * itemsize, offsets, length)
            line += together
    make_native(source, panel, lines * pitch)


@driver
def transposed_evenly(
    source: PanelSource, data: int, first_line: int, lines: int, first: int, count: int, panel: int
) -> None:
    """For lines that lie side by side, and positions that follow each other in equal steps forward."""
    itemsize, run, step = source.itemsize, source.lines.run, source.positions.step
    pitch, line = lay_out(source, data, first_line, lines, first, count, panel), 0
    while line < lines:
        together = min(lines - line, run - (first_line + line) % run)
        start, target = locate(source.lines, first_line + line) + locate(source.positions, first), get(panel, line)
        safe = min(count, (source.end - source.loaded - start) // step + 1)  # later loads would pass the array's end
        if together > 1 and safe >= source.together:
            call(source.move, target, pitch, data + start, step, safe, together, step > 64)
        else:
            safe = 0
        for k in range(together if safe < count else 0):
            origin = data + start + k * itemsize + safe * step
            call(source.gather, target + k * pitch + safe * itemsize, origin, step, count - safe)
        line += together
    make_native(source, panel, lines * pitch)
