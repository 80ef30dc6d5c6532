"""Fold one series by label in a single pass, each element straight into its group's partial. For a few groups."""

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
from tilefold.cpu.simd.memory import load, prefetch, store
from tilefold.cpu.simd.scalars import get, put
from tilefold.cpu.simd.vector import any_lane, shuffle
from tilefold.dtypes import I64, Array, DType, is_float
from tilefold.sizes import ceil_div

MOST_GROUPS = 1 << 14
LABELS, DATA, TOTALS, COUNTS = range(4)  # a job's arrays
PARTIALS = job_regions().take(128 * (MOST_GROUPS + 1))
_SHORTEST_SHARE = 1 << 17
_LABELS_PER_GROUP = 256  # in a task, so that its totals take a small part of the labels' memory


class ScatterPlan(NamedTuple):
    length: int
    share: int  # of the labels, for each task
    groups: int
    step: int
    pitch: int  # between the parts of a task's totals
    totals_bytes: int


def scatterer(fold: Fold, swapped: bool, labels: DType) -> Callable[[ScatterPlan, int, int, int], int]:
    """A slot has a group's count and partial. One more after the last takes NaN, and what has no group."""
    label_size, block = labels.itemsize, fold.block
    slot_bytes = 1 << (8 * len(fold.start())).bit_length()
    assert slot_bytes <= 128 and block & block - 1 == 0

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

    @inline
    def inspect(label: int, address: int) -> tuple[int, int]:
        prefetch(label + 1024)
        prefetch(address + 1024)
        missing = (
            any_lane(is_nan(load_elements(address, fold.dtype, 1, swapped), fold.dtype)) if is_float(fold.dtype) else 0
        )
        return load(label, labels, 0).as_int(), missing

    @inline
    def step(slot: int, address: int) -> None:
        leave(slot, fold.relax(fold.step(partial_in(slot), load_elements(address, fold.dtype, 1, swapped))))

    @inline
    def flush(slot: int, totals: int, pitch: int, group: int) -> None:
        total = fold.merge(load_totals(fold, totals, pitch, group, 1), fold.widen(partial_in(slot)))
        store_totals(totals, pitch, group, total)
        leave(slot, start())

    def scatter(plan: ScatterPlan, arrays: int, task: int, scratch: int) -> int:
        groups, pitch, stride, slots = plan.groups, plan.pitch, plan.step, scratch + PARTIALS
        table, data, totals = get(arrays, LABELS), get(arrays, DATA), get(arrays, TOTALS) + task * plan.totals_bytes
        for group in range(groups + 1):
            put(slots + group * slot_bytes, 0, 0)
            clear(slots + group * slot_bytes, totals, pitch, group)
        for position in range(task * plan.share, min((task + 1) * plan.share, plan.length)):
            label, missing = inspect(table + position * label_size, data + position * stride)
            group = min((label | -missing | label >> 63) & (1 << 62) - 1, groups)  # with no branch to mispredict
            slot = slots + group * slot_bytes
            step(slot, data + position * stride)
            count = get(slot, 0) + 1
            put(slot, 0, count)
            if not count & block - 1:
                flush(slot, totals, pitch, group)
        for group in range(groups):
            flush(slots + group * slot_bytes, totals, pitch, group)
            put(get(arrays, COUNTS), task * groups + group, get(slots + group * slot_bytes, 0))
        return 0

    return scatter


def fold_by_label(
    series: Array, labels: Array, groups: int, recipe: Recipe, parameter: int
) -> tuple[Array, bool, Array]:
    """The results, whether one is doubtful, and the counts. `labels` is contiguous and native. NaN is left out."""
    assert series.shape == labels.shape and 0 < groups <= MOST_GROUPS
    share = max(_SHORTEST_SHARE, _LABELS_PER_GROUP * groups)
    tasks, model = max(1, ceil_div(len(labels), share)), chunk_totals.new_totals(recipe, groups)
    totals, counts = np.zeros((tasks, *model.shape), model.dtype), np.empty((tasks, groups), I64)
    plan = ScatterPlan(len(labels), share, groups, series.strides[0], model.strides[0], model.nbytes)
    scatter = kernel(scatterer, recipe.fold, not series.dtype.isnative, labels.dtype)
    Job(scatter, plan, tasks, 32 * len(labels), ()).run(labels, series, totals, counts)
    for others in totals[1:]:
        chunk_totals.merge_into(totals[0], others, recipe)
    return *chunk_totals.finish(totals[0], recipe, counts.sum(axis=0), parameter), counts.sum(axis=0)
