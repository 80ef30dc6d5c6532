"""Turn masks into bits, set for each visible element. Each line of a panel starts a new word."""

from typing import NamedTuple

from tilefold.cpu.access.offsets import locate, tabulate
from tilefold.cpu.access.panels import PanelSource
from tilefold.cpu.compiler.markers import helper, inline, record_at
from tilefold.cpu.simd.memory import load
from tilefold.cpu.simd.scalars import byte_at, call, get, put
from tilefold.cpu.simd.scalars import prefetch as fetch
from tilefold.cpu.simd.vector import Vec, bitmask, constant, full, shuffle
from tilefold.dtypes import I64, U8, U32, unsigned

BITS_BYTES = 512 << 10  # a bit for each element of the largest panel, in whole words for each line


class MaskSource(NamedTuple):
    source: PanelSource
    flip: int  # turns a word of the mask's truths into one of visible elements


class Masks(NamedTuple):
    number: int = 0
    read: int = 0  # (masks, their arrays' addresses, first line, lines, first position, positions, panel, bits)
    sources: int = 0  # a table of MaskSource addresses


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


def bits_from(line: int, position: int, count: int) -> int:
    """`count` bits of a line, from any position on."""
    assert count <= 56, "one load must hold them, wherever in a byte they start"
    return (load(line + (position >> 3), I64, 0) >> (position & 7) & (1 << count) - 1).as_int()
