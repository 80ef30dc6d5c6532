"""Select by rank in 64 slices at once, one in each byte lane. Cell i holds element i of all of them."""

from tilefold.cpu.compiler.markers import inline
from tilefold.cpu.select.bisection import Extent, count_under, every_lane, gone_after, plane, take_up
from tilefold.cpu.select.job import CELL_LANES
from tilefold.cpu.simd.memory import store
from tilefold.cpu.simd.vector import Vec, bitmask, maximum, where
from tilefold.dtypes import U8, U16

# The bytes `low` to `high` hold the candidates of rank `below` up to `upto`.
Search = tuple[Vec, Vec, Vec, Vec]


@inline
def begin(extent: Extent, candidates: Vec) -> Search:
    return extent[0], maximum(*extent), candidates.like(0), candidates


@inline
def middle(search: Search) -> Vec:
    return (search[0].astype(U16) + search[1].astype(U16) + 1 >> 1).astype(U8)


@inline
def halve(search: Search, threshold: Vec, under: Vec, ranks: Vec) -> Search:
    low, high, below, upto = search
    upper = under <= ranks
    return (
        where(upper, threshold, low),
        where(upper, high, threshold - 1),
        where(upper, under, below),
        where(upper, upto, under),
    )


@inline
def any_can_halve(search: Search) -> int:
    low, high, below, upto = search
    return bitmask((low != high) & (upto - below > 1))


@inline
def any_tied(candidates: Vec) -> int:
    return bitmask(candidates > 1)


@inline
def among_candidates(search: Search, ranks: Vec) -> tuple[Vec, Vec]:
    return ranks - search[2], search[3] - search[2]


@inline
def pass_by(seen: Vec, index: Vec, is_gone: Vec, ranks: Vec) -> tuple[Vec, Vec]:
    seen = seen - ~is_gone
    return seen, index - (seen <= ranks).spread(U8)


@inline
def save(picks: int, index: Vec, ranks: Vec, candidates: Vec) -> None:
    store(picks, index)
    store(picks + CELL_LANES, (ranks + 1 < candidates).spread(U8))


def select(cells: int, length: int, itemsize: int, wanted: int, valid: int, picks: int, gone: int) -> None:
    """From planes of ranks and of valid counts, write a plane of indices: those of a stable sort.

    A second plane follows, set where the element of the next rank is an equal one.
    """
    cell_bytes, stop = CELL_LANES * (itemsize + 1), CELL_LANES * length
    digits = gone + stop
    ranks, candidates = plane(wanted), plane(valid)
    extent = every_lane(255), every_lane(0)
    for i in range(length):
        cell, at = cells + i * cell_bytes, i * CELL_LANES
        extent = take_up(extent, cell + CELL_LANES, plane(cell), gone + at, digits + at)
    byte = 1
    while True:
        search = begin(extent, candidates)
        while any_can_halve(search):
            threshold, under = middle(search), every_lane(0)
            for i in range(length):
                under = count_under(under, digits + i * CELL_LANES, threshold)
            search = halve(search, threshold, under, ranks)
        ranks, candidates = among_candidates(search, ranks)
        if byte == itemsize or not any_tied(candidates):
            break
        byte += 1
        extent = every_lane(255), every_lane(0)
        for i in range(length):
            at = i * CELL_LANES
            is_gone = gone_after(gone + at, digits + at, search[0], search[1])
            extent = take_up(extent, cells + i * cell_bytes + byte * CELL_LANES, is_gone, gone + at, digits + at)
    seen = index = every_lane(0)
    for i in range(length):
        at = i * CELL_LANES
        seen, index = pass_by(seen, index, gone_after(gone + at, digits + at, search[0], search[1]), ranks)
    save(picks, index, ranks, candidates)
