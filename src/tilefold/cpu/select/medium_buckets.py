"""Many quantiles of slices that fit one thread's scratch: deal a slice into buckets, then select within those."""

from typing import NamedTuple

from tilefold.cpu.access.masks import line_of_bits
from tilefold.cpu.access.offsets import piece
from tilefold.cpu.compiler.markers import driver, helper
from tilefold.cpu.select.bisect_line import NEXT_IS_EQUAL
from tilefold.cpu.select.buckets import SPARE_BUCKETS, find_quartiles
from tilefold.cpu.select.job import BITS, EMPTY, LOWER, PANEL, PICKS, QUARTILES, UPPER, SelectPlan
from tilefold.cpu.select.steps import deliver, q_of, ranks_of, read_panel, split_run
from tilefold.cpu.simd.scalars import call, copy_bytes, get, put, put_byte

SAMPLE_SIZE = 64


class BucketPlan(NamedTuple):
    selection: SelectPlan
    number: int
    tally: int
    deal: int
    fineness: int
    buckets: int
    nan: int  # in the input's byte order
    counts: int  # offsets in the scratch
    dealt: int
    cells: int  # which hold the buckets' numbers at first


@helper
def deal_slice(many: BucketPlan, address: int, bits: int, scratch: int) -> None:
    plan, counts, cells, dealt = many.selection, scratch + many.counts, scratch + many.cells, scratch + many.dealt
    drawn = 0
    for draw in range(SAMPLE_SIZE):
        position = (2 * draw + 1) * plan.length // (2 * SAMPLE_SIZE)
        copy_bytes(dealt + drawn * plan.itemsize, address + position * plan.itemsize, plan.itemsize)
        drawn += get(bits, position >> 6) >> (position & 63) & 1 if bits else 1
    find_quartiles(plan, dealt, drawn, cells, scratch + QUARTILES, scratch)
    call(many.number, address, plan.length, bits, scratch + QUARTILES, many.fineness, cells)
    for bucket in range(many.buckets + SPARE_BUCKETS):
        put(counts, bucket, 0)
    call(many.tally, cells, plan.length, counts)
    call(many.deal, address, plan.length, cells, counts, many.buckets + SPARE_BUCKETS, dealt)


@helper
def bucket_with(ends: int, buckets: int, rank: int) -> tuple[int, int]:
    """The ranks at which it starts and ends."""
    low = 0
    while buckets > 1:
        buckets >>= 1
        low += buckets & -(get(ends, low + buckets - 1) <= rank)
    return get(ends, low - 1) if low else 0, get(ends, low)


@driver
def select_tiles(many: BucketPlan, arrays: int, task: int, scratch: int) -> int:
    plan, ends, cells, dealt = many.selection, scratch + many.counts, scratch + many.cells, scratch + many.dealt
    for tile in range(task * plan.tiles_per_task, min((task + 1) * plan.tiles_per_task, plan.tiles.pieces)):
        first, count = piece(plan.tiles, tile)
        read_panel(plan, arrays, first, count, 0, plan.length, scratch)
        for line in range(count):
            bits = line_of_bits(scratch + BITS, line, plan.length) if plan.masks.number else 0
            deal_slice(many, get(scratch + PANEL, line), bits, scratch)
            valid = get(ends, many.buckets - 1)
            is_spoiled = get(ends, many.buckets) > valid and not plan.skipna
            put_byte(scratch + EMPTY, valid == 0 and not is_spoiled)
            start = stop = inside = 0  # of the bucket that is in the cells
            for quantile in range(plan.quantiles):
                rank, upper_rank = ranks_of(plan, q_of(plan, arrays, quantile, 0), valid, 0, scratch)
                put(scratch + LOWER, 0, many.nan)
                put(scratch + UPPER, 0, many.nan)
                target = scratch + LOWER
                while valid and not is_spoiled and rank <= upper_rank:
                    if not start <= rank < stop:
                        start, stop = bucket_with(ends, many.buckets, rank)
                        inside = split_run(plan, dealt + start * plan.itemsize, stop - start, cells, scratch)
                    if inside < stop - start:  # another thread wrote to the input
                        break
                    index = call(plan.select, cells, inside, plan.itemsize, rank - start, inside, scratch + PICKS)
                    copy_bytes(target, dealt + (start + index) * plan.itemsize, plan.itemsize)
                    put(scratch + UPPER, 0, get(target, 0))
                    if rank < upper_rank < stop:
                        if not get(scratch + PICKS, NEXT_IS_EQUAL):
                            call(plan.follow, cells, inside, target, scratch + UPPER)
                        break
                    rank, target = rank + 1, scratch + UPPER
                deliver(plan, arrays, quantile, first + line, 1, scratch)
    return 0
