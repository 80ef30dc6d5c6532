"""Sort short slices, run a robust statistic on them, and write its results."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from tilefold.cpu.access.layout import Cuts, Layout, Mask, Result, Traversal
from tilefold.cpu.access.masks import BITS_BYTES, Masks
from tilefold.cpu.access.offsets import piece
from tilefold.cpu.access.panels import PANEL_BYTES, Destination, PanelSource
from tilefold.cpu.access.plan import plan_destination, plan_masks
from tilefold.cpu.compiler.markers import driver, helper, inline
from tilefold.cpu.robust.columns import LANES, ROW_BYTES, ROWS_AT_ONCE, ColumnSettings
from tilefold.cpu.robust.lanes import RESULT_PITCH
from tilefold.cpu.runtime.loader import kernel
from tilefold.cpu.runtime.pool import Job
from tilefold.cpu.runtime.records import Packed
from tilefold.cpu.runtime.scratch import job_regions
from tilefold.cpu.runtime.target import vector_bytes
from tilefold.cpu.simd.floats import Rounding, from_float_towards
from tilefold.cpu.simd.memory import load, store
from tilefold.cpu.simd.scalars import call, get
from tilefold.cpu.simd.shuffles import concatenate
from tilefold.cpu.simd.vector import full
from tilefold.cpu.sort import plan as sorting
from tilefold.cpu.sort.keys import to_elements
from tilefold.cpu.sort.strips import Strips
from tilefold.dtypes import F32, F64, I64, DType, signed
from tilefold.sizes import ceil_div

LONGEST = 4096
INPUT, MASKS, OUTPUTS = 0, 1, 3  # a job's arrays
_MOST_RESULTS = 6
_TASK_ELEMENTS = 1 << 14
_COST_PER_ELEMENT = 32  # in bytes that could be read in the same time
_COST_PER_PASS = 8  # of clipping, for each element
_ELEMENTS_PER_PASS = 32

_scratch = job_regions()
RESULTS = _scratch.take(_MOST_RESULTS * RESULT_PITCH)
COLUMNS = _scratch.take((LONGEST + 1) * ROW_BYTES)
KEYS = _scratch.take(2 << 20)
PANEL = _scratch.take(PANEL_BYTES)
BITS = _scratch.take(BITS_BYTES)


class ShortSlicesPlan(NamedTuple):
    source: PanelSource
    masks: Masks
    strips: Strips
    tiles: Cuts
    tiles_per_task: int
    key_size: int
    widen: int
    statistic: int
    options: ColumnSettings
    narrow: int  # a table with a kernel for each value, or 0 where float64 needs no rounding
    values: Destination
    counts: Destination
    value_count: int


@helper
def in_whole_steps(length: int) -> int:
    return length + ROWS_AT_ONCE - 1 & -ROWS_AT_ONCE


def widener(keyed: DType) -> Callable[[int, int, int, int], None]:
    size = vector_bytes()
    lanes = min(LANES, size // keyed.itemsize)

    @inline
    def widen_row(keys: int, pitch: int, target: int) -> None:
        parts = [load(keys + strip * pitch, signed(keyed.itemsize), lanes) for strip in range(LANES // lanes)]
        store(target, to_elements(concatenate(parts), keyed).astype(F64))

    @inline
    def blank_row(target: int) -> None:
        store(target, full(math.nan, F64, LANES))

    def widen(keys: int, pitch: int, length: int, rows: int) -> None:
        """Convert eight columns of sorted keys to float64. Where strips are narrower than that, two make a row."""
        for rank in range(length):
            widen_row(keys + rank * size, pitch, rows + rank * ROW_BYTES)
        for rank in range(length, in_whole_steps(length)):
            blank_row(rows + rank * ROW_BYTES)

    return widen


def narrower(result: DType, rounding: Rounding) -> Callable[[int, int], None]:
    @inline
    def narrow_some(values: int, at: int) -> None:
        store(values + at * result.itemsize, from_float_towards(load(values + 8 * at, F64, LANES), result, rounding))

    def narrow(values: int, count: int) -> None:
        for at in range(0, count, LANES):
            narrow_some(values, at)

    return narrow


@driver
def run_tiles(plan: ShortSlicesPlan, arrays: int, task: int, scratch: int) -> int:
    strips = plan.strips
    panel = scratch + PANEL
    bits = scratch + BITS
    results = scratch + RESULTS
    for tile in range(task * plan.tiles_per_task, min((task + 1) * plan.tiles_per_task, plan.tiles.pieces)):
        first, count = piece(plan.tiles, tile)
        if plan.masks.number:
            call(plan.masks.read, plan.masks, arrays + 8 * MASKS, 0, strips.length, first, count, panel, bits)
        call(plan.source.read, plan.source, get(arrays, INPUT), 0, strips.length, first, count, panel)
        call(strips.load, strips, panel, count, bits, scratch + KEYS)
        for left in range(0, count, LANES):
            keys = scratch + KEYS + (left // strips.lanes) * strips.pitch
            lane = left % strips.lanes
            if not lane:
                call(strips.sort, strips, keys, keys, (LANES + strips.lanes - 1) // strips.lanes)
            call(plan.widen, keys + lane * plan.key_size, strips.pitch, strips.length, scratch + COLUMNS)
            call(plan.statistic, plan.options, scratch + COLUMNS, in_whole_steps(strips.length), results + 8 * left)
        for number in range(plan.value_count):
            values = results + number * RESULT_PITCH
            if get(plan.narrow, number):
                call(get(plan.narrow, number), values, count)
            call(plan.values.write, plan.values.walk, get(arrays, OUTPUTS + number), first, count, values)
        if plan.counts.write:
            counts = results + plan.value_count * RESULT_PITCH
            call(plan.counts.write, plan.counts.walk, get(arrays, OUTPUTS + plan.value_count), first, count, counts)
    return 0


def plan_short(
    layout: Layout,
    axes: tuple[int, ...],
    masks: Sequence[Mask],
    result: Result,
    dtype: DType,
    statistic: int,
    options: ColumnSettings,
    roundings: Sequence[Rounding],
    counted: bool,
) -> Job:
    """The job takes the input and two masks, then the values and any counts, with their natural strides."""
    order = Traversal.along_memory(layout, axes)
    keyed = F32 if layout.dtype.itemsize <= 2 or layout.dtype == F32 else F64  # the type that is sorted
    kept = layout.walk(result.kept)
    reduced = layout.walk(order)
    tiling = sorting.strip_tiling(layout, kept, reduced, keyed)
    assert tiling and reduced.size <= LONGEST
    source, tiles = tiling
    plan = ShortSlicesPlan(
        source=source,
        masks=plan_masks(masks, order, result.kept),
        strips=sorting.plan_strips(layout, reduced.size, bool(masks), True, keyed=keyed),
        tiles=tiles,
        tiles_per_task=max(1, _TASK_ELEMENTS // (tiles.width * reduced.size)),
        key_size=keyed.itemsize,
        widen=kernel(widener, keyed),
        statistic=statistic,
        options=options,
        narrow=Packed(
            tuple(0 if (dtype, way) == (F64, "nearest") else kernel(narrower, dtype, way) for way in roundings)
        ),
        values=plan_destination(result.walk(result.natural_strides(dtype)), dtype.itemsize),
        counts=plan_destination(result.walk(result.natural_strides(I64)), 8) if counted else Destination(0, kept),
        value_count=len(roundings),
    )
    forms = [layout.form, *(mask.layout.form for mask in masks)]
    # Clipping that has no limit on its passes seldom needs more than one for every few dozen elements.
    passes = min(options.passes, reduced.size // _ELEMENTS_PER_PASS)
    work = kept.size * (reduced.size + 8) * (_COST_PER_ELEMENT + _COST_PER_PASS * passes)
    return Job(kernel(run_tiles), plan, ceil_div(tiles.pieces, plan.tiles_per_task), work, forms)
