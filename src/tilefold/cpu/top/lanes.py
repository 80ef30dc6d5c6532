"""A few places of short slices, one slice in each lane: every row is inserted into a sorted list in registers."""

from collections.abc import Callable
from typing import NamedTuple

from tilefold.cpu.access.masks import line_of_bits
from tilefold.cpu.access.offsets import piece
from tilefold.cpu.compiler.markers import driver, inline
from tilefold.cpu.runtime.target import vector_bytes
from tilefold.cpu.simd.floats import load_elements
from tilefold.cpu.simd.memory import store
from tilefold.cpu.simd.scalars import call, get
from tilefold.cpu.simd.vector import Vec, full, maximum, minimum, where
from tilefold.cpu.sort.plan import MOST_SLICES
from tilefold.cpu.sort.strips import Strips, load_row, visible_lanes
from tilefold.cpu.top.job import BITS, INDICES_OUT, PANEL, VALUES_OUT, WORK, TopJobPlan, read_panel
from tilefold.dtypes import I64, DType, integer_range, is_float, signed, unsigned

MOST_PLACES = 16
_PITCH = 8 * (MOST_SLICES + 72)
# The scratch has a row of values, then a row of indices for each place, then the strips' keys.
VALUES = WORK
INDICES = VALUES + _PITCH
KEYS = INDICES + MOST_PLACES * _PITCH

Ranked = tuple[tuple[Vec, ...], tuple[Vec, ...]]  # keys, and indices that count from 1 so that 0 is an unfilled place


class LanePlan(NamedTuple):
    top: TopJobPlan
    strips: Strips
    insert: int
    fetch: int


def inserter(dtype: DType, k: int, largest: bool, masked: bool) -> Callable[[Strips, int, int, int], None]:
    """Make the kernel that finds the indices of the top k in each strip."""
    itemsize = dtype.itemsize
    size = vector_bytes()
    lanes = size // itemsize
    key_type = signed(itemsize)
    lowest_key, _ = integer_range(key_type)

    @inline
    def begin() -> Ranked:
        keys = (full(lowest_key, key_type, lanes),) * k
        indices = (full(0, unsigned(itemsize), lanes),) * k
        return keys, indices

    @inline
    def insert_row(ranked: Ranked, row: int, line: int, bits: int, position: int) -> Ranked:
        keys, indices = ranked
        key = load_row(row, itemsize)
        if not largest:
            key = ~key
        index = indices[0].like(line + 1)
        if masked:
            is_visible = visible_lanes(bits, position, lanes)
            key = where(is_visible, key, lowest_key)
            index = where(is_visible, index, 0)
        # Only an integer can have the key that an unfilled place has.
        beats = [key > own if is_float(dtype) else (key > own) | (at == 0) for own, at in zip(*ranked, strict=True)]
        new_keys = [maximum(key, keys[0])]
        new_indices = [where(beats[0], index, indices[0])]
        for place in range(1, k):
            new_keys.append(maximum(minimum(key, keys[place - 1]), keys[place]))
            new_indices.append(where(beats[place - 1], indices[place - 1], where(beats[place], index, indices[place])))
        return tuple(new_keys), tuple(new_indices)

    @inline
    def finish(ranked: Ranked, target: int) -> None:
        for place, indices in enumerate(ranked[1]):
            store(target + place * _PITCH, indices.astype(I64) - 1)

    def insert(strips: Strips, count: int, bits: int, scratch: int) -> None:
        for left in range(0, count, lanes):
            ranked = begin()
            keys = scratch + KEYS + (left // lanes) * strips.pitch
            for line in range(strips.length):
                ranked = insert_row(ranked, keys + line * size, line, line_of_bits(bits, line, count), left)
            finish(ranked, scratch + INDICES + 8 * left)

    return insert


def fetcher(itemsize: int, swapped: bool) -> Callable[[int, int, int, int], None]:
    """Make the kernel that fetches each slice's element at an index. An unfilled place gets the first."""

    @inline
    def move(target: int, address: int) -> None:
        store(target, load_elements(address, unsigned(itemsize), 0, swapped))

    def fetch(panel: int, count: int, indices: int, values: int) -> None:
        for slot in range(count):
            move(values + slot * itemsize, get(panel, max(0, get(indices, slot))) + slot * itemsize)

    return fetch


@driver
def run_tiles(lanes: LanePlan, arrays: int, task: int, scratch: int) -> int:
    plan = lanes.top
    strips = lanes.strips
    for tile in range(task * plan.tiles_per_task, min((task + 1) * plan.tiles_per_task, plan.tiles.pieces)):
        first, count = piece(plan.tiles, tile)
        read_panel(plan, arrays, 0, strips.length, first, count, scratch)
        call(strips.load, strips, scratch + PANEL, count, scratch + BITS, scratch + KEYS)
        call(lanes.insert, strips, count, scratch + BITS, scratch)
        for place in range(plan.k):
            indices = scratch + INDICES + place * _PITCH
            values_out = get(arrays, VALUES_OUT) + place * plan.value_step
            call(lanes.fetch, scratch + PANEL, count, indices, scratch + VALUES)
            call(plan.values.write, plan.values.walk, values_out, first, count, scratch + VALUES)
            indices_out = get(arrays, INDICES_OUT) + place * plan.index_step
            call(plan.indices.write, plan.indices.walk, indices_out, first, count, indices)
    return 0
