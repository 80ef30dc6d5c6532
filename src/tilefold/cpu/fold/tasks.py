"""The tasks of a reduction. They serve every type and mode, through the kernels that the plan names."""

from typing import NamedTuple

from tilefold.cpu.access.layout import Cuts
from tilefold.cpu.access.masks import BITS_BYTES, Masks
from tilefold.cpu.access.offsets import locate, piece
from tilefold.cpu.access.panels import PANEL_BYTES, Destination, Source
from tilefold.cpu.compiler.markers import driver, helper
from tilefold.cpu.runtime.scratch import job_regions
from tilefold.cpu.simd.scalars import call, copy_bytes, get, put

INPUT, OUTPUT, CHUNK_TOTALS, COUNTS, MASKS = range(5)  # a job's arrays; the masks and then any weights end them

_scratch = job_regions()  # the small regions come first, so that a small call touches few pages
VALUES = _scratch.take(80 << 10)
PARTIALS = _scratch.take(PARTIALS_BYTES := 600 << 10)
TOTALS = _scratch.take(TOTALS_BYTES := 600 << 10)
PANEL = _scratch.take(PANEL_BYTES)
BITS = _scratch.take(BITS_BYTES)
BLANKED = _scratch.take(PANEL_BYTES)


class ReducePlan(NamedTuple):
    source: Source
    masks: Masks
    out: Destination
    blank: int  # 0 if there are no masks, or if `accumulate` reads their bits itself
    weights: Source
    weigh: int  # 0 if there are none
    accumulate: int
    merge: int
    finish: int
    along: bool  # each line gives a result; otherwise each position does
    tiles: Cuts
    tiles_per_task: int
    parts: Cuts
    parts_per_chunk: int
    chunks: int
    abreast: int  # how many narrow rows are read as one line
    leftover: int  # elements in the rows after the last such line
    pitch: int
    totals_bytes: int
    lengths: int  # a vector of the slices' one length, or 0 if an array has each one's
    parameter: int  # for the ending
    neutral: int
    kept_parts: int  # if not 0, the output takes this many rows of totals rather than results
    part_size: int
    kept_pitch: int


@helper
def deliver(plan: ReducePlan, arrays: int, tile: int, totals: int, scratch: int) -> int:
    first, count = piece(plan.tiles, tile)
    if plan.abreast > 1:
        first, width, count = first // plan.abreast, count, count // plan.abreast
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


@driver
def accumulate_tiles(plan: ReducePlan, arrays: int, task: int, scratch: int) -> int:
    """Fold one chunk of the reduced axes for some tiles of results. If it is the only chunk, finish them."""
    source, data, panel = plan.source, get(arrays, INPUT), scratch + PANEL
    partials, bits = scratch + PARTIALS, scratch + BITS
    side = scratch + BLANKED if plan.weigh else bits
    chunk = task % plan.chunks
    first_tile, first_part = task // plan.chunks * plan.tiles_per_task, chunk * plan.parts_per_chunk
    for tile in range(first_tile, min(first_tile + plan.tiles_per_task, plan.tiles.pieces)):
        first, count = piece(plan.tiles, tile)
        totals = scratch + TOTALS
        if plan.chunks > 1:
            totals = get(arrays, CHUNK_TOTALS) + (tile * plan.chunks + chunk) * plan.totals_bytes
        for part in range(first_part, min(first_part + plan.parts_per_chunk, plan.parts.pieces)):
            start, length = piece(plan.parts, part)
            top, lines, left, width = (first, count, start, length) if plan.along else (start, length, first, count)
            if plan.masks.number:
                call(plan.masks.read, plan.masks, arrays + 8 * MASKS, top, lines, left, width, panel, bits)
            if plan.weigh:
                weights = get(arrays, MASKS + plan.masks.number)
                call(plan.weights.read, plan.weights, weights, top, lines, left, width, panel)
                call(plan.weigh, panel, lines, width, bits, side)
            call(source.read, source, data, top, lines, left, width, panel)
            if plan.blank:
                call(plan.blank, panel, lines, width, bits, plan.neutral, scratch + BLANKED)
            call(plan.accumulate, panel, lines, width, totals, plan.pitch, part == first_part, partials, side, start)
        if plan.leftover and chunk == plan.chunks - 1:
            last_line = data + locate(source.positions, first) + source.lines.start
            last_line += source.lines.size * source.lines.step
            put(panel, 0, scratch + VALUES)
            copy_bytes(scratch + VALUES, last_line, plan.leftover * source.positions.step)
            call(plan.accumulate, panel, 1, plan.leftover, totals, plan.pitch, False, partials, side, 0)
        if plan.chunks == 1 and deliver(plan, arrays, tile, totals, scratch):
            return 1
    return 0


@driver
def merge_chunks(plan: ReducePlan, arrays: int, tile: int, scratch: int) -> int:
    """Merge a tile's chunks in their own order, whichever threads made them, and finish it."""
    totals = get(arrays, CHUNK_TOTALS) + tile * plan.chunks * plan.totals_bytes
    count = piece(plan.tiles, tile)[1]
    for chunk in range(1, plan.chunks):
        call(plan.merge, totals, totals + chunk * plan.totals_bytes, 0, count, plan.pitch)
    return deliver(plan, arrays, tile, totals, scratch)
