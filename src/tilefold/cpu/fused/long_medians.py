"""Medians of slices too long to sort in registers. One kernel serves every length.

It reads a tile a few lines at a time, as memory likes best, and sorts each such block of rows on the way. Each strip's
blocks are then merged into two sorted lists, whose middle rows are found with no last merge.
"""

from collections.abc import Callable
from typing import NamedTuple

from tilefold.cpu.access.panels import TO_NEXT_PANEL
from tilefold.cpu.compiler.markers import helper, inline
from tilefold.cpu.fused.balancing import Balance, Tally
from tilefold.cpu.fused.middles import Median
from tilefold.cpu.fused.reading import StripReader
from tilefold.cpu.fused.tasks import STRIPS
from tilefold.cpu.fused.ties import Search, Ties
from tilefold.cpu.runtime.records import Packed
from tilefold.cpu.runtime.target import vector_bytes
from tilefold.cpu.simd.floats import storage
from tilefold.cpu.simd.memory import load, load_word, prefetch, store
from tilefold.cpu.simd.scalars import get, put
from tilefold.cpu.simd.vector import Vec
from tilefold.cpu.sort import networks
from tilefold.cpu.sort.strips import block_rows, load_rows, store_rows
from tilefold.sizes import ceil_div, round_up

_TALLY_ROWS = 3

Pair = tuple[Vec, Vec]


class Halves(NamedTuple):
    """A strip in the scratch has its keys, then its tally, then for an index a copy of its elements."""

    length: int
    rows: int  # of keys, with the padding that fills the last block
    second: int  # the row at which the second list starts; it may be one block shorter than the first
    pitch: int  # bytes from one strip to the next
    merges: int  # a table of pairs of blocks, as offsets
    merge_count: int


def halves_of(length: int, has_index: bool) -> Halves:
    height = block_rows()
    size = vector_bytes()
    blocks = ceil_div(length, height)
    second = ceil_div(blocks, 2)
    pairs = networks.exchanges(second) + [(second + a, second + b) for a, b in networks.exchanges(blocks - second)]
    strip_rows = blocks * height + _TALLY_ROWS + (length if has_index else 0)
    return Halves(
        length=length,
        rows=blocks * height,
        second=second * height,
        pitch=round_up(strip_rows * size, 64) | 64,  # An odd number of cache lines spreads the strips over the cache.
        merges=Packed(tuple(block * height * size for pair in pairs for block in pair)),
        merge_count=len(pairs),
    )


def _tally_reader(itemsize: int) -> Callable[[int], Tally]:
    @inline
    def load_tally(address: int) -> Tally:
        filler, nans, negatives = load_rows(address, itemsize, _TALLY_ROWS)
        return filler, nans, negatives

    return load_tally


@inline
def _store_tally(address: int, tally: Tally) -> None:
    store_rows(address, tally)


def _loader(reader: StripReader, balance: Balance, has_index: bool) -> Callable[[Halves, int, int, int], None]:
    """Make the helper that turns a panel into strips of sorted blocks."""
    lanes = reader.lanes
    itemsize = reader.dtype.itemsize
    height = block_rows()
    size = vector_bytes()
    load_tally = _tally_reader(itemsize)

    @inline
    def start() -> Tally:
        return balance.start()

    def read(tally: Tally, tables: tuple[int, int, int], line: int, at: int, copies: int) -> tuple[Vec, Tally]:
        panel, later_lines, to_next = tables
        prefetch(load_word(later_lines, line) + at * itemsize + to_next)
        raw = reader.row(panel, line, at)
        if has_index:
            store(copies + line * size, raw)
        return balance.keys(raw, tally)

    @inline
    def read_block(tally: Tally, tables: tuple[int, int, int], line: int, at: int, strip: int, copies: int) -> Tally:
        keys = []
        for row in range(height):
            key, tally = read(tally, tables, line + row, at, copies)
            keys.append(key)
        store_rows(strip + line * size, networks.in_order(keys, balance.exchange))
        return tally

    @inline
    def read_row(tally: Tally, tables: tuple[int, int, int], line: int, at: int, strip: int, copies: int) -> Tally:
        key, tally = read(tally, tables, line, at, copies)
        store(strip + line * size, key)
        return tally

    @inline
    def pad_row(tally: Tally, target: int) -> Tally:
        key, tally = balance.padding(tally)
        store(target, key)
        return tally

    @inline
    def sort_block(address: int) -> None:
        store_rows(address, networks.in_order(balance.load_rows(address, height), balance.exchange))

    @helper
    def load_strips(halves: Halves, panel: int, count: int, strips: int) -> None:
        length = halves.length
        to_tally = halves.rows * size
        to_next = get(panel, TO_NEXT_PANEL)
        # Each block prefetches the next one. After the last comes the first of the tile beside this one.
        for line in range(height):
            put(panel, length + line, get(panel, line) + count * itemsize)
        tables = panel, panel if to_next else panel + 8 * height, to_next
        for top in range(0, length, height):
            strip = strips
            for first in range(0, count, lanes):
                at = min(first, count - lanes)
                copies = strip + to_tally + _TALLY_ROWS * size
                tally = load_tally(strip + to_tally) if top else start()
                if top + height <= length:
                    tally = read_block(tally, tables, top, at, strip, copies)
                else:
                    for line in range(top, length):
                        tally = read_row(tally, tables, line, at, strip, copies)
                    for line in range(length, halves.rows):
                        tally = pad_row(tally, strip + line * size)
                    sort_block(strip + top * size)
                _store_tally(strip + to_tally, tally)
                strip += halves.pitch

    return load_strips


def _searcher(ties: Ties, balance: Balance) -> Callable[[int, int, Tally, Vec], Search]:
    """Make the helper that finds the medians among a strip's elements."""
    size = vector_bytes()

    def element_row(copies: int, line: int) -> Vec:
        return load(copies + line * size, storage(ties.dtype), balance.lanes)

    @inline
    def rank_of_median(tally: Tally, length: int) -> Vec:
        return ties.begin(tally[1], length)

    @inline
    def without_lesser(earlier: Vec, copies: int, line: int, median: Vec) -> Vec:
        return ties.without_lesser(earlier, element_row(copies, line), median)

    @inline
    def begin(earlier: Vec, tally: Tally, length: int, copies: int, median: Vec) -> Search:
        return ties.search(earlier, balance.has_no_median(tally, length), element_row(copies, 0), median)

    @inline
    def step(search: Search, copies: int, line: int, median: Vec) -> Search:
        return ties.step(search, element_row(copies, line), median)

    @helper
    def find(copies: int, length: int, tally: Tally, median: Vec) -> Search:
        earlier = rank_of_median(tally, length)
        for line in range(length):
            earlier = without_lesser(earlier, copies, line, median)
        search = begin(earlier, tally, length, copies, median)
        for line in range(1, length):
            search = step(search, copies, line, median)
        return search

    return find


def in_blocks(reader: StripReader, median: Median) -> Callable[[Halves, int, int, int], int]:
    lanes = reader.lanes
    height = block_rows()
    size = vector_bytes()
    has_index = median.has_index
    balance = Balance(reader.dtype, median.skipna, lanes)
    load_strips = _loader(reader, balance, has_index)
    find = _searcher(Ties(reader.dtype, median.skipna), balance)
    load_tally = _tally_reader(reader.dtype.itemsize)

    @inline
    def ends() -> Pair:
        return balance.ends()

    @inline
    def key_row(address: int) -> Vec:
        return balance.load_rows(address, 1)[0]

    @inline
    def merge_blocks(low: int, high: int) -> None:
        rows = networks.merged(balance.load_rows(low, height), balance.load_rows(high, height), balance.exchange)
        store_rows(low, rows[:height])
        store_rows(high, rows[height:])

    @inline
    def split(middle: Pair, rising: int, falling: int) -> Pair:
        """With one list reversed, the smaller key of each pair belongs to the lower half of both."""
        smaller, larger = balance.exchange(key_row(rising), key_row(falling))
        return balance.exchange(middle[0], smaller)[1], balance.exchange(middle[1], larger)[0]

    @inline
    def middles(middle: Pair, half: int, tally: Tally, length: int) -> Pair:
        return balance.middles(*middle, half, tally, length)

    @inline
    def store_value(lower: Vec, upper: Vec, at: int, scratch: int) -> None:
        median.store_value(lower, upper, reader.dtype, at, scratch)

    @inline
    def store_found(search: Search, at: int, scratch: int) -> None:
        median.store_found(search, reader.dtype, at, scratch)

    def compute(halves: Halves, panel: int, count: int, scratch: int) -> int:
        length = halves.length
        rows = halves.rows
        merges = halves.merges
        half = rows // 2
        unpaired = halves.second - half  # rows at each end of the first list
        strip = scratch + STRIPS
        load_strips(halves, panel, count, strip)
        for first in range(0, count, lanes):
            at = min(first, count - lanes)
            for pair in range(halves.merge_count):
                merge_blocks(strip + get(merges, 2 * pair), strip + get(merges, 2 * pair + 1))
            middle = ends()
            if unpaired:
                middle = key_row(strip + (unpaired - 1) * size), key_row(strip + half * size)
            for row in range(half - unpaired):
                middle = split(middle, strip + (unpaired + row) * size, strip + (rows - 1 - row) * size)
            tally = load_tally(strip + rows * size)
            lower, upper = middles(middle, half, tally, length)
            if has_index:
                store_found(find(strip + (rows + _TALLY_ROWS) * size, length, tally, lower), at, scratch)
            else:
                store_value(lower, upper, at, scratch)
            strip += halves.pitch
        return 0

    return compute
