"""Any number of places of any slice, in one pass: keep what beats the k-th best so far, and thin that out now and then.

A slice's workspace has three words of state, then the *candidates*' keys, their indices, and room to sort them.
"""

from collections.abc import Callable
from typing import NamedTuple

from tilefold.cpu.access.layout import Cuts
from tilefold.cpu.access.masks import bits_from, line_of_bits
from tilefold.cpu.access.offsets import locate, piece
from tilefold.cpu.compiler.markers import driver, helper, inline
from tilefold.cpu.runtime.workers import must_stop
from tilefold.cpu.simd.floats import load_elements
from tilefold.cpu.simd.memory import prefetch, store
from tilefold.cpu.simd.scalars import call, copy_bytes, get, lowest_bit, put
from tilefold.cpu.simd.vector import Vec, bitmask
from tilefold.cpu.sort.keys import to_keys
from tilefold.cpu.top.job import (
    BATCH,
    BITS,
    INDICES_OUT,
    INPUT,
    PANEL,
    VALUES_OUT,
    WORK,
    WORKSPACES,
    TopJobPlan,
    read_panel,
)
from tilefold.cpu.top.thinning import cut_between, keep_from
from tilefold.dtypes import I64, DType, unsigned

# The words of state: the number of candidates, whether k of them are known to reach a threshold, and that key.
STORED, HAS_THRESHOLD, THRESHOLD = range(3)
LANES = 32
_AHEAD = 2048  # how many bytes ahead a scan prefetches
# Offsets in a workspace.
_SPARE = 64  # room for one vector
CANDIDATES = _SPARE + 8 * LANES


class LinePlan(NamedTuple):
    top: TopJobPlan
    parts: Cuts
    scan: int
    sort: int
    finish: int
    capacity: int
    workspace_bytes: int
    in_scratch: bool


@helper
def thin(plan: LinePlan, workspace: int) -> int:
    """Keep the best k, and a few more. Return whether that was possible without a sort."""
    k = plan.top.k
    count = get(workspace, STORED)
    keys = workspace + CANDIDATES
    most = k + (plan.capacity - LANES - k) // 6
    if count <= most:
        return False
    is_found, cut = cut_between(keys, count, k, most)
    if is_found:
        put(workspace, STORED, keep_from(keys, keys + 8 * plan.capacity, count, cut))
        put(workspace, THRESHOLD, cut)
    return is_found


@helper
def sort_best(plan: LinePlan, workspace: int, arrays: int) -> None:
    """Keep the best k, in order. Equal keys keep their order."""
    count = get(workspace, STORED)
    keys = workspace + CANDIDATES
    if count:
        call(plan.sort, keys, keys + 8 * plan.capacity, count, keys + 16 * plan.capacity, arrays)
    count = min(count, plan.top.k)
    put(workspace, STORED, count)
    put(workspace, THRESHOLD, get(keys, count - 1))


def scanner(dtype: DType, swapped: bool, largest: bool) -> Callable[[LinePlan, int, int, int, int, int, int], None]:
    itemsize = dtype.itemsize

    @inline
    def keys_at(address: int) -> Vec:
        for line in range(0, LANES * itemsize, 64):
            prefetch(address + line + _AHEAD)
        keys = to_keys(load_elements(address, dtype, LANES, swapped), dtype, ties_zeros=True)
        return keys if largest else ~keys

    @inline
    def above(keys: Vec, threshold: int) -> int:
        return bitmask(keys > threshold)

    @inline
    def visible_at(bits: int, position: int) -> int:
        return bits_from(bits, position, LANES)

    @inline
    def spill(keys: Vec, target: int) -> None:
        store(target, keys.astype(I64))

    def scan(plan: LinePlan, address: int, first: int, count: int, bits: int, workspace: int, arrays: int) -> None:
        """Add to the candidates each element of a line that beats the threshold."""
        spare = workspace + _SPARE
        threshold = get(workspace, THRESHOLD)
        capacity = plan.capacity
        unfilled = 0 if get(workspace, HAS_THRESHOLD) else (1 << LANES) - 1  # Until then, every lane is wanted.
        for at in range(0, count, LANES):
            start = address + at * itemsize
            visible = visible_at(bits, at) if bits else -1
            if at + LANES > count:  # A whole vector would reach past the line.
                copy_bytes(spare, start, (count - at) * itemsize)
                start = spare
                visible &= (1 << (count - at)) - 1
            keys = keys_at(start)
            wanted = (above(keys, threshold) | unfilled) & visible
            if not wanted:
                continue
            spill(keys, spare)
            stored = get(workspace, STORED)
            while wanted:
                put(workspace + CANDIDATES, stored, get(spare, lowest_bit(wanted)))
                put(workspace + CANDIDATES, capacity + stored, first + at + lowest_bit(wanted))
                stored += 1
                wanted &= wanted - 1  # This clears the lowest bit.
            put(workspace, STORED, stored)
            if stored + LANES >= capacity:
                if not thin(plan, workspace):
                    sort_best(plan, workspace, arrays)
                put(workspace, HAS_THRESHOLD, True)
                threshold = get(workspace, THRESHOLD)
                unfilled = 0

    return scan


def finisher(itemsize: int, swapped: bool) -> Callable[[LinePlan, int, int, int], None]:
    @inline
    def move(target: int, address: int) -> None:
        store(target, load_elements(address, unsigned(itemsize), 0, swapped))

    def finish(lines: LinePlan, arrays: int, number: int, workspace: int) -> None:
        """Write the results of slice `number`. The values come from the input, and an unfilled place has index -1."""
        plan = lines.top
        found = workspace + CANDIDATES + 8 * lines.capacity
        kept = get(workspace, STORED)
        start = get(arrays, INPUT) + locate(plan.source.lines, number)
        values = get(arrays, VALUES_OUT) + locate(plan.values.walk, number)
        indices = get(arrays, INDICES_OUT) + locate(plan.indices.walk, number)
        for place in range(plan.k):
            if must_stop(arrays, place):
                return
            index = get(found, place) if place < kept else -1
            move(values + place * plan.value_step, start + locate(plan.source.positions, max(0, index)))
            put(indices + place * plan.index_step, 0, index)

    return finish


@driver
def run_tiles(lines: LinePlan, arrays: int, task: int, scratch: int) -> int:
    """Tasks run in batches if each needs a workspace of its own. The array BATCH has the number of the first."""
    plan = lines.top
    size = lines.workspace_bytes
    top_tile = (get(get(arrays, BATCH), 0) + task) * plan.tiles_per_task
    workspaces = scratch + WORK if lines.in_scratch else get(arrays, WORKSPACES) + task * plan.tiles.width * size
    for tile in range(top_tile, min(top_tile + plan.tiles_per_task, plan.tiles.pieces)):
        top, height = piece(plan.tiles, tile)
        for line in range(height):
            put(workspaces + line * size, STORED, 0)
            put(workspaces + line * size, HAS_THRESHOLD, False)
        for part in range(lines.parts.pieces):
            if must_stop(arrays, 0):
                return 1
            first, count = piece(lines.parts, part)
            read_panel(plan, arrays, top, height, first, count, scratch)
            for line in range(height):
                bits = line_of_bits(scratch + BITS, line, count) if plan.masks.number else 0
                own = workspaces + line * size
                call(lines.scan, lines, get(scratch + PANEL, line), first, count, bits, own, arrays)
        for line in range(height):
            thin(lines, workspaces + line * size)
            sort_best(lines, workspaces + line * size, arrays)
            call(lines.finish, lines, arrays, top + line, workspaces + line * size)
    return 0
