"""Flat programs of operations on small matrices, for the tile language to run with no Python in the loop."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from tilefold.cpu.access import copy
from tilefold.cpu.access.layout import Layout, Result
from tilefold.cpu.elementwise import choosing, instructions, lines, positions
from tilefold.cpu.elementwise.instructions import (
    COPY,
    IMMEDIATE,
    JOB,
    LINES,
    LOCAL,
    MATRIX,
    NOWHERE,
    SPARE_INDICES,
    SPARE_VALUES,
    Instruction,
    Place,
    ProgramPlan,
)
from tilefold.cpu.fold.endings import Recipe
from tilefold.cpu.fold.plan import Reduction
from tilefold.cpu.runtime.loader import kernel
from tilefold.cpu.runtime.pool import Job
from tilefold.cpu.select.plan import plan_selection
from tilefold.cpu.select.problem import Wanted
from tilefold.dtypes import I64, DType
from tilefold.modes import QuantileMethod


@lru_cache(256)
def _reduction(source: Layout, axis: int, recipe: Recipe, strides: tuple[int, int], parameter: int) -> Job:
    job = Reduction(source, (axis,), recipe, parameter, Result.of(source, (axis,), True), strides).only_job
    assert job is not None, "a tile is too small to be dealt into chunks"
    return job


@lru_cache(256)
def _median(source: Layout, axis: int) -> Job:
    result = Result.of(source, (axis,), True)
    strides = result.natural_strides(source.dtype), result.natural_strides(I64)
    job = plan_selection(source, (axis,), result, Wanted(QuantileMethod.LOWER, True, source.dtype, *strides))
    assert isinstance(job, Job), "a slice in local memory is never long"
    return job


class ProgramBuilder:
    """Collects instructions into tasks. Tasks may run at once, and each has its own, uninitialised local memory."""

    def __init__(self) -> None:
        self._words: list[int] = []
        self._starts = [0]
        self._jobs: set[Job] = set()
        self._work = 0

    def _add(self, instruction: Instruction, work: int) -> None:
        kind, address, rows, columns, out, a, b, *rest, c = instruction
        self._words += (kind, address, rows, columns, *out, *a, *b, *rest, *c)
        self._work += work

    def end_task(self) -> None:
        self._starts.append(8 * len(self._words))

    def copy(self, out: Place, a: Place, rows: int, columns: int, itemsize: int, steps: tuple[int, int]) -> None:
        size = rows * columns * itemsize
        if steps != (itemsize, itemsize):
            self._add(Instruction(COPY, kernel(copy.mover, itemsize), rows, columns, out, a, NOWHERE, *steps), size)
        elif out.pitch == a.pitch == columns * itemsize:
            self._add(Instruction(COPY, 0, 1, size, out, a), size)
        else:
            self._add(Instruction(COPY, 0, rows, columns * itemsize, out, a), size)

    def binary(
        self, operation: str, dtype: DType, out: Place, a: Place, b: Place, shape: Sequence[int], b_shape: Sequence[int]
    ) -> None:
        """Where `b` has no element, `a` is copied. A `b` with a pitch of 0 repeats its row."""
        (rows, columns), (b_rows, b_columns) = shape, b_shape
        if columns == b_columns and out.pitch == a.pitch == b.pitch == columns * dtype.itemsize:
            rows, columns, b_rows, b_columns = 1, rows * columns, 1, b_rows * columns
        line = kernel(lines.binary, operation, dtype)
        self._add(
            Instruction(LINES, line, rows, columns, out, a, b, b_rows, b_columns), 3 * rows * columns * dtype.itemsize
        )

    def binary_with_column(
        self, operation: str, dtype: DType, out: Place, a: Place, b: Place, shape: Sequence[int]
    ) -> None:
        """`b` has one element for each row, or, with a pitch of 0, for all."""
        rows, columns = shape
        line, fill = kernel(lines.binary, operation, dtype), kernel(lines.filler, dtype.itemsize)
        self._add(
            Instruction(LINES, line, rows, columns, out, a, b, rows, columns, fill), 2 * rows * columns * dtype.itemsize
        )

    def compare(
        self, relation: str, dtype: DType, out: Place, a: Place, b: Place, shape: Sequence[int], b_is_column: bool
    ) -> None:
        """`out` takes a byte for each element. A `b` with a pitch of 0 repeats its row."""
        rows, columns = shape
        line = kernel(choosing.comparer, relation, dtype)
        fill = kernel(lines.filler, dtype.itemsize) if b_is_column else 0
        self._add(
            Instruction(LINES, line, rows, columns, out, a, b, rows, columns, fill), 2 * rows * columns * dtype.itemsize
        )

    def select(self, out: Place, mask: Place, a: Place, b: Place, shape: Sequence[int], itemsize: int) -> None:
        rows, columns = shape
        choose = kernel(choosing.chooser, itemsize, a.array == IMMEDIATE, b.array == IMMEDIATE)
        self._add(Instruction(MATRIX, choose, rows, columns, out, a, b, c=mask), 3 * rows * columns * itemsize)

    def arange(self, dtype: DType, axis: int, out: Place, start: Place, shape: Sequence[int]) -> None:
        rows, columns = shape
        number = kernel(positions.numberer, dtype, axis)
        self._add(Instruction(MATRIX, number, rows, columns, out, start), rows * columns * dtype.itemsize)

    def transpose(self, out: Place, a: Place, shape: Sequence[int], itemsize: int) -> None:
        """`shape` is that of `out`."""
        self.copy(out, a._replace(pitch=itemsize), shape[0], shape[1], itemsize, (itemsize, a.pitch))

    def unary(self, operation: str, dtype: DType, result: DType, out: Place, a: Place, shape: Sequence[int]) -> None:
        rows, columns = shape
        line = kernel(lines.unary, operation, dtype, result)
        self._add(Instruction(LINES, line, rows, columns, out, a), 2 * rows * columns * dtype.itemsize)

    def fill(self, out: Place, element: Place, shape: Sequence[int], itemsize: int) -> None:
        self.copy(out, element, shape[0], shape[1], itemsize, (itemsize, 0))

    def _run(self, job: Job, source: Layout, a: Place, out: Place, second: Place) -> None:
        self._jobs.add(job)  # keeps its plan alive
        self._add(Instruction(JOB, job.launch.kernel, job.tasks, job.launch.plan, out, a, second), 2 * source.end)

    def reduce(self, recipe: Recipe, parameter: int, axis: int, out: Place, a: Place, source: Layout) -> None:
        job = _reduction(source, axis, recipe, (out.pitch, recipe.result.itemsize), parameter)
        self._run(job, source, a, out, NOWHERE)

    def find_extreme(
        self, largest: bool, axis: int, skipna: bool, result: DType, out: Place, a: Place, source: Layout
    ) -> None:
        """argmax or argmin."""
        find, spare = (
            kernel(positions.extreme_finder, source.dtype, largest, skipna),
            Place(LOCAL, SPARE_INDICES, 8),
        )
        slices, length = source.shape[1 - axis], source.shape[axis]
        rows = a._replace(pitch=source.strides[1 - axis])
        self._add(Instruction(MATRIX, find, slices, length, spare, rows, b_columns=source.strides[axis]), source.end)
        self.unary("cast", I64, result, out, spare, (slices, 1) if axis else (1, slices))

    def nanmedian(self, axis: int, outs: Sequence[tuple[Place, DType]], a: Place, source: Layout) -> None:
        """`outs` has the place and type of the values, then of the indices."""
        spares = [(Place(LOCAL, at, t.itemsize), t) for at, t in ((SPARE_VALUES, source.dtype), (SPARE_INDICES, I64))]
        self._run(_median(source, axis), source, a, spares[0][0], spares[1][0])
        shape = (source.shape[0], 1) if axis else (1, source.shape[1])
        for (spare, dtype), (out, result) in zip(spares, outs, strict=True):
            self.unary("cast", dtype, result, out, spare, shape)

    def finish(self) -> "Program":
        return Program(self._words, self._starts, self._jobs, self._work)


class Program:
    def __init__(self, words: list[int], starts: list[int], jobs: set[Job], work: int) -> None:
        self._tables, self._jobs = (np.array(words, np.int64), np.array(starts, np.int64)), jobs
        plan = ProgramPlan(*(table.ctypes.data for table in self._tables))
        self._job = Job(kernel(instructions.run_task), plan, len(starts) - 1, work, [None])

    def run(self, addresses: Sequence[int]) -> None:
        """`addresses` has the start of each array that the instructions name."""
        self._job.run(np.array(addresses, np.int64))
