"""Turn a panel into strips, sort them, and count what is valid in them.

The panel has a line per element and a position per slice. A *strip* holds one vector's worth of those slices as keys:
its row i has element i of each. Comparing and exchanging whole rows then sorts every slice at once.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from tilefold.cpu.access.masks import line_of_bits
from tilefold.cpu.access.panels import TO_NEXT_PANEL
from tilefold.cpu.compiler.markers import inline
from tilefold.cpu.runtime.target import vector_bytes
from tilefold.cpu.simd.floats import as_float, load_elements
from tilefold.cpu.simd.memory import load, load_word, store
from tilefold.cpu.simd.scalars import copy_bytes, get, prefetch
from tilefold.cpu.simd.vector import Vec, full, mask_of, maximum, minimum, where
from tilefold.cpu.sort import networks
from tilefold.cpu.sort.keys import hidden_key, nan_key, to_keys
from tilefold.dtypes import U8, DType, is_float, signed, unsigned

_LINES_AHEAD = 4


class Strips(NamedTuple):
    load: int  # (strips, panel, slices, the masks' bits, keys)
    sort: int  # (strips, keys, rows, how many strips); the rows may replace the keys
    census: int  # (strips, keys, slices, the masks' bits, first, stop, valid counts, empty flags)
    length: int
    rows: int  # the length, and the hidden rows that fill its last block
    lanes: int
    pitch: int  # bytes from one strip to the next
    merges: int  # a table of pairs of blocks, as offsets
    merge_count: int


def block_rows() -> int:
    """Two blocks fill the vector registers."""
    return vector_bytes() // 4


def load_row(address: int, itemsize: int) -> Vec:
    return load(address, signed(itemsize), vector_bytes() // itemsize)


def load_counts(address: int, itemsize: int) -> Vec:
    """Counts are as wide as keys, so that they share their lanes."""
    return load_row(address, itemsize).view(unsigned(itemsize))


def visible_lanes(bits: int, position: int, lanes: int) -> Vec:
    return mask_of(load_word(bits, position >> 6) >> (position & 63), lanes)


def loader(
    dtype: DType, swapped: bool, masked: bool, ties_zeros: bool, keyed: DType
) -> Callable[[Strips, int, int, int, int], None]:
    """The keys are those of `keyed`: the elements' own type, or the float that `as_float` makes of them."""
    itemsize, size = dtype.itemsize, vector_bytes()
    lanes = size // keyed.itemsize

    @inline
    def convert(row: int, address: int, bits: int, position: int) -> None:
        raw = load_elements(address, dtype, lanes, swapped)
        keys = to_keys(raw if keyed == dtype else as_float(raw, dtype).astype(keyed), keyed, ties_zeros)
        store(row, where(visible_lanes(bits, position, lanes), keys, hidden_key(keyed)) if masked else keys)

    @inline
    def hide(row: int) -> None:
        store(row, full(hidden_key(keyed), signed(keyed.itemsize), lanes))

    def load_strips(strips: Strips, panel: int, count: int, bits: int, keys: int) -> None:
        length, pitch, to_next = strips.length, strips.pitch, get(panel, TO_NEXT_PANEL)
        for line in range(length):
            address, row, own_bits = get(panel, line), keys + line * size, line_of_bits(bits, line, count)
            later = line + _LINES_AHEAD if line + _LINES_AHEAD < length else min(line + _LINES_AHEAD - length, line)
            # After the last lines come the first of the panel beside this one.
            position, ahead = 0, to_next or get(panel, later) + (later <= line) * count * itemsize - address
            while position + lanes <= count:
                prefetch(address + ahead)
                convert(row, address, own_bits, position)
                address, row, position = address + lanes * itemsize, row + pitch, position + lanes
            if position < count:  # a whole vector would reach past the line
                copy_bytes(row, address, (count - position) * itemsize)
                convert(row, row, own_bits, position)
        for strip in range((count + lanes - 1) // lanes):
            for line in range(length, strips.rows):
                hide(keys + strip * pitch + line * size)

    return load_strips


def _exchange(a: Vec, b: Vec) -> tuple[Vec, Vec]:
    return minimum(a, b), maximum(a, b)


def load_rows(address: int, itemsize: int, count: int) -> list[Vec]:
    return [load_row(address + number * vector_bytes(), itemsize) for number in range(count)]


def store_rows(address: int, rows: Sequence[Vec]) -> None:
    for number, row in enumerate(rows):
        store(address + number * vector_bytes(), row)


def sorter(itemsize: int, height: int) -> Callable[[Strips, int, int, int], None]:
    """For strips of exactly `height` rows, which stay in registers."""

    @inline
    def sort_strip(keys: int, rows: int) -> None:
        store_rows(rows, networks.in_order(load_rows(keys, itemsize, height), _exchange))

    def sort(strips: Strips, keys: int, rows: int, count: int) -> None:
        for strip in range(count):
            sort_strip(keys + strip * strips.pitch, rows + strip * strips.pitch)

    return sort


def block_sorter(itemsize: int) -> Callable[[Strips, int, int, int], None]:
    """For any number of blocks. Once each is in order, a network sorts them if every exchange in it is a merge."""
    height, size = block_rows(), vector_bytes()

    @inline
    def sort_block(keys: int, rows: int) -> None:
        store_rows(rows, networks.in_order(load_rows(keys, itemsize, height), _exchange))

    @inline
    def merge_blocks(low: int, high: int) -> None:
        rows = networks.merged(load_rows(low, itemsize, height), load_rows(high, itemsize, height), _exchange)
        store_rows(low, rows[:height])
        store_rows(high, rows[height:])

    def sort(strips: Strips, keys: int, rows: int, count: int) -> None:
        merges = strips.merges
        for _ in range(count):
            for line in range(0, strips.rows, height):
                sort_block(keys + line * size, rows + line * size)
            for pair in range(strips.merge_count):
                merge_blocks(rows + get(merges, 2 * pair), rows + get(merges, 2 * pair + 1))
            keys, rows = keys + strips.pitch, rows + strips.pitch

    return sort


def counter(
    dtype: DType, masked: bool, skipna: bool, nan_last: bool
) -> Callable[[Strips, int, int, int, int, int, int, int], None]:
    """A slice that a NaN spoils has nothing valid, and yet is not empty."""
    itemsize, size, has_nan = dtype.itemsize, vector_bytes(), is_float(dtype)
    lanes, counts_type = size // itemsize, unsigned(itemsize)

    @inline
    def begin(length: int) -> tuple[Vec, Vec]:
        return full(0 if has_nan or masked else length, counts_type, lanes), full(0, counts_type, lanes)

    @inline
    def include(counts: tuple[Vec, Vec], row: int, bits: int, position: int) -> tuple[Vec, Vec]:
        valid, nans = counts
        if not has_nan:
            return valid - visible_lanes(bits, position, lanes).spread(counts_type), nans
        keys = load_row(row, itemsize)
        nans = nans if skipna else nans | (keys == nan_key(dtype)).spread(counts_type)
        return valid - (keys < nan_key(dtype) + nan_last).spread(counts_type), nans

    @inline
    def record(counts: tuple[Vec, Vec], valid: int, empty: int) -> None:
        store(valid, counts[0] & ~counts[1])
        store(empty, ((counts[0] | counts[1]) == 0).astype(U8))

    def census(strips: Strips, keys: int, count: int, bits: int, first: int, stop: int, valid: int, empty: int) -> None:
        """Of the panel's slices from `first` up to `stop`. The keys, sorted or not, start with the first."""
        for position in range(first, stop, lanes):
            counts = begin(strips.length)
            if has_nan or masked:
                for line in range(strips.length):
                    counts = include(counts, keys + line * size, line_of_bits(bits, line, count), position)
            record(counts, valid, empty)
            keys, valid, empty = keys + strips.pitch, valid + size, empty + lanes

    return census
