"""A stable counting sort by label, on all threads. Groups of one size end up side by side."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tilefold.cpu.access.copy import element_mover
from tilefold.cpu.compiler.markers import inline
from tilefold.cpu.runtime.loader import kernel
from tilefold.cpu.runtime.pool import Job
from tilefold.cpu.runtime.threads import get_num_threads
from tilefold.cpu.runtime.workers import must_stop
from tilefold.cpu.simd.memory import load
from tilefold.cpu.simd.scalars import get, prefetch, put
from tilefold.dtypes import I64, Array, DType
from tilefold.sizes import ceil_div

LABELS, CURSORS, DATA, DEALT = range(4)  # a job's arrays
_LABELS_PER_TASK = 1 << 16
_COST_PER_LABEL = 32  # in bytes that could be read in the same time


class DealPlan(NamedTuple):
    length: int
    share: int  # of the labels, for each task
    groups: int
    step: int  # of the data
    room: int  # in the dealt array


def dealer(labels: DType, itemsize: int | None) -> Callable[[DealPlan, int, int, int], int]:
    """Moves each task's cursors on. An `itemsize` of 0 deals the positions, and None deals nothing and so counts."""
    size, is_counting, label_size = itemsize or 8, itemsize is None, labels.itemsize
    move, deals_positions = element_mover(size), itemsize == 0

    @inline
    def label_at(address: int) -> int:
        return load(address, labels, 0).as_int()

    def deal(plan: DealPlan, arrays: int, task: int, scratch: int) -> int:
        groups, step, room, cursors = plan.groups, plan.step, plan.room, get(arrays, CURSORS) + 8 * task * plan.groups
        table, data, dealt = get(arrays, LABELS), get(arrays, DATA), get(arrays, DEALT)
        for position in range(task * plan.share, min((task + 1) * plan.share, plan.length)):
            if must_stop(arrays, position):
                return 1
            label = label_at(table + position * label_size)
            if 0 <= label < groups:
                place = get(cursors, label)
                put(cursors, label, place + 1)
                if not is_counting and place < room:  # always, unless another thread wrote to the labels
                    prefetch(dealt + place * size + 64)
                    if deals_positions:
                        put(dealt, place, position)
                    else:
                        move(dealt + place * size, data + position * step)
        return 0

    return deal


class SizeClass(NamedTuple):
    groups: Array
    size: int
    start: int  # in a dealt array


class Dealing:
    def __init__(self, labels: Array, groups: int) -> None:
        """`labels` is contiguous and native."""
        self._labels, self._groups = labels, groups
        # Each task has a cursor for every group, so many groups leave room for few tasks.
        self._tasks = max(1, min(get_num_threads(), len(labels) // max(_LABELS_PER_TASK, 2 * groups)))
        counts = np.zeros((self._tasks, groups), I64)
        self._run(None, counts, counts, counts, 0)
        sizes = counts.sum(axis=0)
        order = np.argsort(sizes.astype(np.min_scalar_type(sizes.max(initial=0))), kind="stable")
        ends, starts = np.cumsum(sizes[order]), np.empty(groups, I64)
        starts[order] = ends - sizes[order]
        self._cursors, self._total = starts + counts.cumsum(axis=0) - counts, int(sizes.sum())
        members = np.split(order, np.flatnonzero(np.diff(sizes[order])) + 1) if groups else []
        self.classes = [SizeClass(own, int(sizes[own[0]]), int(starts[own[0]])) for own in members]

    def _run(self, itemsize: int | None, cursors: Array, data: Array, dealt: Array, step: int) -> None:
        length = len(self._labels)
        plan = DealPlan(length, ceil_div(length, self._tasks), self._groups, step, len(dealt))
        job = Job(kernel(dealer, self._labels.dtype, itemsize), plan, self._tasks, length * _COST_PER_LABEL, ())
        job.run(self._labels, cursors, data, dealt)

    def dealt(self, series: Array) -> Array:
        assert series.shape == self._labels.shape
        found = np.empty(self._total, series.dtype)
        self._run(series.itemsize, self._cursors.copy(), series, found, series.strides[0])
        return found

    def positions(self) -> Array:
        found = np.zeros(self._total, I64)  # so that each is in range, whatever happens to the labels
        self._run(0, self._cursors.copy(), found, found, 0)
        return found
