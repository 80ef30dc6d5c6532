"""The tasks of a reduction. They serve every type and mode, through the kernels that the plan names."""

from typing import NamedTuple

from tilefold.cpu.access.layout import Cuts
from tilefold.cpu.access.masks import BITS_BYTES, Masks
from tilefold.cpu.access.offsets import locate, piece
from tilefold.cpu.access.panels import PANEL_BYTES, Destination, PanelSource
from tilefold.cpu.compiler.markers import driver, helper
from tilefold.cpu.runtime.scratch import job_regions
from tilefold.cpu.simd.scalars import call, copy_bytes, get, put

# The places of a job's arrays. The masks come last, followed by any weights.
INPUT, OUTPUT, CHUNK_TOTALS, COUNTS, MASKS = range(5)

PARTIALS_BYTES = 600 << 10
TOTALS_BYTES = 600 << 10

# Offsets in a thread's scratch. The small regions come first, so that a small call touches few pages.
_scratch = job_regions()
VALUES = _scratch.take(80 << 10)  # a tile's finished results
PARTIALS = _scratch.take(PARTIALS_BYTES)
TOTALS = _scratch.take(TOTALS_BYTES)
PANEL = _scratch.take(PANEL_BYTES)
BITS = _scratch.take(BITS_BYTES)  # the panel's masks
BLANKED = _scratch.take(PANEL_BYTES)  # the panel with its hidden elements made neutral, or else its weights


class ReducePlan(NamedTuple):
    """All that the tasks know of a reduction. A field that is named by a verb holds a kernel's address."""

    source: PanelSource
    masks: Masks
    out: Destination
    blank: int  # 0 if there are no masks, or if `accumulate` reads their bits itself
    weights: PanelSource
    weigh: int  # 0 if there are no weights
    accumulate: int
    merge: int
    finish: int
    along: bool  # whether each line gives a result; otherwise each position does
    tiles: Cuts
    tiles_per_task: int
    parts: Cuts
    parts_per_chunk: int
    chunks: int
    abreast: int  # the number of narrow rows that are read as one line
    leftover: int  # the number of elements in the rows after the last such line
    pitch: int  # the bytes from one row of a tile's totals to the next: see `totals.py`
    totals_bytes: int  # of one tile
    lengths: int  # the address of a vector of the slices' one length, or 0 if the array COUNTS has each one's
    parameter: int  # for the ending
    neutral: int  # the bits that `blank` writes
    kept_parts: int  # If not 0, the output takes this many rows of totals rather than results.
    part_size: int  # the bytes of one total in such a row
    kept_pitch: int  # the bytes from one such row to the next


@helper
def deliver(plan: ReducePlan, arrays: int, tile: int, totals: int, scratch: int) -> int:
    """Finish a tile's totals, and write them to the output. Return 1 if a result is doubtful."""
    first, count = piece(plan.tiles, tile)
    if plan.abreast > 1:
        # Each result has a total for each of the rows abreast. Merge the upper half into the lower until one is left.
        width = count
        first //= plan.abreast
        count //= plan.abreast
        while width > count:
            width //= 2
            call(plan.merge, totals, totals, width, width, plan.pitch)
    if plan.kept_parts:
        size = plan.part_size
        for part in range(plan.kept_parts):
            target = get(arrays, OUTPUT) + part * plan.kept_pitch + first * size
            copy_bytes(target, totals + part * plan.pitch, count * size)
        return 0
    lengths, step = (plan.lengths, 0) if plan.lengths else (get(arrays, COUNTS) + 8 * first, 8)
    if call(plan.finish, totals, plan.pitch, count, lengths, step, plan.parameter, scratch + VALUES):
        return 1
    call(plan.out.write, plan.out.walk, get(arrays, OUTPUT), first, count, scratch + VALUES)
    return 0


@helper
def fold_leftover_rows(plan: ReducePlan, data: int, first: int, totals: int, beside: int, scratch: int) -> None:
    """Fold the last narrow rows, which are too few to fill a line abreast. They are copied, to be read as vectors."""
    source = plan.source
    panel = scratch + PANEL
    last_line = data + locate(source.positions, first) + source.lines.start
    last_line += source.lines.size * source.lines.step
    put(panel, 0, scratch + VALUES)
    copy_bytes(scratch + VALUES, last_line, plan.leftover * source.positions.step)
    call(plan.accumulate, panel, 1, plan.leftover, totals, plan.pitch, False, scratch + PARTIALS, beside, 0)


@driver
def accumulate_tiles(plan: ReducePlan, arrays: int, task: int, scratch: int) -> int:
    """Fold one chunk of the reduced axes for some tiles of results. If it is the only chunk, finish them."""
    source = plan.source
    data = get(arrays, INPUT)
    panel = scratch + PANEL
    partials = scratch + PARTIALS
    bits = scratch + BITS
    beside = scratch + BLANKED if plan.weigh else bits  # what the fold reads beside the elements
    chunk = task % plan.chunks
    first_tile = (task // plan.chunks) * plan.tiles_per_task
    first_part = chunk * plan.parts_per_chunk
    for tile in range(first_tile, min(first_tile + plan.tiles_per_task, plan.tiles.pieces)):
        first, count = piece(plan.tiles, tile)
        totals = scratch + TOTALS
        if plan.chunks > 1:
            totals = get(arrays, CHUNK_TOTALS) + (tile * plan.chunks + chunk) * plan.totals_bytes
        for part in range(first_part, min(first_part + plan.parts_per_chunk, plan.parts.pieces)):
            start, length = piece(plan.parts, part)
            # The panel has `lines` lines from `top` on, and `width` positions from `left` on.
            top, lines, left, width = (first, count, start, length) if plan.along else (start, length, first, count)
            # The masks and the weights pass through the panel's memory, so the data is read last.
            if plan.masks.number:
                call(plan.masks.read, plan.masks, arrays + 8 * MASKS, top, lines, left, width, panel, bits)
            if plan.weigh:
                weights = get(arrays, MASKS + plan.masks.number)
                call(plan.weights.read, plan.weights, weights, top, lines, left, width, panel)
                call(plan.weigh, panel, lines, width, bits, beside)
            call(source.read, source, data, top, lines, left, width, panel)
            if plan.blank:
                call(plan.blank, panel, lines, width, bits, plan.neutral, scratch + BLANKED)
            call(plan.accumulate, panel, lines, width, totals, plan.pitch, part == first_part, partials, beside, start)
        if plan.leftover and chunk == plan.chunks - 1:
            fold_leftover_rows(plan, data, first, totals, beside, scratch)
        if plan.chunks == 1 and deliver(plan, arrays, tile, totals, scratch):
            return 1
    return 0


@driver
def merge_chunks(plan: ReducePlan, arrays: int, tile: int, scratch: int) -> int:
    """Merge a tile's chunks in their own order, whichever threads made them, and finish it."""
    totals = get(arrays, CHUNK_TOTALS) + tile * plan.chunks * plan.totals_bytes
    _, count = piece(plan.tiles, tile)
    for chunk in range(1, plan.chunks):
        call(plan.merge, totals, totals + chunk * plan.totals_bytes, 0, count, plan.pitch)
    return deliver(plan, arrays, tile, totals, scratch)
