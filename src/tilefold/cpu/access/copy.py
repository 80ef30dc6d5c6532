"""Move elements of one size between strided and contiguous memory, bit for bit."""

from collections.abc import Callable
from functools import cache

from tilefold.cpu.access.layout import Walk
from tilefold.cpu.access.offsets import locate
from tilefold.cpu.access.panels import FETCH_AHEAD
from tilefold.cpu.compiler.markers import inline
from tilefold.cpu.runtime.target import vector_bytes
from tilefold.cpu.simd.memory import load, load_word, prefetch, store
from tilefold.cpu.simd.scalars import copy_bytes, get
from tilefold.cpu.simd.shuffles import GROUP_BYTES, concatenate, transpose_groups
from tilefold.cpu.simd.vector import full, minimum, shuffle, swap_bytes
from tilefold.dtypes import I64, unsigned


@cache
def element_mover(itemsize: int) -> Callable[[int, int], None]:
    @inline
    def move(target: int, origin: int) -> None:
        store(target, load(origin, unsigned(itemsize), 0))

    return move


def copier(itemsize: int) -> Callable[[int, int, int, int], None]:
    bits, lanes = unsigned(itemsize), 32 // itemsize
    move = element_mover(itemsize)

    @inline
    def backwards(target: int, origin: int) -> None:
        store(target, shuffle(load(origin - (lanes - 1) * itemsize, bits, lanes), range(lanes)[::-1]))

    @inline
    def alternate(target: int, origin: int) -> None:
        store(target, shuffle(load(origin, bits, 2 * lanes), range(0, 2 * lanes, 2)))

    @inline
    def repeated(target: int, origin: int) -> None:
        store(target, full(load(origin, bits, 0), bits, lanes))

    def copy(target: int, origin: int, step: int, count: int) -> None:
        done = 0
        if step == itemsize:
            copy_bytes(target, origin, count * itemsize)
            return
        if step == -itemsize:
            while done + lanes <= count:
                backwards(target + done * itemsize, origin - done * itemsize)
                done += lanes
        elif step == 0:
            while done + lanes <= count:
                repeated(target + done * itemsize, origin)
                done += lanes
        elif step == 2 * itemsize:
            while done + lanes < count:  # a load takes in the gap after its last element, so another must follow
                alternate(target + done * itemsize, origin + 2 * done * itemsize)
                done += lanes
        while done < count:
            move(target + done * itemsize, origin + done * step)
            done += 1

    return copy


def mover(itemsize: int) -> Callable[[int, int, int, int, int], None]:
    move = element_mover(itemsize)

    def move_run(target: int, target_step: int, origin: int, step: int, count: int) -> None:
        for i in range(count):
            move(target + i * target_step, origin + i * step)

    return move_run


def gatherer(itemsize: int) -> Callable[[int, int, int, int], None]:
    move = element_mover(itemsize)

    def gather(target: int, origin: int, offsets: int, count: int) -> None:
        for i in range(count):
            move(target + i * itemsize, origin + get(offsets, i))

    return gather


def run_gatherer(size: int) -> Callable[[int, int, int, int, int, int], None]:
    @inline
    def move(target: int, origin: int) -> None:
        store(target, load(origin, unsigned(1), size))

    def gather(target: int, origin: int, offsets: int, count: int, run_bytes: int, end: int) -> None:
        """Moves `size` bytes for each run, which the next run partly overwrites, except near the array's `end`."""
        for i in range(count):
            start = origin + get(offsets, i)
            if start + size <= end:
                move(target + i * run_bytes, start)
            else:
                copy_bytes(target + i * run_bytes, start, run_bytes)

    return gather


def transposed_bytes(itemsize: int, lines: int) -> int:
    """How much of a row one load takes. Only AVX-512 moves lanes between 16-byte groups in one step."""
    wanted = itemsize << (min(lines, 16) - 1).bit_length()
    return max(GROUP_BYTES, min(wanted, 64)) if vector_bytes() == 64 and itemsize >= 4 else GROUP_BYTES


def transposed_together(itemsize: int) -> int:
    return min(32, vector_bytes() // itemsize)


def _transpose(target: int, pitch: int, origins: list[int], last: int, itemsize: int, height: int) -> None:
    side = transposed_bytes(itemsize, height) // itemsize
    parts = [load(origin, unsigned(itemsize), side) for origin in origins]
    rows = transpose_groups([concatenate(parts[i::side]) for i in range(side)])
    for line in reversed(range(height)):  # lines past the last land on it, before it is written
        store(target + minimum(full(last, I64, 0), line).as_int() * pitch, rows[line])


def transposer(
    itemsize: int, height: int, evenly: bool, packed: bool
) -> Callable[[int, int, int, int, int, int, bool], None]:
    """`offsets` is a table of the positions' offsets, or if they lie `evenly`, the step between them.

    `packed` positions have `height` lines each, and nothing between them.
    """
    width = transposed_together(itemsize)

    def origins(origin: int, offsets: int) -> list[int]:
        return [origin + (offsets * i if evenly else load_word(offsets, i)) for i in range(width)]

    @inline
    def transpose_block(target: int, pitch: int, origin: int, offsets: int, last: int) -> None:
        _transpose(target, pitch, origins(origin, offsets), last, itemsize, height)

    @inline
    def fetch_ahead(origin: int, offsets: int) -> None:
        later = (origin + FETCH_AHEAD * offsets, offsets) if evenly else (origin, offsets + 8 * FETCH_AHEAD)
        for address in origins(*later):
            prefetch(address)

    def transpose(target: int, pitch: int, origin: int, offsets: int, count: int, lines: int, far_apart: bool) -> None:
        """Each position has `lines` neighbouring lines. A whole load is made even where those are fewer."""
        if packed:
            for start in range(0, count, width):
                first, step = min(start, count - width), height * itemsize
                transpose_block(target + first * itemsize, pitch, origin + first * step, step, lines - 1)
            return
        for start in range(0, count, width):
            first = min(start, count - width) if evenly else start  # a table is padded; otherwise blocks overlap
            base, own = (origin + first * offsets, offsets) if evenly else (origin, offsets + 8 * first)
            if far_apart:
                fetch_ahead(base + lines * itemsize - 1, own)
            for block in range(0, lines, height):
                if far_apart and not block * itemsize & 63:
                    fetch_ahead(base + block * itemsize, own)
                top = max(0, min(block, lines - height))
                transpose_block(target + top * pitch + first * itemsize, pitch, base + top * itemsize, own, lines - 1)

    return transpose


def swapper(itemsize: int) -> Callable[[int, int], None]:
    @inline
    def swap_some(address: int) -> None:
        store(address, swap_bytes(load(address, unsigned(itemsize), 64 // itemsize)))

    def swap(staged: int, size: int) -> None:
        for done in range(0, size, 64):
            swap_some(staged + done)

    return swap


def scatterer(itemsize: int) -> Callable[[Walk, int, int, int, int], None]:
    move = element_mover(itemsize)

    def write(walk: Walk, data: int, first: int, count: int, values: int) -> None:
        step = walk.step
        done = 0
        while done < count:
            length = min(count - done, walk.run - (first + done) % walk.run)
            target = data + locate(walk, first + done)
            if step == itemsize:
                copy_bytes(target, values + done * itemsize, length * itemsize)
            else:
                for i in range(length):
                    move(target + i * step, values + (done + i) * itemsize)
            done += length

    return write
