"""Windows whose length varies: each position's reach is in a table.

The staging treats them as a window that is long enough for all. Neither end of a window ever moves backwards.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tilefold.cpu.compiler.markers import helper, inline
from tilefold.cpu.runtime.loader import kernel
from tilefold.cpu.runtime.pool import Job
from tilefold.cpu.simd.memory import load, store
from tilefold.cpu.simd.scalars import get
from tilefold.cpu.simd.vector import any_lane, full
from tilefold.cpu.window.staging import Geometry
from tilefold.cpu.window.tasks import BATCH
from tilefold.dtypes import F64, I32, I64, U64, Array, DType
from tilefold.sizes import ceil_div

# Further words of the array BATCH. The tables are int32, and a step of 0 repeats the first entry.
BACKS, AHEADS, AHEADS_STEP = 1, 2, 3

_POSITIONS_PER_TASK = 1 << 16
_COST_PER_POSITION = 64  # in bytes that could be read in the same time
_LONGEST_REACH = 2**31 - 1


@inline
def _entry(address: int) -> int:
    return load(address, I32, 0).as_int()


@helper
def steps_of(geometry: Geometry, item: int) -> tuple[int, int]:
    """Give the position of an item's first result, and the number of its results."""
    position = item // geometry.series * geometry.stretch
    return position, min(geometry.stretch, geometry.length - position)


@helper
def rows_of(geometry: Geometry, arrays: int, position: int, step: int) -> tuple[int, int]:
    """Give the first staged row of a window, and the row after its last. `position` is that of step 0."""
    batch = get(arrays, BATCH)
    back = _entry(get(batch, BACKS) + 4 * (position + step))
    ahead = _entry(get(batch, AHEADS) + get(batch, AHEADS_STEP) * (position + step))
    own = geometry.before + step
    return own - back, own + ahead + 1


class _Measuring(NamedTuple):
    length: int
    span: int  # the bits of a float64, or of an unsigned integer
    labels_step: int  # 0 if there is only one label


def _measurer(dtype: DType) -> Callable[[_Measuring, int, int, int], int]:
    @inline
    def is_out(times: int, early: int, late: int, span: int) -> int:
        first, last = (load(times + 8 * at, dtype, 1) for at in (early, late))
        if dtype == F64:
            return any_lane((first <= last - full(span, I64, 1).view(F64)) & (first < last))
        return any_lane((last - first).view(U64) >= full(span, I64, 1).view(U64))

    @inline
    def descends(times: int, at: int) -> int:
        return any_lane(load(times + 8 * at, dtype, 1) < load(times + 8 * at - 8, dtype, 1))

    @inline
    def leave(address: int, back: int) -> None:
        store(address, full(back, I32, 0))

    @helper
    def has_left(plan: _Measuring, times: int, labels: int, early: int, late: int) -> int:
        step = plan.labels_step
        return (get(labels + step * early, 0) != get(labels + step * late, 0)) | is_out(times, early, late, plan.span)

    def measure(plan: _Measuring, arrays: int, task: int, scratch: int) -> int:
        """The arrays are the times, the labels and the reaches. The job is abandoned if a time goes backwards."""
        times, labels, backs = get(arrays, 0), get(arrays, 1), get(arrays, 2)
        first = task * _POSITIONS_PER_TASK
        stop = min(first + _POSITIONS_PER_TASK, plan.length)
        step = plan.labels_step
        for at in range(max(first, 1), stop):
            if descends(times, at) and get(labels + step * at, 0) == get(labels + step * (at - 1), 0):
                return 1
        start = 0
        high = first
        while start < high:
            middle = (start + high) >> 1
            if has_left(plan, times, labels, middle, first):
                start = middle + 1
            else:
                high = middle
        # Each turn moves either the window's start or its end, with no branch to mispredict.
        at = first
        while at < stop:
            moves_start = has_left(plan, times, labels, start, at) & (start < at)
            leave(backs + 4 * at, min(at - start, _LONGEST_REACH))
            start += moves_start
            at += 1 - moves_start
        return 0

    return measure


def backs_within(times: Array, span: float, labels: Array | None) -> Array | None:
    """Count the earlier positions that lie under `span` before each one, and have its label.

    `times` is contiguous, in a 64-bit type, and the int64 `labels` come in runs. Return None if a time goes backwards.
    """
    backs = np.empty(len(times), I32)
    bits = int(np.float64(span).view(I64)) if times.dtype == F64 else min(int(span), 2**64 - 1)
    plan = _Measuring(len(times), bits, labels_step=0 if labels is None else 8)
    tasks = ceil_div(len(times), _POSITIONS_PER_TASK)
    job = Job(kernel(_measurer, times.dtype), plan, tasks, _COST_PER_POSITION * len(times), forms=())
    return backs if not tasks or job.run(times, times if labels is None else labels, backs) else None
