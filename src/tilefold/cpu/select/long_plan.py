"""Plan a selection in slices too long for one thread's scratch, a batch of slices at a time."""

import math
import time
from itertools import product

import numpy as np

from tilefold.cpu.access.layout import Cuts, Layout, Walk, is_inner
from tilefold.cpu.access.panels import PanelSource
from tilefold.cpu.access.plan import has_runs, plan_source
from tilefold.cpu.runtime.loader import kernel
from tilefold.cpu.runtime.pool import Job
from tilefold.cpu.select import bracket_scan, long, sample
from tilefold.cpu.select.brackets import (
    BELOW_IT,
    BRACKET_BYTES,
    CALLERS_ARRAYS,
    FOUND,
    HIGH,
    INDEX,
    LOW,
    MIDDLE,
    SCANNER,
    STORED,
    TALLY_BYTES,
    VERDICT,
    LongPlan,
)
from tilefold.cpu.select.job import CELLS_BYTES, SelectPlan, cells_bytes
from tilefold.cpu.select.key_planes import highest_key
from tilefold.cpu.select.problem import Problem
from tilefold.dtypes import Array
from tilefold.sizes import ceil_div, round_up

SPREAD = 4  # standard deviations of the sample's quantile to either side: about 1 slice in 15,000 misses


def long_tiling(layout: Layout, kept: Walk, reduced: Walk, itemsize: int = 0) -> tuple[PanelSource, Cuts, Cuts]:
    """`itemsize` is for elements that become wider on the way."""
    source = plan_source(layout, kept, reduced, has_runs(layout, reduced, 4096))
    lines = 1 if is_inner(reduced, kept) else min(kept.size, 128 // (itemsize or layout.dtype.itemsize))
    parts = Cuts.of(reduced.size, source.span, max(4096, (1 << 15) // lines), 64)
    return source, Cuts.of(lines, lines, lines), parts


def _capacity(length: int, sample_size: int) -> int:
    """Room for the sample, and later for a bracket's expected SPREAD / sqrt(sample size) of the slice and a margin."""
    return max(sample_size, math.ceil(length * (1.4 * SPREAD * math.sqrt(sample_size) + 48) / sample_size))


class LongSelection:
    def __init__(self, problem: Problem, selection: SelectPlan, parts: Cuts) -> None:
        layout, forms = problem.layout, problem.forms
        (dtype, swapped, nan_last), length = problem.keyed, selection.length
        self._quantiles, self._sides = selection.quantiles, selection.sides
        self._slices = selection.source.lines.size
        self._highest_key = highest_key(dtype, nan_last)
        self._scan_ties = kernel(bracket_scan.scanner, dtype, True, swapped, nan_last)
        sample_size = math.ceil(length ** (2 / 3) / 2)
        capacity = _capacity(length, sample_size)
        candidates = BRACKET_BYTES + TALLY_BYTES * parts.pieces
        size = round_up(candidates + capacity * dtype.itemsize, 64)
        own_cells = size if cells_bytes(capacity, dtype.itemsize) > CELLS_BYTES else 0
        self._workspace_bytes = size + (own_cells and cells_bytes(capacity, dtype.itemsize))
        budget = max(4 << 20, self._slices * length * dtype.itemsize // 16)
        # A batch has enough tasks for many threads; a larger one would only use more memory.
        wanted = selection.tiles.width * ceil_div(64, selection.tiles.width)
        self._batch = max(1, min(self._slices, wanted, budget // self._workspace_bytes))

        plan = LongPlan(
            selection=selection,
            parts=parts,
            draw=kernel(sample.sampler, layout.dtype.itemsize),
            draw_visible=kernel(sample.drop_hidden) if selection.masks.number else 0,
            scan=self._scan_ties
            if dtype.itemsize == 1
            else kernel(bracket_scan.scanner, dtype, False, swapped, nan_last),
            scan_ties=self._scan_ties,
            sample_size=sample_size,
            spread=SPREAD,
            highest_key=self._highest_key,
            capacity=capacity,
            candidates=candidates,
            own_cells=own_cells,
            workspace_bytes=self._workspace_bytes,
        )
        scans = ceil_div(self._batch, selection.tiles.width) * parts.pieces
        self._bracket = Job(kernel(long.bracket), plan, self._batch, self._batch * sample_size * 128, forms)
        self._scan = Job(kernel(long.scan), plan, scans, self._batch * length * 8, forms)
        self._settle = Job(kernel(long.settle), plan, self._batch, self._batch * capacity * 12, forms)

    def run(self, *arrays: Array) -> None:
        arrays += arrays[:1] * (CALLERS_ARRAYS - len(arrays))
        workspaces = np.empty((self._batch, self._workspace_bytes // 8), np.uint64)
        for first, quantile in product(range(0, self._slices, self._batch), range(self._quantiles)):
            self._run_batch(arrays, workspaces, first, min(self._batch, self._slices - first), quantile)

    def pair(self, arrays: tuple[Array, ...], line: int, quantile: int) -> Array:
        """The bits of the two elements that make one result, in the input's byte order."""
        workspaces = np.zeros((1, self._workspace_bytes // 8), np.uint64)
        self._run_batch(arrays, workspaces, line, 1, quantile)
        return workspaces[0, [MIDDLE, MIDDLE + self._sides - 1]]

    def _run_batch(self, arrays: tuple[Array, ...], workspaces: Array, first: int, count: int, quantile: int) -> None:
        # A fresh seed, so that no input is unlucky every time. The result does not depend on it.
        operands = *arrays, workspaces, np.array([first, count, quantile, time.perf_counter_ns()], np.int64)
        self._bracket.run(*operands)
        self._scan.run(*operands)
        self._settle.run(*operands)
        for missed in np.flatnonzero(workspaces[:count, VERDICT] | workspaces[:count, VERDICT + 1]):
            self._bisect(arrays, workspaces[missed], np.array([first + missed, 1, quantile, 0], np.int64))

    def _bisect(self, arrays: tuple[Array, ...], workspace: Array, batch: Array) -> None:
        """The sample misled us. Halving the range of keys takes at most one pass for each bit of the type."""
        operands = *arrays, workspace, batch
        for verdict in (VERDICT, VERDICT + 1):
            low, high = 0, self._highest_key
            while workspace[verdict] != FOUND:
                if low > high:  # another thread is changing the input, so no answer is the right one
                    workspace[verdict], workspace[MIDDLE + verdict - VERDICT], workspace[INDEX] = FOUND, 0, 0
                    self._settle.run(*operands)
                    break
                workspace[LOW] = workspace[HIGH] = guess = (low + high) // 2
                workspace[STORED], workspace[SCANNER] = 0, self._scan_ties
                self._scan.run(*operands)
                self._settle.run(*operands)
                low, high = (low, guess - 1) if workspace[verdict] == BELOW_IT else (guess + 1, high)
