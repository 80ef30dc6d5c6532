"""Turn elements into unsigned keys in the same order.

A *cell* holds the keys of 64 elements as planes of 64 bytes. The first marks those that are missing (NaN, or past
the end). The others hold one byte of each key, the most significant first.
"""

from collections.abc import Callable

from tilefold.cpu.access.masks import hidden_lanes
from tilefold.cpu.compiler.markers import inline
from tilefold.cpu.select.job import CELL_LANES
from tilefold.cpu.simd.floats import is_nan, load_elements
from tilefold.cpu.simd.memory import load, prefetch, store
from tilefold.cpu.simd.scalars import copy_bytes, get, lowest_bit
from tilefold.cpu.simd.shuffles import GROUP_BYTES, byte_planes, concatenate
from tilefold.cpu.simd.vector import Vec, bitmask, constant, swap_bytes
from tilefold.dtypes import I8, U8, DType, infinity_bits, is_float, sign_bit, signed, unsigned


def keys_of(raw: Vec, dtype: DType) -> Vec:
    """-0 and +0 share a key, and every NaN has the one with all bits set."""
    key_type = unsigned(dtype.itemsize)
    if not is_float(dtype):
        return raw.view(key_type) ^ sign_bit(dtype) if dtype.kind == "i" else raw
    bits = raw.view(signed(dtype.itemsize))
    return (abs(bits) | ~bits & sign_bit(dtype) | is_nan(raw, dtype).spread(bits.dtype)).view(key_type)


def highest_key(dtype: DType, nan_last: bool = False) -> int:
    """Of an element that is selected among: with `nan_last`, NaN is one."""
    return sign_bit(dtype) + (infinity_bits(dtype) if is_float(dtype) and not nan_last else sign_bit(dtype) - 1)


def elements_of(keys: Vec, dtype: DType, swapped: bool) -> Vec:
    """The bits that `keys_of` started from, except that zero's key gives +0."""
    bits = keys if dtype.kind in "ub" else keys ^ sign_bit(dtype)
    if is_float(dtype):
        distance = bits.view(signed(dtype.itemsize))
        bits = (abs(distance) | distance & sign_bit(dtype)).view(keys.dtype)
    return swap_bytes(bits) if swapped else bits


def load_parts(address: int, dtype: DType, count: int, swapped: bool = False) -> list[Vec]:
    """Elements, dealt into the parts that `byte_planes` takes."""
    lanes, step = GROUP_BYTES // dtype.itemsize, GROUP_BYTES * dtype.itemsize
    return [
        concatenate(
            [load_elements(address + at, dtype, lanes, swapped) for at in range(first, count * dtype.itemsize, step)]
        )
        for first in range(0, step, GROUP_BYTES)
    ]


def splitter(
    dtype: DType, swapped: bool = False, nan_last: bool = False
) -> Callable[[int, int, int, int, int, int, int], None]:
    itemsize = dtype.itemsize
    block_bytes, skips_nan = CELL_LANES * itemsize, is_float(dtype) and not nan_last

    @inline
    def split_block(cell: int, address: int) -> None:
        planes = byte_planes([keys_of(part, dtype) for part in load_parts(address, dtype, CELL_LANES, swapped)])
        # Even infinity's key has a zero in its first two bytes, or in its only one.
        leading = planes[0] if itemsize == 1 else planes[0] & planes[1]
        missing = (leading == 0xFF).spread(U8) if skips_nan else planes[0].like(0)
        for number, plane in enumerate([missing, *planes]):
            store(cell + number * CELL_LANES, plane)

    @inline
    def fetch_block(address: int) -> None:
        for start in range(0, block_bytes, 64):
            prefetch(address + start)

    @inline
    def mark_missing_from(cell: int, lane: int) -> None:
        store(cell, load(cell, U8, CELL_LANES) | (constant(range(CELL_LANES), I8) >= lane).spread(U8))

    def split(table: int, lines: int, count: int, cells: int, line_pitch: int, block_pitch: int, to_next: int) -> None:
        """`to_next`, if not 0, leads from each address to one that is worth fetching meanwhile."""
        for line in range(lines):
            address, cell = get(table, line), cells + line * line_pitch
            ahead = to_next or (get(table, line + 1) - address if line + 1 < lines else 1024)
            for left in range(count, 0, -CELL_LANES):
                if left < CELL_LANES:  # a whole block would reach past the line
                    copy_bytes(cell, address, left * itemsize)
                    address = cell
                fetch_block(address + ahead)
                split_block(cell, address)
                if left < CELL_LANES:
                    mark_missing_from(cell, left)
                address += block_bytes
                cell += block_pitch

    return split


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
