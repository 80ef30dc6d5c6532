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


# In place of an element's size, these ask a dealer for something other than the data.
_POSITIONS = 0
_ONLY_COUNTS = None


class DealPlan(NamedTuple):
    length: int
    share: int  # of the labels, for each task
    groups: int
    step: int  # of the data
    room: int  # in the dealt array


def dealer(labels: DType, itemsize: int | None) -> Callable[[DealPlan, int, int, int], int]:
    """Make the kernel that puts each element at its group's cursor, and moves that on. Each task has its own cursors.

    With `_POSITIONS` it deals the elements' positions. With `_ONLY_COUNTS` it deals nothing, so the cursors count.
    """
    is_counting = itemsize is _ONLY_COUNTS
    deals_positions = itemsize == _POSITIONS
    size = itemsize or I64.itemsize
    label_size = labels.itemsize
    move = element_mover(size)

    @inline
    def label_at(address: int) -> int:
        return load(address, labels, 0).as_int()

    def deal(plan: DealPlan, arrays: int, task: int, scratch: int) -> int:
        groups = plan.groups
        step = plan.step
        room = plan.room
        cursors = get(arrays, CURSORS) + 8 * task * plan.groups
        table = get(arrays, LABELS)
        data = get(arrays, DATA)
        dealt = get(arrays, DEALT)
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
    """All the groups that have one size."""

    groups: Array  # their labels
    size: int
    start: int  # in a dealt array


class Dealing:
    """Counts the labels once, and can then deal any series by them. The smallest groups come first."""

    def __init__(self, labels: Array, groups: int) -> None:
        """`labels` must be contiguous and in native byte order."""
        self._labels = labels
        self._groups = groups
        # Each task has a cursor for every group, so many groups leave room for few tasks.
        self._tasks = max(1, min(get_num_threads(), len(labels) // max(_LABELS_PER_TASK, 2 * groups)))
        counts = np.zeros((self._tasks, groups), I64)
        self._run(_ONLY_COUNTS, cursors=counts, data=counts, dealt=counts, step=0)  # The last three go unused.

        sizes = counts.sum(axis=0)
        narrow_sizes = sizes.astype(np.min_scalar_type(sizes.max(initial=0)))  # NumPy sorts narrow integers faster.
        by_size = np.argsort(narrow_sizes, kind="stable")
        sorted_sizes = sizes[by_size]
        starts = np.empty(groups, I64)
        starts[by_size] = np.cumsum(sorted_sizes) - sorted_sizes
        # Within a group, each task starts where the one before it ends, which makes the sort stable.
        self._cursors = starts + counts.cumsum(axis=0) - counts
        self._total = int(sizes.sum())
        classes = np.split(by_size, np.flatnonzero(np.diff(sorted_sizes)) + 1) if groups else []
        self.classes = [SizeClass(own, size=int(sizes[own[0]]), start=int(starts[own[0]])) for own in classes]

    def _run(self, itemsize: int | None, cursors: Array, data: Array, dealt: Array, step: int) -> None:
        length = len(self._labels)
        plan = DealPlan(length, ceil_div(length, self._tasks), self._groups, step, len(dealt))
        job = Job(kernel(dealer, self._labels.dtype, itemsize), plan, self._tasks, length * _COST_PER_LABEL, ())
        job.run(self._labels, cursors, data, dealt)

    def dealt(self, series: Array) -> Array:
        """Copy a series, group after group."""
        assert series.shape == self._labels.shape
        found = np.empty(self._total, series.dtype)
        self._run(series.itemsize, self._cursors.copy(), series, found, series.strides[0])
        return found

    def positions(self) -> Array:
        """List the positions, group after group."""
        found = np.zeros(self._total, I64)  # Zeros keep each in range, whatever happens to the labels.
        self._run(_POSITIONS, self._cursors.copy(), data=found, dealt=found, step=0)
        return found
