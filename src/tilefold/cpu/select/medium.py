"""Medians of slices that fit one thread's scratch. A panel has a line per slice."""

from typing import NamedTuple

from tilefold.cpu.access.masks import line_of_bits
from tilefold.cpu.access.offsets import piece
from tilefold.cpu.compiler.markers import driver
from tilefold.cpu.select.bisect_line import NEXT_IS_EQUAL
from tilefold.cpu.select.job import BITS, CELLS, EMPTY, INDICES, LOWER, PANEL, PICKS, UPPER, SelectPlan
from tilefold.cpu.select.medium_bracket import Narrowing
from tilefold.cpu.select.steps import deliver, q_of, ranks_of, read_panel, split_slice
from tilefold.cpu.simd.scalars import call, copy_bytes, get, put, put_byte


class MediumPlan(NamedTuple):
    selection: SelectPlan
    narrowing: Narrowing


@driver
def select_tiles(medium: MediumPlan, arrays: int, task: int, scratch: int) -> int:
    plan, narrow = medium.selection, medium.narrowing.select
    length, itemsize, panel, cells = plan.length, plan.itemsize, scratch + PANEL, scratch + CELLS
    together = plan.quantiles == 1  # else a slice's results go out one by one, while its cells are at hand
    for tile in range(task * plan.tiles_per_task, min((task + 1) * plan.tiles_per_task, plan.tiles.pieces)):
        first, count = piece(plan.tiles, tile)
        read_panel(plan, arrays, first, count, 0, length, scratch)
        for line in range(count):
            bits = line_of_bits(scratch + BITS, line, length) if plan.masks.number else 0
            q = q_of(plan, arrays, 0, first + line)
            if narrow and call(narrow, plan, medium.narrowing, q, get(panel, line), bits, line, scratch):
                if line == count - 1:
                    deliver(plan, arrays, 0, first, count, scratch)
                continue
            valid, first_nan = split_slice(plan, panel + 8 * line, length, bits, cells)
            slot, index, is_open = line if together else 0, max(first_nan, 0), valid > 0 and first_nan < 0
            put_byte(scratch + EMPTY + slot, valid == 0 and first_nan < 0)
            for quantile in range(plan.quantiles):
                rank, upper_rank = ranks_of(plan, q_of(plan, arrays, quantile, first + line), valid, slot, scratch)
                lower, upper = scratch + LOWER + slot * itemsize, scratch + UPPER + slot * itemsize
                if is_open:
                    index = call(plan.select, cells, length, itemsize, rank, valid, scratch + PICKS)
                copy_bytes(lower, get(panel, line) + index * itemsize, itemsize)
                if is_open and upper_rank > rank and not get(scratch + PICKS, NEXT_IS_EQUAL):
                    call(plan.follow, cells, length, lower, upper)
                elif plan.sides == 2:
                    copy_bytes(upper, lower, itemsize)
                put(scratch + INDICES, slot, index)
                if not together or line == count - 1:
                    deliver(plan, arrays, quantile, first + line - slot, slot + 1, scratch)
    return 0
