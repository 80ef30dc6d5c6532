"""Turn masks into bits, set for each visible element, and apply those. Each line of a panel starts a new word."""

from collections.abc import Callable

from tilefold.cpu.compiler.markers import helper, inline, record_at
from tilefold.cpu.kernels.walking import locate, tabulate
from tilefold.cpu.masks import Masks, MaskSource
from tilefold.cpu.median.plan import CELL_LANES
from tilefold.cpu.panels import TO_NEXT_PANEL
from tilefold.cpu.simd.memory import load, prefetch, store
from tilefold.cpu.simd.scalars import byte_at, call, copy_bytes, get, lowest_bit, put
from tilefold.cpu.simd.scalars import prefetch as fetch
from tilefold.cpu.simd.shuffles import concatenate
from tilefold.cpu.simd.vector import Vec, bitmask, constant, full, shuffle, where
from tilefold.dtypes import I8, I64, U8, U32, unsigned

mask_at = record_at(MaskSource)


@helper
def line_of_bits(bits: int, line: int, count: int) -> int:
    return bits + 8 * line * ((count + 63) >> 6)


@inline
def truths(address: int) -> int:
    return bitmask(load(address, U8, 64) != 0)


@helper
def line_truths(address: int, left: int, count: int) -> int:
    """Of the next 64 elements of a line of `count`, of which `left` remain. Nothing outside the line is read."""
    if left >= 64:
        return truths(address)
    if count >= 64:
        return truths(address + left - 64) >> 64 - left
    word = 0
    for i in range(left):
        word |= (byte_at(address + i) != 0) << i
    return word


def read(masks: Masks, arrays: int, first_line: int, lines: int, first: int, count: int, panel: int, bits: int) -> None:
    """Uses `panel` as working memory, so read the data afterwards."""
    for number in range(masks.number):
        mask, data = mask_at(get(masks.sources, number)), get(arrays, number)
        source, flip, word = mask.source, mask.flip, 0
        if source.positions.step == 1 and first % source.positions.run + count <= source.positions.run:
            tabulate(source.lines, data + locate(source.positions, first), first_line, lines, panel)
        else:
            call(source.read, source, data, first_line, lines, first, count, panel)
        for line in range(lines):
            address = get(panel, line)
            for left in range(count, 0, -64):
                fetch(address + min(count, 1024))
                visible = line_truths(address, left, count) ^ flip
                if left < 64:
                    visible &= (1 << left) - 1
                put(bits, word, visible & get(bits, word) if number else visible)
                address, word = address + 64, word + 1


def hidden_lanes(visible: int, itemsize: int, first: int) -> Vec:
    """A mask for 32 bytes of elements, from bit `first` on."""
    word, lanes = full(visible, I64, 0) >> first, 32 // itemsize
    if itemsize == 1:
        spread = shuffle(full(word, U32, 8).view(U8), [lane // 8 + lane // 16 * 16 for lane in range(32)])
        return (spread & constant([1 << lane % 8 for lane in range(32)], U8)) == 0
    return (full(word, unsigned(itemsize), lanes) & constant([1 << i for i in range(lanes)], unsigned(itemsize))) == 0


@inline
def hidden_plane(visible: int) -> Vec:
    return concatenate([hidden_lanes(visible, 1, first).spread(U8) for first in (0, 32)])


@inline
def hide_in_cell(cell: int, visible: int) -> int:
    """Returns the bits of the visible elements that were missing already."""
    missing = load(cell, U8, CELL_LANES)
    store(cell, missing | hidden_plane(visible))
    return bitmask(missing.view(I8) < 0) & visible


def hide(cells: int, count: int, itemsize: int, bits: int) -> int:
    """Mark one slice's hidden elements as missing. Returns the index of its first visible NaN, or -1."""
    first_nan = -1
    for block in range((count + CELL_LANES - 1) // CELL_LANES):
        nans = hide_in_cell(cells + block * CELL_LANES * (itemsize + 1), get(bits, block))
        if nans and first_nan < 0:
            first_nan = block * CELL_LANES + lowest_bit(nans)
    return first_nan


def blanker(itemsize: int) -> Callable[[int, int, int, int, int, int], None]:
    lanes, block_bytes = 32 // itemsize, 64 * itemsize

    @inline
    def blank_block(target: int, origin: int, visible: int, neutral: int, ahead: int) -> None:
        for at in range(0, block_bytes, 32):
            if at % 64 == 0:
                prefetch(origin + at + ahead)
            elements = load(origin + at, unsigned(itemsize), lanes)
            store(target + at, where(hidden_lanes(visible, itemsize, at // itemsize), elements.like(neutral), elements))

    def blank(panel: int, lines: int, count: int, bits: int, neutral: int, target: int) -> None:
        """Point the panel at a copy in which `neutral` stands for each hidden element."""
        word = 0
        for line in range(lines):
            origin = get(panel, line)
            ahead = get(panel, line + 1) - origin if line + 1 < lines and count * itemsize <= 4096 else 1024
            put(panel, line, target)
            for left in range(count, 0, -64):
                if left < 64:  # a whole block would reach past the line
                    copy_bytes(target, origin, left * itemsize)
                    origin = target
                blank_block(target, origin, get(bits, word), neutral, ahead)
                origin, target, word = origin + block_bytes, target + block_bytes, word + 1
            target += 64  # spreads the lines over the cache
        put(panel, TO_NEXT_PANEL, 0)

    return blank
