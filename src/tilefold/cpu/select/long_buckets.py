"""The passes for many quantiles of long slices: count by bucket, then keep the elements of the wanted buckets.

A panel has a line per slice. A batch has a few slices, and each has its own part of every table.
"""

from collections.abc import Callable
from typing import NamedTuple

from tilefold.cpu.access.copy import element_mover
from tilefold.cpu.access.layout import Cuts
from tilefold.cpu.access.masks import line_of_bits
from tilefold.cpu.access.offsets import piece
from tilefold.cpu.compiler.markers import driver, inline
from tilefold.cpu.select.brackets import CALLERS_ARRAYS
from tilefold.cpu.select.buckets import bucket_at, find_quartiles
from tilefold.cpu.select.job import BITS, CELLS, EMPTY, INDICES, LOWER, PANEL, UPPER, WEIGHTS, SelectPlan
from tilefold.cpu.select.key_planes import keys_of
from tilefold.cpu.select.steps import QUANTILES, deliver, read_panel
from tilefold.cpu.simd.floats import load_elements
from tilefold.cpu.simd.memory import store
from tilefold.cpu.simd.scalars import atomic_add, byte_at, call, copy_bytes, get, put, put_byte
from tilefold.dtypes import DType

BATCH, TABLE, KEPT = range(CALLERS_ARRAYS, CALLERS_ARRAYS + 3)  # a job's further arrays
FIRST_SLICE, SLICES, FIRST_PART, CAPACITY = range(4)  # words of the batch
# Then, for each slice: three quartiles, and how many elements are kept.
SLICE_WORDS, STORED = 4, 3
_SAMPLE_SIZE = 255


class LongBucketPlan(NamedTuple):
    selection: SelectPlan
    parts: Cuts
    parts_per_task: int
    number: int
    tally: int
    keep: int
    fineness: int
    buckets: int  # with the spare ones
    kept: int  # an offset in the scratch


@driver
def sample(long: LongBucketPlan, arrays: int, line: int, scratch: int) -> int:
    plan, batch, drawn = long.selection, get(arrays, BATCH), 0
    if line >= get(batch, SLICES):
        return 0
    for draw in range(_SAMPLE_SIZE):
        position = (2 * draw + 1) * plan.length // (2 * _SAMPLE_SIZE)
        read_panel(plan, arrays, get(batch, FIRST_SLICE) + line, 1, position, 1, scratch)
        copy_bytes(scratch + INDICES + drawn * plan.itemsize, get(scratch + PANEL, 0), plan.itemsize)
        drawn += get(scratch + BITS, 0) & 1 if plan.masks.number else 1
    find_quartiles(plan, scratch + INDICES, drawn, scratch + CELLS, batch + 8 * SLICE_WORDS * (line + 1), scratch)
    return 0


@driver
def scan(long: LongBucketPlan, arrays: int, task: int, scratch: int) -> int:
    """With no capacity, add to the task's own counts in the table. Otherwise the table has a flag for each bucket."""
    plan, batch, table, numbers = long.selection, get(arrays, BATCH), get(arrays, TABLE), scratch + CELLS
    lines, capacity = get(batch, SLICES), get(batch, CAPACITY)
    top = get(batch, FIRST_PART) + task * long.parts_per_task
    for part in range(top, min(top + long.parts_per_task, long.parts.pieces)):
        first, count = piece(long.parts, part)
        read_panel(plan, arrays, get(batch, FIRST_SLICE), lines, first, count, scratch)
        for line in range(lines):
            address, own = get(scratch + PANEL, line), batch + 8 * SLICE_WORDS * (line + 1)
            bits = line_of_bits(scratch + BITS, line, count) if plan.masks.number else 0
            call(long.number, address, count, bits, own, long.fineness, numbers)
            if not capacity:
                call(long.tally, numbers, count, table + 8 * (task * lines + line) * long.buckets)
                continue
            kept = call(long.keep, address, count, numbers, table + line * long.buckets, scratch + long.kept)
            stored = atomic_add(own, STORED, kept)
            if stored + kept <= capacity:  # always, unless another thread wrote to the input
                target = get(arrays, KEPT) + (line * capacity + stored) * plan.itemsize
                copy_bytes(target, scratch + long.kept, kept * plan.itemsize)
    return 0


def keeper(dtype: DType, swapped: bool) -> Callable[[int, int, int, int, int], int]:
    itemsize, move = dtype.itemsize, element_mover(dtype.itemsize)

    @inline
    def to_keys(address: int) -> None:
        store(address, keys_of(load_elements(address, dtype, 16, swapped), dtype))

    def keep(address: int, count: int, numbers: int, flags: int, keys: int) -> int:
        """Write the keys of the elements in flagged buckets, and return how many there are."""
        kept = 0
        for position in range(count):
            move(keys + kept * itemsize, address + position * itemsize)
            kept += byte_at(flags + bucket_at(numbers, position))
        for at in range(0, kept, 16):
            to_keys(keys + at * itemsize)
        return kept

    return keep


@driver
def place_all(long: LongBucketPlan, valid: int, q: int, ranks: int, weights: int) -> None:
    for quantile in range(long.selection.quantiles):
        call(long.selection.place, valid, q + 8 * quantile, ranks + 16 * quantile, weights + 8 * quantile)


@driver
def deliver_all(long: LongBucketPlan, arrays: int, task: int, scratch: int) -> int:
    """Of one slice, or of none if it is empty. The table has two elements a quantile, and weights replace `q`."""
    plan, batch = long.selection, get(arrays, BATCH)
    put_byte(scratch + EMPTY, not get(batch, SLICES))
    for quantile in range(plan.quantiles):
        pair = get(arrays, TABLE) + 2 * quantile * plan.itemsize
        copy_bytes(scratch + LOWER, pair, plan.itemsize)
        copy_bytes(scratch + UPPER, pair + plan.itemsize, plan.itemsize)
        put(scratch + WEIGHTS, 0, get(get(arrays, QUANTILES), quantile))
        deliver(plan, arrays, quantile, get(batch, FIRST_SLICE), 1, scratch)
    return 0
