"""Medians of short slices. A panel has a line per element and a position per slice."""

from collections.abc import Callable

from tilefold.cpu.kernels.middles import INPUT, deliver
from tilefold.cpu.kernels.moving import element_mover
from tilefold.cpu.kernels.planes import every_lane, plane
from tilefold.cpu.kernels.walking import piece
from tilefold.cpu.median import ShortPlan
from tilefold.cpu.median.plan import CELL_LANES, CELLS, INDICES, LOWER, PANEL, PICKS, UPPER
from tilefold.cpu.panels import TO_NEXT_PANEL
from tilefold.cpu.simd.bridge import inline
from tilefold.cpu.simd.memory import store
from tilefold.cpu.simd.scalars import byte_at, call, get, put
from tilefold.cpu.simd.vector import Vec, bitmask, maximum, where

# (valid elements, all bits set once one was missing, the index of the first that was)
Census = tuple[Vec, Vec, Vec]


@inline
def include(census: Census, missing: Vec) -> Census:
    valid, any_missing, first_missing = census
    any_missing |= missing
    return valid - ~missing, any_missing, first_missing - ~any_missing


@inline
def ask_for_middle(ranks: int, counts: int, valid: Vec, side: int) -> None:
    store(ranks, (maximum(valid, 1) - 1 + side) >> 1)
    store(counts, valid)


@inline
def any_even(valid: Vec) -> int:
    return bitmask(((valid & 1) == 0) & (valid != 0))


@inline
def point_at_missing(picks: int, census: Census, fewest_valid: int) -> None:
    store(picks, where(census[0] < fewest_valid, census[2], plane(picks)))


def fetcher(itemsize: int) -> Callable[[int, int, int, int, int, int], None]:
    move = element_mover(itemsize)

    def fetch(panel: int, first: int, count: int, picks: int, values: int, indices: int) -> None:
        for position in range(first, first + count):
            index = byte_at(picks + position - first)
            move(values + position * itemsize, get(panel, index) + position * itemsize)
            put(indices, position, index)

    return fetch


def select_tiles(short: ShortPlan, arrays: int, task: int, scratch: int) -> int:
    plan = short.median
    length, panel, cell_bytes = plan.length, scratch + PANEL, CELL_LANES * (plan.itemsize + 1)
    picks, ranks, counts = scratch + PICKS, scratch + PICKS + CELL_LANES, scratch + PICKS + 2 * CELL_LANES
    working_planes = scratch + CELLS
    cells = working_planes + 2 * CELL_LANES * length
    for tile in range(task * plan.tiles_per_task, min((task + 1) * plan.tiles_per_task, plan.tiles.pieces)):
        first, count = piece(plan.tiles, tile)
        call(plan.source.read, plan.source, get(arrays, INPUT), 0, length, first, count, panel)
        call(plan.split, panel, length, count, cells, cell_bytes, length * cell_bytes, get(panel, TO_NEXT_PANEL))
        for left in range(0, count, CELL_LANES):
            strip, lanes = cells + left // CELL_LANES * length * cell_bytes, min(CELL_LANES, count - left)
            census = every_lane(0), every_lane(0), every_lane(0)
            for i in range(length):
                census = include(census, plane(strip + i * cell_bytes))
            for side in range(2 if plan.midpoint else 1):
                if side == 0 or any_even(census[0]):
                    ask_for_middle(ranks, counts, census[0], side)
                    call(plan.select, strip, length, plan.itemsize, ranks, counts, picks, working_planes)
                    point_at_missing(picks, census, 1 if plan.skipna else length)
                call(short.fetch, panel, left, lanes, picks, scratch + (UPPER if side else LOWER), scratch + INDICES)
        deliver(plan, arrays, first, count, scratch)
    return 0
