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
from tilefold.cpu.simd.scalars import count_bits, get
from tilefold.cpu.simd.vector import any_lane, bitmask, full
from tilefold.cpu.window.staging import Geometry
from tilefold.cpu.window.tasks import BATCH
from tilefold.dtypes import F64, I32, I64, U64, Array, DType
from tilefold.sizes import ceil_div

# Further words of the array BATCH. The tables are int32, and a step of 0 repeats the first entry.
BACKS, AHEADS, AHEADS_STEP = 1, 2, 3

_LANES = 8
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


def _measurer(dtype: DType, has_labels: bool) -> Callable[[_Measuring, int, int, int], int]:
    def counter(lanes: int) -> Callable[[int, int, int, int, int], int]:
        @inline
        def count_out(times: int, labels: int, early: int, late: int, span: int) -> int:
            """Count the positions from `early` on that lie outside the window of `late`."""
            firsts = load(times + 8 * early, dtype, lanes)
            last = firsts.like(load(times + 8 * late, dtype, 0))
            if dtype == F64:
                is_out = (firsts <= last - full(span, I64, lanes).view(F64)) & (firsts < last)
            else:
                is_out = (last - firsts).view(U64) >= full(span, I64, lanes).view(U64)
            if has_labels:
                is_out |= load(labels + 8 * early, I64, lanes) != load(labels + 8 * late, I64, 0)
            return any_lane(is_out) if lanes == 1 else count_bits(bitmask(is_out))

        return count_out

    is_out = counter(1)
    count_out = counter(_LANES)

    @inline
    def descends(times: int, at: int) -> int:
        return any_lane(load(times + 8 * at, dtype, 1) < load(times + 8 * at - 8, dtype, 1))

    @inline
    def leave(address: int, back: int) -> None:
        store(address, full(back, I32, 0))

    def measure(plan: _Measuring, arrays: int, task: int, scratch: int) -> int:
        """The arrays are the times, the labels and the reaches. The job is abandoned if a time goes backwards."""
        times, labels, backs = get(arrays, 0), get(arrays, 1), get(arrays, 2)
        span = plan.span
        first = task * _POSITIONS_PER_TASK
        stop = min(first + _POSITIONS_PER_TASK, plan.length)
        for at in range(max(first, 1), stop):
            if descends(times, at) and (not has_labels or get(labels, at) == get(labels, at - 1)):
                return 1
        start = 0
        high = first
        while start < high:
            middle = (start + high) >> 1
            if is_out(times, labels, middle, first, span):
                start = middle + 1
            else:
                high = middle
        for at in range(first, stop):
            # Counting a vector at a time leaves no branch to mispredict, unless the window is short.
            left = _LANES
            while left == _LANES and start + _LANES <= at:
                left = count_out(times, labels, start, at, span)
                start += left
            while left == _LANES and start < at and is_out(times, labels, start, at, span):
                start += 1
            leave(backs + 4 * at, min(at - start, _LONGEST_REACH))
        return 0

    return measure


def backs_within(times: Array, span: float, labels: Array | None) -> Array | None:
    """Count the earlier positions that lie under `span` before each one, and have its label.

    `times` is contiguous, in a 64-bit type, and the int64 `labels` come in runs. Return None if a time goes backwards.
    """
    backs = np.empty(len(times), I32)
    bits = int(np.float64(span).view(I64)) if times.dtype == F64 else min(int(span), 2**64 - 1)
    plan = _Measuring(len(times), bits)
    tasks = ceil_div(len(times), _POSITIONS_PER_TASK)
    job = Job(
        kernel(_measurer, times.dtype, labels is not None), plan, tasks, _COST_PER_POSITION * len(times), forms=()
    )
    return backs if not tasks or job.run(times, times if labels is None else labels, backs) else None
