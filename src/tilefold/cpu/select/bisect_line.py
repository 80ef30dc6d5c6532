"""Select by rank in one slice, whose keys lie in consecutive cells."""

from tilefold.cpu.compiler.markers import helper, inline
from tilefold.cpu.select.bisection import Extent, count_under, every_lane, gone_after, plane, take_up
from tilefold.cpu.select.job import CELL_LANES
from tilefold.cpu.simd.scalars import byte_at, count_bits, get, lowest_bit, put
from tilefold.cpu.simd.vector import Vec, across, bitmask
from tilefold.dtypes import I8, I32

MOST_COMPARED = 12
NEXT_IS_EQUAL = 2 * MOST_COMPARED  # a word of `spare`, left for the caller: whether the next rank has the same key
BLOCKS_PER_COUNT = 252  # a lane counts in one byte


@inline
def marked(marks: Vec) -> int:
    return bitmask(marks.view(I8) < 0)


@inline
def count_marks(counts: Vec, marks: int) -> Vec:
    return counts - plane(marks)


@inline
def add_up(counts: Vec) -> int:
    return across("add", counts.astype(I32)).as_int()


@inline
def bounds(extent: Extent) -> tuple[int, int]:
    return across("min", extent[0]).as_int(), across("max", extent[1]).as_int()


@helper
def count_valid(cells: int, count: int, itemsize: int) -> int:
    blocks = (count + CELL_LANES - 1) // CELL_LANES
    valid = blocks * CELL_LANES
    for first in range(0, blocks, BLOCKS_PER_COUNT):
        counts = every_lane(0)
        for block in range(first, min(blocks, first + BLOCKS_PER_COUNT)):
            counts = count_marks(counts, cells + block * CELL_LANES * (itemsize + 1))
        valid -= add_up(counts)
    return valid


@helper
def first_missing(cells: int, count: int, itemsize: int) -> int:
    for block in range((count + CELL_LANES - 1) // CELL_LANES):
        missing = marked(plane(cells + block * CELL_LANES * (itemsize + 1)))
        if missing:
            return block * CELL_LANES + lowest_bit(missing)
    return -1


@helper
def key_at(cells: int, index: int, itemsize: int) -> int:
    address = cells + index // CELL_LANES * CELL_LANES * (itemsize + 1) + index % CELL_LANES
    key = 0
    for byte in range(1, itemsize + 1):
        key = key << 8 | byte_at(address + byte * CELL_LANES)
    return key


@helper
def rank_few(cells: int, itemsize: int, indices: int, count: int, rank: int) -> int:
    """Finish by comparing the last few candidates with each other."""
    keys = indices + 8 * MOST_COMPARED
    for i in range(count):
        put(keys, i, key_at(cells, get(indices, i), itemsize) ^ -(1 << 63))
    chosen = 0
    for i in range(count):
        before = 0
        for j in range(count):
            before += (get(keys, j) < get(keys, i)) | (get(keys, j) == get(keys, i)) & (j < i)
        chosen = i if before == rank else chosen
    is_tied = False
    for i in range(chosen + 1, count):
        is_tied |= get(keys, i) == get(keys, chosen)
    put(indices, NEXT_IS_EQUAL, is_tied)
    return get(indices, chosen)


def select(cells: int, count: int, itemsize: int, rank: int, candidates: int, spare: int) -> int:
    """The index that a stable sort puts at `rank`, among `candidates` valid keys. Working planes follow the cells."""
    blocks, cell_bytes = (count + CELL_LANES - 1) // CELL_LANES, CELL_LANES * (itemsize + 1)
    gone = cells + blocks * cell_bytes
    digits = gone + blocks * CELL_LANES
    few = min(MOST_COMPARED, 2 + blocks // 8)  # comparing these is cheaper than another pass
    extent = every_lane(255), every_lane(0)
    for block in range(blocks):
        cell, at = cells + block * cell_bytes, block * CELL_LANES
        extent = take_up(extent, cell + CELL_LANES, plane(cell), gone + at, digits + at)
    byte = 1
    while True:
        low, high = bounds(extent)
        below, upto = 0, candidates
        while low < high and upto - below > few:
            threshold, under = (low + high + 1) >> 1, 0
            for first in range(0, blocks, BLOCKS_PER_COUNT):
                counts = every_lane(0)
                for block in range(first, min(blocks, first + BLOCKS_PER_COUNT)):
                    counts = count_under(counts, digits + block * CELL_LANES, every_lane(threshold))
                under += add_up(counts)
            upper = -(under <= rank)  # a mask, because a branch here could not be predicted
            low, below = low + (threshold - low & upper), below + (under - below & upper)
            high, upto = high + (threshold - 1 - high & ~upper), upto + (under - upto & ~upper)
        rank, candidates = rank - below, upto - below
        lowest, highest = every_lane(low), every_lane(high)
        if byte == itemsize or candidates <= few:
            break
        byte += 1
        extent = every_lane(255), every_lane(0)
        for block in range(blocks):
            at = block * CELL_LANES
            is_gone = gone_after(gone + at, digits + at, lowest, highest)
            extent = take_up(extent, cells + block * cell_bytes + byte * CELL_LANES, is_gone, gone + at, digits + at)

    seen = 0
    put(spare, NEXT_IS_EQUAL, rank + 1 < candidates)
    for block in range(blocks):
        at = block * CELL_LANES
        left = ~marked(gone_after(gone + at, digits + at, lowest, highest))
        if low < high or byte < itemsize:
            while left:
                put(spare, seen, at + lowest_bit(left))
                seen += 1
                left &= left - 1
        elif seen + count_bits(left) > rank:  # all candidates are equal
            for _ in range(rank - seen):
                left &= left - 1
            return at + lowest_bit(left)
        else:
            seen += count_bits(left)
    return rank_few(cells, itemsize, spare, seen, rank)
