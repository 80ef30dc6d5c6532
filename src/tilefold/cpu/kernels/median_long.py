"""Medians of long slices, in three rounds: `bracket`, `scan` and `settle`. A panel has a line per slice."""

from collections.abc import Callable

from tilefold.cpu.kernels.middles import INPUT, deliver, middle_rank
from tilefold.cpu.kernels.moving import element_mover
from tilefold.cpu.kernels.select_line import FIRST_MISSING, count_valid, key_at
from tilefold.cpu.kernels.sifting import AT_HIGH, AT_LOW, BELOW, INSIDE, MISSING
from tilefold.cpu.kernels.walking import locate, piece
from tilefold.cpu.layout import Walk
from tilefold.cpu.median.long import (
    ABOVE_IT,
    BELOW_IT,
    BRACKET_BYTES,
    FOUND,
    HIGH,
    INDEX,
    LOW,
    MIDDLE,
    SIEVE,
    STORED,
    TALLY_BYTES,
    UNKNOWN,
    VERDICT,
    LongPlan,
)
from tilefold.cpu.median.plan import CELL_LANES, CELLS, INDICES, LOWER, PANEL, PICKS, UPPER, MedianPlan
from tilefold.cpu.simd.bridge import helper
from tilefold.cpu.simd.scalars import atomic_add, call, copy_bytes, get, prefetch, put, whole_root

WORKSPACES, BATCH = 3, 4  # arrays
FIRST_SLICE, SLICES, SEED = range(3)  # words of the batch
SEGMENT, SMALLER, EQUAL = range(5, 8)  # more words of a tally: where its candidates are, and how it meets a middle
DRAWS_IN_FLIGHT = 32  # each misses the cache, so they are asked for well before they are read


def sampler(itemsize: int, swapped: bool) -> Callable[[Walk, int, int, int, int, int], None]:
    move = element_mover(itemsize, swapped)

    def draw(positions: Walk, base: int, count: int, seed: int, sample: int, pending: int) -> None:
        """One element at random from each of `count` equal stretches."""
        stretch, longer = divmod(positions.size, count)
        for i in range(count + DRAWS_IN_FLIGHT):
            if i >= DRAWS_IN_FLIGHT:
                move(sample + (i - DRAWS_IN_FLIGHT) * itemsize, get(pending, i % DRAWS_IN_FLIGHT))
            if i < count:
                seed = seed * 6364136223846793005 + 1442695040888963407
                number = i * stretch + min(i, longer) + ((seed >> 33 & 0x7FFFFFFF) * (stretch + (i < longer)) >> 31)
                put(pending, i % DRAWS_IN_FLIGHT, base + locate(positions, number))
                prefetch(get(pending, i % DRAWS_IN_FLIGHT))

    return draw


@helper
def split_run(plan: MedianPlan, address: int, count: int, cells: int, scratch: int) -> int:
    """Turn contiguous elements into cells, and count the valid ones."""
    put(scratch + PICKS, 0, address)
    call(plan.split, scratch + PICKS, 1, count, cells, 0, CELL_LANES * (plan.itemsize + 1), 0)
    return count_valid(cells, count, plan.itemsize)


@helper
def key_of_rank(plan: MedianPlan, cells: int, count: int, rank: int, valid: int, scratch: int) -> int:
    return key_at(cells, call(plan.select, cells, count, plan.itemsize, rank, valid, scratch + PICKS), plan.itemsize)


def bracket(long: LongPlan, arrays: int, task: int, scratch: int) -> int:
    """Choose two keys that very likely have both middles between them."""
    plan, batch = long.median, get(arrays, BATCH)
    if task >= get(batch, SLICES):
        return 0
    workspace = get(arrays, WORKSPACES) + task * long.workspace_bytes
    sample, size = workspace + long.candidates, long.sample_size
    cells = workspace + long.own_cells if long.own_cells else scratch + CELLS
    base = get(arrays, INPUT) + locate(plan.source.lines, get(batch, FIRST_SLICE) + task)
    call(long.draw, plan.source.positions, base, size, get(batch, SEED) + task, sample, scratch + PICKS)
    valid = split_run(plan, sample, size, cells, scratch)
    low = (valid - whole_root(long.spread * long.spread * valid)) // 2 - 1
    put(workspace, LOW, key_of_rank(plan, cells, size, low, valid, scratch) if low >= 0 else 0)
    put(
        workspace,
        HIGH,
        key_of_rank(plan, cells, size, valid - 1 - low, valid, scratch) if low >= 0 else long.highest_key,
    )
    put(workspace, STORED, 0)
    call(long.sieve_ties, sample, size, get(workspace, LOW), get(workspace, HIGH), cells, scratch + PICKS)
    on_bounds = get(scratch + PICKS, AT_LOW) + get(scratch + PICKS, AT_HIGH)
    put(workspace, SIEVE, long.sieve if on_bounds <= 2 + get(scratch + PICKS, INSIDE) // 16 else long.sieve_ties)
    put(workspace, VERDICT, UNKNOWN)
    put(workspace, VERDICT + 1, UNKNOWN if plan.midpoint else FOUND)
    return 0


def scan(long: LongPlan, arrays: int, task: int, scratch: int) -> int:
    """Tally one part of a few slices, and add what lies inside each bracket to that slice's candidates."""
    plan, batch = long.median, get(arrays, BATCH)
    panel, kept = scratch + PANEL, scratch + CELLS
    part, top = task % long.parts.pieces, task // long.parts.pieces * plan.tiles.width
    lines = min(plan.tiles.width, get(batch, SLICES) - top)
    if lines <= 0:
        return 0
    first, count = piece(long.parts, part)
    call(plan.source.read, plan.source, get(arrays, INPUT), get(batch, FIRST_SLICE) + top, lines, first, count, panel)
    for line in range(lines):
        workspace = get(arrays, WORKSPACES) + (top + line) * long.workspace_bytes
        tally = workspace + BRACKET_BYTES + TALLY_BYTES * part
        call(get(workspace, SIEVE), get(panel, line), count, get(workspace, LOW), get(workspace, HIGH), kept, tally)
        inside = get(tally, INSIDE)
        stored = atomic_add(workspace, STORED, inside)
        put(tally, SEGMENT, workspace + long.candidates + stored * plan.itemsize)
        if stored + inside <= long.capacity:
            copy_bytes(get(tally, SEGMENT), kept, inside * plan.itemsize)
    return 0


@helper
def total(long: LongPlan, workspace: int, field: int) -> int:
    result = 0
    for part in range(long.parts.pieces):
        result += get(workspace + BRACKET_BYTES + TALLY_BYTES * part, field)
    return result


@helper
def compare_parts(long: LongPlan, workspace: int, rank: int, scratch: int) -> int:
    """Count each part's elements that are SMALLER than the one of this rank, and EQUAL to it. Returns a verdict."""
    plan, stored = long.median, get(workspace, STORED)
    below = total(long, workspace, BELOW)
    before_inside = below + total(long, workspace, AT_LOW)
    zone, key = MISSING, 0
    if rank != FIRST_MISSING:
        if rank < below:
            return BELOW_IT
        if rank >= before_inside + stored + total(long, workspace, AT_HIGH):
            return ABOVE_IT
        zone = AT_LOW if rank < before_inside else INSIDE if rank < before_inside + stored else AT_HIGH
    if zone == INSIDE:
        if stored > long.capacity:
            return UNKNOWN
        cells = workspace + long.own_cells if long.own_cells else scratch + CELLS
        valid = split_run(plan, workspace + long.candidates, stored, cells, scratch)
        if valid < stored:  # another thread wrote to the input
            return UNKNOWN
        key = key_of_rank(plan, cells, stored, rank - before_inside, valid, scratch)
    for part in range(long.parts.pieces):
        tally = workspace + BRACKET_BYTES + TALLY_BYTES * part
        smaller, equal = 0, get(tally, zone)
        for lower_zone in range(0 if zone == MISSING else zone):
            smaller += get(tally, lower_zone)
        if zone == INSIDE:
            call(long.sieve_ties, get(tally, SEGMENT), equal, key, key, scratch + CELLS, scratch + PICKS)
            smaller, equal = smaller + get(scratch + PICKS, BELOW), get(scratch + PICKS, AT_LOW)
        put(tally, SMALLER, smaller)
        put(tally, EQUAL, equal)
    return FOUND


@helper
def fetch_middle(long: LongPlan, workspace: int, data: int, line: int, rank: int, side: int, scratch: int) -> None:
    """Find the part that holds the right one of the equal elements, and select within it."""
    plan, panel, cells = long.median, scratch + PANEL, scratch + CELLS
    occurrence = max(0, rank - total(long, workspace, SMALLER))
    part, tally = 0, workspace + BRACKET_BYTES
    while occurrence >= get(tally, EQUAL) and part + 1 < long.parts.pieces:
        occurrence -= get(tally, EQUAL)
        part, tally = part + 1, tally + TALLY_BYTES
    first, count = piece(long.parts, part)
    call(plan.source.read, plan.source, data, line, 1, first, count, panel)
    valid = split_run(plan, get(panel, 0), count, cells, scratch)
    if rank != FIRST_MISSING:
        rank = min(get(tally, SMALLER) + occurrence, valid - 1)  # in range even if the input has changed
    index = call(plan.select, cells, count, plan.itemsize, rank, valid, scratch + PICKS)
    put(workspace, INDEX, first + index)
    copy_bytes(workspace + 8 * (MIDDLE + side), get(panel, 0) + index * plan.itemsize, plan.itemsize)


def settle(long: LongPlan, arrays: int, task: int, scratch: int) -> int:
    """Give a verdict on each middle that is not yet found, and deliver the result once both are."""
    plan, batch = long.median, get(arrays, BATCH)
    if task >= get(batch, SLICES):
        return 0
    workspace, line = get(arrays, WORKSPACES) + task * long.workspace_bytes, get(batch, FIRST_SLICE) + task
    valid = plan.length - total(long, workspace, MISSING)
    for side in range(2):
        if get(workspace, VERDICT + side) != FOUND:
            rank = middle_rank(plan, valid, side)
            put(workspace, VERDICT + side, compare_parts(long, workspace, rank, scratch))
            if get(workspace, VERDICT + side) == FOUND:
                fetch_middle(long, workspace, get(arrays, INPUT), line, rank, side, scratch)
    if get(workspace, VERDICT) == FOUND and get(workspace, VERDICT + 1) == FOUND:
        put(scratch + LOWER, 0, get(workspace, MIDDLE))
        put(scratch + UPPER, 0, get(workspace, MIDDLE + 1))
        put(scratch + INDICES, 0, get(workspace, INDEX))
        deliver(plan, arrays, line, 1, scratch)
    return 0
