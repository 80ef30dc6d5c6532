"""Medians of slices that fit one thread's scratch. A panel has a line per slice."""

from tilefold.cpu.kernels.middles import INPUT, deliver, middle_rank
from tilefold.cpu.kernels.select_line import count_valid
from tilefold.cpu.kernels.walking import piece
from tilefold.cpu.median.plan import CELL_LANES, CELLS, INDICES, LOWER, PANEL, PICKS, UPPER, MedianPlan
from tilefold.cpu.simd.scalars import call, copy_bytes, get, put


def select_tiles(plan: MedianPlan, arrays: int, task: int, scratch: int) -> int:
    length, itemsize, panel, cells = plan.length, plan.itemsize, scratch + PANEL, scratch + CELLS
    for tile in range(task * plan.tiles_per_task, min((task + 1) * plan.tiles_per_task, plan.tiles.pieces)):
        first, count = piece(plan.tiles, tile)
        call(plan.source.read, plan.source, get(arrays, INPUT), first, count, 0, length, panel)
        for line in range(count):
            call(plan.split, panel + 8 * line, 1, length, cells, 0, CELL_LANES * (itemsize + 1), 0)
            valid, index = count_valid(cells, length, itemsize), 0
            for side in range(2 if plan.midpoint else 1):
                if side == 0 or valid % 2 == 0:
                    rank = middle_rank(plan, valid, side)
                    index = call(plan.select, cells, length, itemsize, rank, valid, scratch + PICKS)
                value = scratch + (UPPER if side else LOWER) + line * itemsize
                copy_bytes(value, get(panel, line) + index * itemsize, itemsize)
            put(scratch + INDICES, line, index)
        deliver(plan, arrays, first, count, scratch)
    return 0
