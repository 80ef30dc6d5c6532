"""Steps that all ways of selecting share: read slices, see what is valid in one, and deliver the results."""

from tilefold.cpu.compiler.markers import helper
from tilefold.cpu.select.bisect_line import count_valid, first_missing, key_at
from tilefold.cpu.select.distances import BAND_BYTES
from tilefold.cpu.select.job import (
    BITS,
    CELL_LANES,
    DISTANCES,
    EMPTY,
    INDICES,
    LOWER,
    MIDPOINTS,
    PANEL,
    PICKS,
    RANKS,
    UPPER,
    WEIGHTS,
    SelectPlan,
)
from tilefold.cpu.simd.scalars import byte_at, call, copy_bytes, get, put

INPUT, VALUES_OUT, INDICES_OUT, QUANTILES, EMPTY_OUT, MASKS = range(6)  # a job's arrays; two masks end them
BANDS = INDICES_OUT  # distances have no indices


@helper
def read_panel(plan: SelectPlan, arrays: int, top: int, lines: int, first: int, count: int, scratch: int) -> None:
    if plan.masks.number:
        call(plan.masks.read, plan.masks, arrays + 8 * MASKS, top, lines, first, count, scratch + PANEL, scratch + BITS)
    call(plan.source.read, plan.source, get(arrays, INPUT), top, lines, first, count, scratch + PANEL)
    if plan.convert:
        call(plan.convert, scratch + PANEL, lines, count, get(arrays, BANDS) + top * BAND_BYTES, scratch + DISTANCES)


@helper
def split_slice(plan: SelectPlan, table: int, count: int, bits: int, cells: int) -> tuple[int, int]:
    """Split one slice into byte planes. Returns (valid count, index of the NaN to propagate or -1)."""
    call(plan.split, table, 1, count, cells, 0, CELL_LANES * (plan.itemsize + 1), 0)
    if bits and plan.masks.number:
        first_nan = call(plan.hide, cells, count, plan.itemsize, bits)
        return count_valid(cells, count, plan.itemsize), -1 if plan.skipna else first_nan
    valid = count_valid(cells, count, plan.itemsize)
    return valid, -1 if plan.skipna or valid == count else first_missing(cells, count, plan.itemsize)


@helper
def split_run(plan: SelectPlan, address: int, count: int, cells: int, scratch: int) -> int:
    """Turn contiguous elements into cells, and count the valid ones."""
    put(scratch + PICKS, 0, address)
    return split_slice(plan, scratch + PICKS, count, 0, cells)[0]


@helper
def key_of_rank(plan: SelectPlan, cells: int, count: int, rank: int, valid: int, scratch: int) -> int:
    return key_at(cells, call(plan.select, cells, count, plan.itemsize, rank, valid, scratch + PICKS), plan.itemsize)


@helper
def q_of(plan: SelectPlan, arrays: int, quantile: int, number: int) -> int:
    """The address of a quantile's q, for the slice of this number."""
    return get(arrays, QUANTILES) + 8 * quantile + number * plan.q_step


@helper
def ranks_of(plan: SelectPlan, q: int, valid: int, slot: int, scratch: int) -> tuple[int, int]:
    """Also leaves a quantile's weight in its slot."""
    if not plan.place:
        return (valid - 1) >> 1, (valid - 2 + plan.sides) >> 1
    call(plan.place, valid, q, scratch + RANKS, scratch + WEIGHTS + 8 * slot)
    return get(scratch + RANKS, 0), get(scratch + RANKS, 1)


@helper
def blank_empty(plan: SelectPlan, count: int, values: int, scratch: int) -> None:
    put(scratch + RANKS, 0, plan.blank)
    for first in range(0, count, 8):
        if get(scratch + EMPTY + first, 0):
            for slot in range(first, min(count, first + 8)):
                if byte_at(scratch + EMPTY + slot):
                    copy_bytes(values + slot * plan.result_size, scratch + RANKS, plan.result_size)


@helper
def deliver(plan: SelectPlan, arrays: int, quantile: int, first: int, count: int, scratch: int) -> None:
    """The chosen elements are still in the input's byte order."""
    values = scratch + LOWER
    if plan.swap:
        for side in range(plan.sides):
            call(plan.swap, scratch + (UPPER if side else LOWER), count * plan.itemsize)
    if plan.interpolate:
        upper, values = scratch + (UPPER if plan.sides == 2 else LOWER), scratch + MIDPOINTS
        call(plan.interpolate, scratch + LOWER, upper, scratch + WEIGHTS, count, values)
    if plan.empty.write:
        blank_empty(plan, count, values, scratch)
        call(plan.empty.write, plan.empty.walk, get(arrays, EMPTY_OUT), first, count, scratch + EMPTY)
    if plan.indices.write:
        call(plan.indices.write, plan.indices.walk, get(arrays, INDICES_OUT), first, count, scratch + INDICES)
    out = get(arrays, VALUES_OUT) + quantile * plan.quantile_stride
    call(plan.values.write, plan.values.walk, out, first, count, values)
