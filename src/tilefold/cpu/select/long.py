"""Medians of long slices, in three rounds: `bracket`, `scan` and `settle`. A panel has a line per slice."""

from tilefold.cpu.access.masks import line_of_bits
from tilefold.cpu.access.offsets import locate, piece
from tilefold.cpu.compiler.markers import driver, helper
from tilefold.cpu.select.bracket_scan import AHEAD, AT_HIGH, AT_LOW, BELOW, INSIDE, MISSING, SHOWN
from tilefold.cpu.select.brackets import (
    ABOVE_IT,
    BATCH,
    BELOW_IT,
    BRACKET_BYTES,
    FOUND,
    HIGH,
    INDEX,
    LOW,
    MIDDLE,
    SCANNER,
    STORED,
    TALLY_BYTES,
    UNKNOWN,
    VERDICT,
    WORKSPACES,
    LongPlan,
)
from tilefold.cpu.select.distances import BAND_BYTES
from tilefold.cpu.select.job import BITS, CELLS, EMPTY, INDICES, LOWER, PANEL, PICKS, UPPER
from tilefold.cpu.select.steps import (
    BANDS,
    INPUT,
    deliver,
    key_of_rank,
    q_of,
    ranks_of,
    read_panel,
    split_run,
    split_slice,
)
from tilefold.cpu.simd.scalars import atomic_add, call, copy_bytes, get, put, put_byte, whole_root

FIRST_SLICE, SLICES, QUANTILE, SEED = range(4)  # words of the batch
SEGMENT, SMALLER, EQUAL = range(6, 9)  # more words of a tally: where its candidates are, and how it meets a middle
NO_RANK = -1  # a NaN decides the result, or nothing is valid


@driver
def bracket(long: LongPlan, arrays: int, task: int, scratch: int) -> int:
    """Choose two keys that very likely have both middles between them."""
    plan, batch = long.selection, get(arrays, BATCH)
    if task >= get(batch, SLICES):
        return 0
    workspace = get(arrays, WORKSPACES) + task * long.workspace_bytes
    sample, size = workspace + long.candidates, long.sample_size
    cells = workspace + long.own_cells if long.own_cells else scratch + CELLS
    line, seed = get(batch, FIRST_SLICE) + task, get(batch, SEED) + task
    base = get(arrays, INPUT) + locate(plan.source.lines, line)
    call(long.draw, plan.source.positions, base, size, seed, sample, scratch + PICKS)
    if plan.masks.number:
        size = call(long.draw_visible, long, arrays, line, seed, sample, cells, scratch)
    if plan.convert:
        put(scratch + PICKS, 0, sample)
        call(plan.convert, scratch + PICKS, 1, size, get(arrays, BANDS) + line * BAND_BYTES, cells)
        copy_bytes(sample, cells, size * plan.itemsize)
    valid = split_run(plan, sample, size, cells, scratch)
    centre = ranks_of(plan, q_of(plan, arrays, get(batch, QUANTILE), line), valid, 0, scratch)[0]
    # The rank is binomial. Near either end its tail is longer than the variance says, hence the added `spread`.
    reach = whole_root(long.spread * long.spread * (centre + 1) * (valid - centre) // (valid + 1)) + long.spread
    low, high = centre - reach - 1, centre + reach + 1
    put(workspace, LOW, key_of_rank(plan, cells, size, low, valid, scratch) if low >= 0 else 0)
    put(workspace, HIGH, key_of_rank(plan, cells, size, high, valid, scratch) if high < valid else long.highest_key)
    put(workspace, STORED, 0)
    call(long.scan_ties, sample, size, get(workspace, LOW), get(workspace, HIGH), cells, scratch + PICKS, 0, 0, 0)
    on_bounds = get(scratch + PICKS, AT_LOW) + get(scratch + PICKS, AT_HIGH)
    put(workspace, SCANNER, long.scan if on_bounds <= 2 + get(scratch + PICKS, INSIDE) // 16 else long.scan_ties)
    put(workspace, VERDICT, UNKNOWN)
    put(workspace, VERDICT + 1, UNKNOWN if plan.sides == 2 else FOUND)
    return 0


@driver
def scan(long: LongPlan, arrays: int, task: int, scratch: int) -> int:
    """Tally one part of a few slices, and add what lies inside each bracket to that slice's candidates."""
    plan, batch = long.selection, get(arrays, BATCH)
    panel, kept = scratch + PANEL, scratch + CELLS
    part, top = task % long.parts.pieces, task // long.parts.pieces * plan.tiles.width
    lines = min(plan.tiles.width, get(batch, SLICES) - top)
    if lines <= 0:
        return 0
    first, count = piece(long.parts, part)
    read_panel(plan, arrays, get(batch, FIRST_SLICE) + top, lines, first, count, scratch)
    for line in range(lines):
        workspace = get(arrays, WORKSPACES) + (top + line) * long.workspace_bytes
        tally = workspace + BRACKET_BYTES + TALLY_BYTES * part
        low, high = get(workspace, LOW), get(workspace, HIGH)
        visible = line_of_bits(scratch + BITS, line, count) if plan.masks.number else 0
        call(get(workspace, SCANNER), get(panel, line), count, low, high, kept, tally, visible, 0, AHEAD)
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
    plan, stored = long.selection, get(workspace, STORED)
    below = total(long, workspace, BELOW)
    before_inside = below + total(long, workspace, AT_LOW)
    zone, key = MISSING, 0
    if rank != NO_RANK:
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
            call(long.scan_ties, get(tally, SEGMENT), equal, key, key, scratch + CELLS, scratch + PICKS, 0, 0, 0)
            smaller, equal = smaller + get(scratch + PICKS, BELOW), get(scratch + PICKS, AT_LOW)
        put(tally, SMALLER, smaller)
        put(tally, EQUAL, equal)
    return FOUND


@helper
def fetch_middle(long: LongPlan, workspace: int, arrays: int, line: int, rank: int, side: int, scratch: int) -> None:
    """Find the part that holds the right one of the equal elements, and select within it."""
    plan, panel, cells = long.selection, scratch + PANEL, scratch + CELLS
    occurrence = max(0, rank - total(long, workspace, SMALLER))
    part, tally = 0, workspace + BRACKET_BYTES
    while occurrence >= get(tally, EQUAL) and part + 1 < long.parts.pieces:
        occurrence -= get(tally, EQUAL)
        part, tally = part + 1, tally + TALLY_BYTES
    first, count = piece(long.parts, part)
    read_panel(plan, arrays, line, 1, first, count, scratch)
    valid, first_nan = split_slice(plan, panel, count, scratch + BITS, cells)
    index = max(first_nan, 0)
    if rank != NO_RANK and valid:
        rank = min(get(tally, SMALLER) + occurrence, valid - 1)  # in range even if the input has changed
        index = call(plan.select, cells, count, plan.itemsize, rank, valid, scratch + PICKS)
    put(workspace, INDEX, 0 if rank == NO_RANK and first_nan < 0 else first + index)
    copy_bytes(workspace + 8 * (MIDDLE + side), get(panel, 0) + index * plan.itemsize, plan.itemsize)


@driver
def settle(long: LongPlan, arrays: int, task: int, scratch: int) -> int:
    """Give a verdict on each middle that is not yet found, and deliver the result once both are."""
    plan, batch = long.selection, get(arrays, BATCH)
    if task >= get(batch, SLICES):
        return 0
    workspace, line = get(arrays, WORKSPACES) + task * long.workspace_bytes, get(batch, FIRST_SLICE) + task
    nans = total(long, workspace, MISSING)
    valid, spoiled = total(long, workspace, SHOWN) - nans, nans > 0 and not plan.skipna
    ranks = ranks_of(plan, q_of(plan, arrays, get(batch, QUANTILE), line), valid, 0, scratch)
    for side in range(2):
        if get(workspace, VERDICT + side) != FOUND:
            rank = NO_RANK if spoiled or valid == 0 else ranks[1] if side else ranks[0]
            put(workspace, VERDICT + side, compare_parts(long, workspace, rank, scratch))
            if get(workspace, VERDICT + side) == FOUND:
                fetch_middle(long, workspace, arrays, line, rank, side, scratch)
    if get(workspace, VERDICT) == FOUND and get(workspace, VERDICT + 1) == FOUND:
        put(scratch + LOWER, 0, get(workspace, MIDDLE))
        put(scratch + UPPER, 0, get(workspace, MIDDLE + 1))
        put(scratch + INDICES, 0, get(workspace, INDEX))
        put_byte(scratch + EMPTY, valid == 0 and not spoiled)
        deliver(plan, arrays, get(batch, QUANTILE), line, 1, scratch)
    return 0
