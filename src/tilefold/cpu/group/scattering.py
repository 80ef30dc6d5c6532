"""Fold one series by label in a single pass, each element straight into its group's partial."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tilefold.cpu.compiler.markers import inline
from tilefold.cpu.fold import chunk_totals
from tilefold.cpu.fold.base import Fold, State
from tilefold.cpu.fold.endings import Recipe
from tilefold.cpu.fold.totals import load_totals, store_totals
from tilefold.cpu.runtime.loader import kernel
from tilefold.cpu.runtime.pool import Job
from tilefold.cpu.runtime.scratch import job_regions
from tilefold.cpu.simd.floats import is_nan, load_elements
from tilefold.cpu.simd.memory import load, store
from tilefold.cpu.simd.scalars import get, prefetch, put
from tilefold.cpu.simd.vector import minimum, where
from tilefold.dtypes import I64, U8, U32, U64, Array, DType, is_float
from tilefold.sizes import ceil_div, round_up

LABELS, DATA, SLOTS, TOTALS, COUNTS = range(5)  # a job's arrays
_BATCH = 256  # elements
_LANES = 16
PLACES = job_regions().take(4 * _BATCH)  # the offset of the slot of each element in a batch
_CACHED_BYTES = 256 << 10  # Slots that take more than this are prefetched.
_FEW_GROUPS = 1 << 14
_MOST_GROUPS = 1 << 20
_TABLE_BYTES_PER_LABEL = 16
_FINISHING_WORDS = 5  # that a group takes beside its total
_COST_PER_LABEL = 32  # in bytes that could be read in the same time


class ScatterPlan(NamedTuple):
    length: int
    share: int  # of the labels, for each task
    groups: int
    step: int
    pitch: int  # between the parts of a task's totals
    totals_bytes: int
    slots_bytes: int


def _slot_bytes(fold: Fold) -> int:
    """A slot has a word for a group's count, and one for each part of its partial. Its size is a power of two."""
    return 1 << (8 * len(fold.start())).bit_length()


def serves(fold: Fold, length: int, groups: int) -> bool:
    """Tell whether the groups' tables are small, or at least in proportion to the series."""
    group_bytes = _slot_bytes(fold) + 8 * (len(fold.total_types) + _FINISHING_WORDS)
    return groups <= max(_FEW_GROUPS, min(_MOST_GROUPS, _TABLE_BYTES_PER_LABEL * length // group_bytes))


def scatterer(fold: Fold, swapped: bool, labels: DType) -> Callable[[ScatterPlan, int, int, int], int]:
    """Make the kernel. Each group has a slot, and one more after the last takes NaN and what has no group."""
    label_size = labels.itemsize
    itemsize = fold.dtype.itemsize
    block = fold.block
    slot_bytes = _slot_bytes(fold)
    assert block.bit_count() == 1, "a mask tells when a partial is full"

    def partial_in(slot: int) -> State:
        return tuple(load(slot + 8 * (1 + number), part.dtype, 1) for number, part in enumerate(fold.start()))

    def leave(slot: int, partial: State) -> None:
        for number, part in enumerate(partial):
            store(slot + 8 * (1 + number), part)

    @inline
    def clear(slot: int, totals: int, pitch: int, group: int) -> None:
        leave(slot, fold.start_in(1))
        store_totals(totals, pitch, group, fold.widen(fold.start_in(1)))

    def placer(lanes: int) -> Callable[[int, int, int, int], None]:
        @inline
        def place(target: int, label: int, address: int, groups: int) -> None:
            """Store the offsets of some elements' slots. Seen as unsigned, a negative label is past the last group."""
            for start, size in ((label, label_size), (address, itemsize)):
                for line in range(0, lanes * size, 64):
                    prefetch(start + line + _BATCH * size)
            group = minimum(load(label, labels, lanes).astype(I64).view(U64), groups).astype(U32)
            if is_float(fold.dtype):
                group = where(~is_nan(load_elements(address, fold.dtype, lanes, swapped), fold.dtype), group, groups)
            store(target, group * slot_bytes)

        return place

    place_one = placer(1)
    place_many = placer(_LANES)

    @inline
    def offset_at(address: int) -> int:
        return load(address, U32, 0).as_int()

    @inline
    def step(slot: int, address: int) -> None:
        leave(slot, fold.relax(fold.step(partial_in(slot), load_elements(address, fold.dtype, 1, swapped))))

    @inline
    def flush(slot: int, totals: int, pitch: int, group: int) -> None:
        """Merge a slot's partial into its group's total, and start a new one."""
        total = fold.merge(load_totals(fold, totals, pitch, group, 1), fold.widen(partial_in(slot)))
        store_totals(totals, pitch, group, total)
        leave(slot, fold.start_in(1))

    def scatter(plan: ScatterPlan, arrays: int, task: int, scratch: int) -> int:
        groups = plan.groups
        pitch = plan.pitch
        stride = plan.step
        slots = ((get(arrays, SLOTS) + 63) & -64) + task * plan.slots_bytes  # aligned to a cache line
        table = get(arrays, LABELS)
        data = get(arrays, DATA)
        totals = get(arrays, TOTALS) + task * plan.totals_bytes
        for group in range(groups + 1):
            put(slots + group * slot_bytes, 0, 0)
            clear(slots + group * slot_bytes, totals, pitch, group)
        stop = min((task + 1) * plan.share, plan.length)
        places = scratch + PLACES
        for first in range(task * plan.share, stop, _BATCH):
            size = min(_BATCH, stop - first)
            label = table + first * label_size
            address = data + first * stride
            # Slots are found ahead, since a store whose address comes late holds up the loads after it.
            in_vectors = (size & -_LANES) if stride == itemsize else 0
            for at in range(0, in_vectors, _LANES):
                place_many(places + 4 * at, label + at * label_size, address + at * stride, groups)
            for at in range(in_vectors, size):
                place_one(places + 4 * at, label + at * label_size, address + at * stride, groups)
            for at in range(size if plan.slots_bytes > _CACHED_BYTES else 0):
                prefetch(slots + offset_at(places + 4 * at))
            for at in range(size):
                offset = offset_at(places + 4 * at)
                step(slots + offset, address + at * stride)
                count = get(slots + offset, 0) + 1
                put(slots + offset, 0, count)
                if not (count & (block - 1)):  # The partial is full.
                    flush(slots + offset, totals, pitch, offset // slot_bytes)
        for group in range(groups):
            flush(slots + group * slot_bytes, totals, pitch, group)
            put(get(arrays, COUNTS), task * groups + group, get(slots + group * slot_bytes, 0))
        return 0

    return scatter


class Scattered(NamedTuple):
    values: Array
    is_doubtful: bool  # whether any of them is
    counts: Array


def fold_by_label(series: Array, labels: Array, groups: int, recipe: Recipe, parameter: int) -> Scattered:
    """Fold each group's elements. `labels` is contiguous and native. NaN is left out."""
    assert series.shape == labels.shape and 0 < groups <= _MOST_GROUPS
    # A task has tables of its own, so it needs enough labels to be worth them.
    fewest_labels = max(1 << 17, min(256 * groups, 1 << 20), 16 * groups)
    tasks = max(1, len(labels) // fewest_labels)
    totals = np.stack([chunk_totals.new_totals(recipe, groups)] * tasks)
    totals_bytes, pitch, _ = totals.strides
    slots_bytes = round_up((groups + 1) * _slot_bytes(recipe.fold), 64)
    slots = np.empty(tasks * slots_bytes + 64, U8)  # The kernel aligns them.
    counts = np.empty((tasks, groups), I64)
    plan = ScatterPlan(
        length=len(labels),
        share=ceil_div(len(labels), tasks),
        groups=groups,
        step=series.strides[0],
        pitch=pitch,
        totals_bytes=totals_bytes,
        slots_bytes=slots_bytes,
    )
    scatter = kernel(scatterer, recipe.fold, not series.dtype.isnative, labels.dtype)
    Job(scatter, plan, tasks, _COST_PER_LABEL * len(labels), forms=()).run(labels, series, slots, totals, counts)

    for others in totals[1:]:
        chunk_totals.merge_into(totals[0], others, recipe)
    counts = counts.sum(axis=0)
    values, is_doubtful = chunk_totals.finish(totals[0], recipe, counts, parameter)
    return Scattered(values, is_doubtful, counts)
