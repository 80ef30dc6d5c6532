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
from tilefold.cpu.simd.vector import minimum, shuffle, where
from tilefold.dtypes import I64, U8, U32, U64, Array, DType, is_float
from tilefold.sizes import ceil_div, round_up

LABELS, DATA, SLOTS, TOTALS, COUNTS = range(5)  # a job's arrays
_BATCH, _LANES = 256, 16
PLACES = job_regions().take(4 * _BATCH)
_CACHED_BYTES = 256 << 10
_FEW_GROUPS, _MOST_GROUPS = 1 << 14, 1 << 20


class ScatterPlan(NamedTuple):
    length: int
    share: int  # of the labels, for each task
    groups: int
    step: int
    pitch: int  # between the parts of a task's totals
    totals_bytes: int
    slots_bytes: int


def _slot_bytes(fold: Fold) -> int:
    return 1 << (8 * len(fold.start())).bit_length()


def serves(fold: Fold, length: int, groups: int) -> bool:
    """Whether the tables are small, or take at most 16 bytes a label. Finishing a group takes five more words."""
    group_bytes = _slot_bytes(fold) + 8 * (len(fold.total_types) + 5)
    return groups <= max(_FEW_GROUPS, min(_MOST_GROUPS, 16 * length // group_bytes))


def scatterer(fold: Fold, swapped: bool, labels: DType) -> Callable[[ScatterPlan, int, int, int], int]:
    """A slot has a group's count and partial. One more after the last takes NaN, and what has no group."""
    label_size, itemsize, block = labels.itemsize, fold.dtype.itemsize, fold.block
    slot_bytes = _slot_bytes(fold)
    assert block & block - 1 == 0

    def start() -> State:
        return tuple(shuffle(part, [0]) for part in fold.start())

    def partial_in(slot: int) -> State:
        return tuple(load(slot + 8 * (1 + number), part.dtype, 1) for number, part in enumerate(fold.start()))

    def leave(slot: int, partial: State) -> None:
        for number, part in enumerate(partial):
            store(slot + 8 * (1 + number), part)

    @inline
    def clear(slot: int, totals: int, pitch: int, group: int) -> None:
        leave(slot, start())
        store_totals(totals, pitch, group, fold.widen(start()))

    def placer(lanes: int) -> Callable[[int, int, int, int], None]:
        @inline
        def place(target: int, label: int, address: int, groups: int) -> None:
            for start, size in ((label, label_size), (address, itemsize)):
                for line in range(0, lanes * size, 64):
                    prefetch(start + line + _BATCH * size)
            group = minimum(load(label, labels, lanes).astype(I64).view(U64), groups).astype(U32)
            if is_float(fold.dtype):
                group = where(~is_nan(load_elements(address, fold.dtype, lanes, swapped), fold.dtype), group, groups)
            store(target, group * slot_bytes)

        return place

    place_one, place_many = placer(1), placer(_LANES)

    @inline
    def offset_at(address: int) -> int:
        return load(address, U32, 0).as_int()

    @inline
    def step(slot: int, address: int) -> None:
        leave(slot, fold.relax(fold.step(partial_in(slot), load_elements(address, fold.dtype, 1, swapped))))

    @inline
    def flush(slot: int, totals: int, pitch: int, group: int) -> None:
        total = fold.merge(load_totals(fold, totals, pitch, group, 1), fold.widen(partial_in(slot)))
        store_totals(totals, pitch, group, total)
        leave(slot, start())

    def scatter(plan: ScatterPlan, arrays: int, task: int, scratch: int) -> int:
        groups, pitch, stride = plan.groups, plan.pitch, plan.step
        slots = (get(arrays, SLOTS) + 63 & -64) + task * plan.slots_bytes
        table, data, totals = get(arrays, LABELS), get(arrays, DATA), get(arrays, TOTALS) + task * plan.totals_bytes
        for group in range(groups + 1):
            put(slots + group * slot_bytes, 0, 0)
            clear(slots + group * slot_bytes, totals, pitch, group)
        stop, places = min((task + 1) * plan.share, plan.length), scratch + PLACES
        for first in range(task * plan.share, stop, _BATCH):
            size, label, address = min(_BATCH, stop - first), table + first * label_size, data + first * stride
            # Slots are found ahead, since a store whose address comes late holds up the loads after it.
            in_vectors = size & -_LANES if stride == itemsize else 0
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
                if not count & block - 1:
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
    shortest = max(1 << 17, min(256 * groups, 1 << 20), 16 * groups)  # to be worth tables of its own
    tasks = max(1, len(labels) // shortest)
    totals = np.stack([chunk_totals.new_totals(recipe, groups)] * tasks)
    slots_bytes = round_up((groups + 1) * _slot_bytes(recipe.fold), 64)
    slots, share = np.empty(tasks * slots_bytes + 64, U8), ceil_div(len(labels), tasks)
    counts, (totals_bytes, pitch, _) = np.empty((tasks, groups), I64), totals.strides
    plan = ScatterPlan(len(labels), share, groups, series.strides[0], pitch, totals_bytes, slots_bytes)
    scatter = kernel(scatterer, recipe.fold, not series.dtype.isnative, labels.dtype)
    Job(scatter, plan, tasks, 32 * len(labels), ()).run(labels, series, slots, totals, counts)
    for others in totals[1:]:
        chunk_totals.merge_into(totals[0], others, recipe)
    counts = counts.sum(axis=0)
    return Scattered(*chunk_totals.finish(totals[0], recipe, counts, parameter), counts)
