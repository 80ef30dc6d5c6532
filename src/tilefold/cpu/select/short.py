"""Medians of short slices. A panel has a line per element and a position per slice; a *strip* is 64 slices."""

from collections.abc import Callable
from typing import NamedTuple

from tilefold.cpu.access.copy import element_mover
from tilefold.cpu.access.masks import line_of_bits
from tilefold.cpu.access.offsets import piece
from tilefold.cpu.access.panels import TO_NEXT_PANEL
from tilefold.cpu.compiler.markers import helper, inline
from tilefold.cpu.select.bisection import every_lane, plane
from tilefold.cpu.select.job import (
    BITS,
    CELL_LANES,
    CELLS,
    EMPTY,
    FALLBACKS,
    INDICES,
    LOWER,
    PANEL,
    PICKS,
    RANKS,
    UPPER,
    VALID,
    WEIGHTS,
    SelectPlan,
)
from tilefold.cpu.select.key_planes import hidden_plane
from tilefold.cpu.select.steps import QUANTILES, deliver, read_panel
from tilefold.cpu.simd.memory import store
from tilefold.cpu.simd.scalars import byte_at, call, copy_bytes, get, put
from tilefold.cpu.simd.vector import Vec, bitmask, maximum, where
from tilefold.dtypes import U8


class ShortPlan(NamedTuple):
    selection: SelectPlan
    fetch: int


# (valid elements, all bits set once a visible one was NaN, the index of the first that was)
Census = tuple[Vec, Vec, Vec]


def _include(census: Census, missing: Vec, nan: Vec) -> Census:
    valid, any_nan, first_nan = census
    any_nan |= nan
    return valid - ~missing, any_nan, first_nan - ~any_nan


@inline
def include(census: Census, cell: int) -> Census:
    return _include(census, plane(cell), plane(cell))


@inline
def hide_and_include(census: Census, cell: int, visible: int) -> Census:
    nan, hidden = plane(cell), hidden_plane(visible)
    store(cell, nan | hidden)
    return _include(census, nan | hidden, nan & ~hidden)


@inline
def record(census: Census, skipna: int, at: int) -> None:
    """A slice that a NaN spoils is recorded as having nothing to select from."""
    valid, any_nan, first_nan = census
    spoiled = any_nan & every_lane(skipna - 1)
    store(at + VALID, valid & ~spoiled)
    store(at + FALLBACKS, first_nan & spoiled)
    store(at + EMPTY, ((valid | spoiled) == 0).astype(U8))


@inline
def place_middles(valid: int, ranks: int) -> None:
    for side in range(2):
        store(ranks + side * CELL_LANES, (maximum(plane(valid), 1) - 1 + side) >> 1)


@inline
def any_moves_on(ranks: int, stays: int) -> int:
    """To the slices whose next element is equal, add those that want only one rank."""
    both = plane(stays) | (plane(ranks) == plane(ranks + CELL_LANES)).spread(U8)
    store(stays, both)
    return bitmask(both == 0)


@inline
def fall_back(picks: int, at: int) -> None:
    store(picks, where(plane(at + VALID) == 0, plane(at + FALLBACKS), plane(picks)))


def fetcher(itemsize: int) -> Callable[[int, int, int, int, int, int], None]:
    move = element_mover(itemsize)

    def fetch(panel: int, first: int, count: int, picks: int, values: int, indices: int) -> None:
        for position in range(first, first + count):
            index = byte_at(picks + position - first)
            move(values + position * itemsize, get(panel, index) + position * itemsize)
            put(indices, position, index)

    return fetch


@helper
def take_census(short: ShortPlan, strip: int, left: int, count: int, scratch: int) -> None:
    plan = short.selection
    census, cell_bytes = (every_lane(0), every_lane(0), every_lane(0)), CELL_LANES * (plan.itemsize + 1)
    if plan.masks.number:
        for i in range(plan.length):
            visible = get(line_of_bits(scratch + BITS, i, count), left // CELL_LANES)
            census = hide_and_include(census, strip + i * cell_bytes, visible)
    else:
        for i in range(plan.length):
            census = include(census, strip + i * cell_bytes)
    record(census, plan.skipna, scratch + left)


@helper
def select_strip(short: ShortPlan, strip: int, left: int, lanes: int, scratch: int) -> None:
    plan, picks, ranks = short.selection, scratch + PICKS, scratch + RANKS
    call(plan.select, strip, plan.length, plan.itemsize, ranks, scratch + VALID + left, picks, scratch + CELLS)
    fall_back(picks, scratch + left)
    call(short.fetch, scratch + PANEL, left, lanes, picks, scratch + LOWER, scratch + INDICES)
    if plan.sides == 2:
        lower, upper = scratch + LOWER + left * plan.itemsize, scratch + UPPER + left * plan.itemsize
        if any_moves_on(ranks, picks + CELL_LANES):
            call(plan.follow, strip, plan.length, picks + CELL_LANES, lower, upper)
        else:
            copy_bytes(upper, lower, lanes * plan.itemsize)


def select_tiles(short: ShortPlan, arrays: int, task: int, scratch: int) -> int:
    plan = short.selection
    length, panel, cell_bytes = plan.length, scratch + PANEL, CELL_LANES * (plan.itemsize + 1)
    cells = scratch + CELLS + 2 * CELL_LANES * length  # after the selector's working planes
    for tile in range(task * plan.tiles_per_task, min((task + 1) * plan.tiles_per_task, plan.tiles.pieces)):
        first, count = piece(plan.tiles, tile)
        read_panel(plan, arrays, 0, length, first, count, scratch)
        call(plan.split, panel, length, count, cells, cell_bytes, length * cell_bytes, get(panel, TO_NEXT_PANEL))
        for quantile in range(plan.quantiles):
            for left in range(0, count, CELL_LANES):
                strip, valid = cells + left // CELL_LANES * length * cell_bytes, scratch + VALID + left
                if quantile == 0:
                    take_census(short, strip, left, count, scratch)
                if plan.place:
                    q = get(arrays, QUANTILES) + 8 * quantile
                    call(plan.place, valid, q, plan.method, scratch + RANKS, scratch + WEIGHTS + 8 * left)
                else:
                    place_middles(valid, scratch + RANKS)
                select_strip(short, strip, left, min(CELL_LANES, count - left), scratch)
            deliver(plan, arrays, quantile, first, count, scratch)
    return 0
