"""Readers: each makes a panel out of some lines and positions of a source."""

from collections.abc import Callable

from tilefold.cpu.kernels.walking import element_mover, load_native, locate, run_copier, tabulate
from tilefold.cpu.panels import MAX_POSITIONS, OFFSETS, ORIGINS, STAGED, Source
from tilefold.cpu.simd.bridge import helper, inline
from tilefold.cpu.simd.memory import load_word, prefetch, store
from tilefold.cpu.simd.scalars import get, put
from tilefold.cpu.simd.shuffles import GROUP_BYTES, concatenate, transpose_groups

Reader = Callable[[Source, int, int, int, int, int, int], None]


def in_place(source: Source, data: int, first_line: int, lines: int, first: int, count: int, panel: int) -> None:
    tabulate(source.lines, data + locate(source.positions, first), first_line, lines, panel)


@helper
def lay_out(panel: int, lines: int, line_bytes: int) -> int:
    """Point the table at staged lines. An odd number of cache lines between them spreads them over the cache."""
    pitch = (line_bytes + 63) // 64 * 64 | 64
    for line in range(lines):
        put(panel, line, panel + STAGED + line * pitch)
    return pitch


def copied(itemsize: int, swapped: bool) -> Reader:
    """For long runs of positions."""
    copy_run = run_copier(itemsize, swapped)

    def read(source: Source, data: int, first_line: int, lines: int, first: int, count: int, panel: int) -> None:
        lay_out(panel, lines, count * itemsize)
        tabulate(source.lines, data, first_line, lines, panel + ORIGINS)
        positions = source.positions
        done = 0
        while done < count:
            length = min(count - done, positions.run - (first + done) % positions.run)
            offset = locate(positions, first + done)
            for line in range(lines):
                origin = get(panel + ORIGINS, line) + offset
                copy_run(get(panel, line) + done * itemsize, origin, positions.step, length)
            done += length

    return read


def gathered(itemsize: int, swapped: bool) -> Reader:
    """For any layout, an element at a time."""
    move = element_mover(itemsize, swapped)
    block = 64  # few enough positions that their cache lines stay loaded from one line to the next

    def read(source: Source, data: int, first_line: int, lines: int, first: int, count: int, panel: int) -> None:
        lay_out(panel, lines, count * itemsize)
        tabulate(source.lines, data, first_line, lines, panel + ORIGINS)
        for done in range(0, count, block):
            length = min(block, count - done)
            tabulate(source.positions, 0, first + done, length, panel + OFFSETS)
            for line in range(lines):
                target, origin = get(panel, line) + done * itemsize, get(panel + ORIGINS, line)
                for i in range(length):
                    move(target + i * itemsize, origin + get(panel + OFFSETS, i))

    return read


def transposed(itemsize: int, swapped: bool, height: int) -> Reader:
    """For lines that lie side by side in memory, in blocks of `height` lines."""
    side = GROUP_BYTES // itemsize
    width = 2 * side
    ahead = 32
    move = element_mover(itemsize, swapped)

    @inline
    def transpose_block(target: int, pitch: int, origin: int, offsets: int) -> None:
        parts = [load_native(origin + load_word(offsets, i), itemsize, side, swapped) for i in range(width)]
        rows = transpose_groups([concatenate(parts[i::side]) for i in range(side)])
        for line in range(height):
            store(target + line * pitch, rows[line])

    @inline
    def fetch_ahead(origin: int, offsets: int) -> None:
        for i in range(width):
            prefetch(origin + load_word(offsets, ahead + i))

    def read(source: Source, data: int, first_line: int, lines: int, first: int, count: int, panel: int) -> None:
        pitch = lay_out(panel, lines, count * itemsize)
        offsets = panel + OFFSETS
        scattered = abs(source.positions.step) > 256  # too far apart for the processor to fetch ahead by itself
        for done in range(0, count, MAX_POSITIONS):
            length = min(MAX_POSITIONS, count - done)
            known = min(length + ahead, count - done)
            tabulate(source.positions, 0, first + done, known, offsets)
            for i in range(known, length + width + ahead):
                put(offsets, i, get(offsets, known - 1))
            # A block of fewer than `side` lines loads past its last line, which must not take it past the array.
            limit = source.end
            if height < side:
                highest = get(offsets, 0)
                for i in range(length):
                    highest = max(highest, get(offsets, i))
                limit -= highest + GROUP_BYTES
            line = 0
            while line < lines:
                together = min(lines - line, source.lines.run - (first_line + line) % source.lines.run)
                start = locate(source.lines, first_line + line)
                target = get(panel, line) + done * itemsize
                if together >= height and (height == side or start <= limit):
                    for i in range(0, length, width):
                        if scattered:
                            for byte in range(0, together * itemsize + 63, 64):
                                fetch_ahead(data + start + min(byte, together * itemsize - 1), offsets + 8 * i)
                        for block in range(0, together, height):
                            top = min(block, together - height)
                            origin = data + start + top * itemsize
                            transpose_block(target + top * pitch + i * itemsize, pitch, origin, offsets + 8 * i)
                else:
                    for k in range(together):
                        for i in range(length):
                            move(target + k * pitch + i * itemsize, data + start + k * itemsize + get(offsets, i))
                line += together

    return read
