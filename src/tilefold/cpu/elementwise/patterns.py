"""Count how often each bit pattern occurs among elements of one or two bytes."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tilefold.cpu.compiler.markers import inline
from tilefold.cpu.runtime.loader import kernel
from tilefold.cpu.runtime.pool import Job
from tilefold.cpu.simd.memory import load, prefetch
from tilefold.cpu.simd.scalars import get, put
from tilefold.dtypes import I64, Array, unsigned
from tilefold.sizes import ceil_div

_FEWEST_PER_TASK = 1 << 20  # Each task has a table of its own, to clear and to add up.
_MOST_TASKS = 16
_BYTES_AHEAD = 1024
_COST = 8  # for each element, in bytes that could be read in the same time
_ELEMENTS, _TABLES = range(2)


class _Plan(NamedTuple):
    elements: int
    per_task: int


def _counter(itemsize: int) -> Callable[[_Plan, int, int, int], int]:
    word = unsigned(itemsize)
    per_line = 64 // itemsize
    table_bytes = 8 << 8 * itemsize

    @inline
    def count_one(table: int, address: int) -> None:
        pattern = load(address, word, 0).as_int()
        put(table, pattern, get(table, pattern) + 1)

    def count_patterns(plan: _Plan, arrays: int, task: int, scratch: int) -> int:
        table = get(arrays, _TABLES) + task * table_bytes
        elements = get(arrays, _ELEMENTS) + task * plan.per_task * itemsize
        count = min(plan.per_task, plan.elements - task * plan.per_task)
        for line in range(count // per_line):
            prefetch(elements + 64 * line + _BYTES_AHEAD)
            for at in range(per_line):
                count_one(table, elements + 64 * line + at * itemsize)
        for at in range(count & -per_line, count):
            count_one(table, elements + at * itemsize)
        return 0

    return count_patterns


def count_patterns(elements: Array) -> Array:
    """The counts are indexed by an element's bytes, read as an unsigned integer in this processor's order."""
    if elements.itemsize > 2:
        raise TypeError(f"{elements.dtype} has too many bit patterns to count")
    dense = np.ravel(elements, order="K")
    per_task = max(ceil_div(dense.size, _MOST_TASKS), _FEWEST_PER_TASK)
    tasks = ceil_div(dense.size, per_task)
    tables = np.zeros((tasks, 1 << 8 * dense.itemsize), I64)
    if tasks:
        Job(kernel(_counter, dense.itemsize), _Plan(dense.size, per_task), tasks, dense.size * _COST, ()).run(
            dense, tables
        )
    counts: Array = tables.sum(0)
    return counts
