"""Plan a moving window: choose the method and the lanes, and lay out the workspace."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from tilefold.cpu.access import copy
from tilefold.cpu.access.layout import Layout, Mask
from tilefold.cpu.fold.totals import fits_registers
from tilefold.cpu.runtime.loader import kernel
from tilefold.cpu.runtime.pool import Job
from tilefold.cpu.runtime.records import Packed
from tilefold.cpu.runtime.target import vector_bytes
from tilefold.cpu.runtime.threads import get_num_threads
from tilefold.cpu.sort import pairs
from tilefold.cpu.window import bisecting, counts, folds, footprints, narrow, ranked, shortcuts, staging, tasks, wide
from tilefold.cpu.window.arithmetic import Arithmetic
from tilefold.cpu.window.geometry import Extent, geometry_for, strides_in
from tilefold.cpu.window.staging import Elements, Staged
from tilefold.cpu.window.tasks import WORK_BYTES, StagedInput, WindowPlan
from tilefold.dtypes import I32, I64, U8, Array, Form, is_float, quiet_nan_bits
from tilefold.sizes import ceil_div, round_up

_WIDEST_NARROW_BYTES = 5000  # of one lane's window; beyond it, a pass over the window costs more than the marks do
_FEWEST_BISECTED_RUNS = 5
_BISECTED_FROM = 18  # keys that a sorted window would move in a step, for each byte of a vector
_FOLD_LANES = 16
_MOST_BYTES_IN_LANES = 8 * WORK_BYTES  # A larger workspace is cut down by using one lane.
_SHORTEST_TRANSPOSED = 64  # elements in a stretch

# A stretch reads one window more than it has results, so it should be several windows long.
_WINDOWS_PER_STRETCH = 6
_WINDOWS_PER_SORTED_STRETCH = 3  # The cost of sorting grows with the stretch.
_WIDEST_CACHED_FOLD = 256  # Beyond this, a stretch is one window, so that a fold's rows stay in the cache.

# Costs count the bytes that could be read in the same time.
_TASK_COST = 1 << 19
_ROW_COST = 16
_WIDE_ROW_COST = 600
_BISECTED_ROW_COST = 2  # for each byte of each step in the window


class Sliding(Protocol):
    workspace_bytes: int

    def run(self, out: Array, inputs: Sequence[Array], reaches: Sequence[Array] = ()) -> bool:
        """Return False if a result was doubtful; `out` is then incomplete.

        `inputs` has the data and its masks. For a window that varies, `reaches` tells how far it goes back and ahead.
        """


def plan_window(layout: Layout, masks: Sequence[Mask], extent: Extent, arithmetic: Arithmetic, out: Form) -> Sliding:
    """Integers need a mask, if only one that is all true, for the edges to shrink."""
    if not (masks or extent.varies):
        for shortcut in (shortcuts.tiny_job, shortcuts.histogram_job):
            if job := shortcut(layout, extent, arithmetic, out):
                return _Direct(job)
    return _ThroughRows(layout, masks, extent, arithmetic, out)


def _is_best_bisected(layout: Layout, extent: Extent, arithmetic: Arithmetic) -> bool:
    if arithmetic.picking is None or arithmetic.ranked is not None or extent.elements > bisecting.MOST_ELEMENTS:
        return False
    geometry, axes = geometry_for(layout, extent, _WINDOWS_PER_STRETCH)
    rows = (geometry.stretch + geometry.window - 1) * geometry.column
    lane_bytes = rows * (2 * layout.dtype.itemsize + 1)  # Each row is staged, and then split into planes.
    if geometry.items < bisecting.LANES // 2 or bisecting.LANES * lane_bytes > _MOST_BYTES_IN_LANES:
        return False
    runs = footprints.shape_for(extent, geometry, axes).runs
    # A sorted window moves all its keys for each run, a vector at a time. Bisection is slow to start each pass.
    return runs >= _FEWEST_BISECTED_RUNS and runs * extent.elements >= _BISECTED_FROM * vector_bytes()


class _Direct:
    """Runs a job that reads the input in place."""

    workspace_bytes = 0

    def __init__(self, job: Job) -> None:
        self._job = job

    def run(self, out: Array, inputs: Sequence[Array], reaches: Sequence[Array] = ()) -> bool:
        return self._job.run(out, *inputs)


class _Workspace:
    """Hands out offsets in a workspace, which grows to fit them."""

    def __init__(self) -> None:
        self.size = 0

    def take(self, size: int) -> int:
        start = self.size
        self.size = round_up(start + size, 64)
        return start


class _ThroughRows:
    """Copies stretches of the input into rows, and slides over those: see staging.py."""

    def __init__(
        self, layout: Layout, masks: Sequence[Mask], extent: Extent, arithmetic: Arithmetic, out: Form
    ) -> None:
        self._layout = layout
        self._masks = masks
        self._arithmetic = arithmetic
        self._extent = extent
        self._width = extent.elements
        is_too_wide = self._width * layout.dtype.itemsize > _WIDEST_NARROW_BYTES
        self._bisects = _is_best_bisected(layout, extent, arithmetic)
        is_sorted = arithmetic.picking is not None and not self._bisects
        self._is_wide = is_sorted and (arithmetic.ranked is not None or is_too_wide or extent.varies)
        self._geometry, self._axes = geometry_for(layout, extent, self._windows_per_stretch())
        geometry = self._geometry
        self._rows = (geometry.stretch + geometry.window - 1) * geometry.column
        _, out_strides, out_type = out
        self._lanes = self._choose_lanes(out_type.itemsize)

        workspace = _Workspace()
        staged = self._lay_out(workspace, out_type.itemsize)
        slide, slide_plan = self._slider(staged, workspace)
        inputs = self._inputs(staged)
        round_cost = self._rows * self._lanes * self._row_cost()
        plan = WindowPlan(
            geometry=geometry,
            lanes=self._lanes,
            rounds_per_task=max(1, _TASK_COST // round_cost),
            inputs=Packed(inputs),
            input_count=len(inputs),
            slide=slide,
            arithmetic=Packed(slide_plan),
            write=kernel(staging.writer, out_type.itemsize, self._lanes),
            transpose=self._transposer(out_type.itemsize, out_strides, evenly=True),
            out_strides=strides_in(self._axes, out_strides),
            results=staged.results,
            workspace_bytes=workspace.size if workspace.size > WORK_BYTES else 0,
        )
        self._tasks = ceil_div(geometry.items, self._lanes * plan.rounds_per_task)
        self._at_once = min(self._tasks, get_num_threads()) if plan.workspace_bytes else self._tasks
        self.workspace_bytes = self._at_once * plan.workspace_bytes
        work = self._at_once * plan.rounds_per_task * round_cost
        forms = out, None, None, layout.form, *(mask.layout.form for mask in masks)
        self._job = Job(kernel(tasks.run_items), plan, self._at_once, work, forms)

    def run(self, out: Array, inputs: Sequence[Array], reaches: Sequence[Array] = ()) -> bool:
        workspaces = np.empty(self.workspace_bytes, U8)
        tables: tuple[int, ...] = ()
        if self._extent.varies:
            backs, aheads = reaches
            assert backs.shape == aheads.shape == (self._geometry.length,) and backs.dtype == aheads.dtype == I32
            assert backs.flags.c_contiguous
            tables = backs.ctypes.data, aheads.ctypes.data, aheads.strides[0]
        firsts = range(0, self._tasks, self._at_once)
        return all(self._job.run(out, workspaces, np.array([first, *tables], I64), *inputs) for first in firsts)

    def _windows_per_stretch(self) -> int:
        if self._is_wide:
            return _WINDOWS_PER_SORTED_STRETCH
        is_large_fold = self._arithmetic.picking is None and self._width > _WIDEST_CACHED_FOLD
        return 1 if is_large_fold else _WINDOWS_PER_STRETCH

    def _own_bytes(self) -> int:
        """Give what the arithmetic keeps for one lane."""
        if self._is_wide:
            return 16 * self._rows  # a key and a row's number
        if self._bisects:
            return bisecting.own_bytes(self._layout.dtype.itemsize, self._rows, self._width)
        if self._arithmetic.picking is not None:
            return (self._width + 1) * self._layout.dtype.itemsize  # the sorted window
        return self._geometry.window * folds.total_bytes(self._arithmetic.recipe)  # a total for each suffix

    def _choose_lanes(self, result_bytes: int) -> int:
        if self._is_wide:
            return 1
        if self._bisects:
            return bisecting.LANES
        itemsize = self._layout.dtype.itemsize
        recipe = self._arithmetic.recipe
        lanes = _FOLD_LANES if self._arithmetic.picking is None else vector_bytes() // itemsize
        if recipe is not None and itemsize >= 4 and not fits_registers(recipe.fold):
            lanes //= 2
        if self._extent.varies and self._geometry.series % lanes:  # All lanes must be at the same position.
            return 1
        lane_bytes = self._rows * (itemsize + len(self._masks) + result_bytes) + self._own_bytes()
        return lanes if lanes * lane_bytes <= _MOST_BYTES_IN_LANES else 1

    def _row_cost(self) -> int:
        if self._is_wide:
            return _WIDE_ROW_COST
        if self._bisects:
            return _BISECTED_ROW_COST * self._geometry.window * self._layout.dtype.itemsize
        # Each row makes a pass over the sorted window, which is in the cache and so costs less than reading it would.
        return _ROW_COST if self._arithmetic.picking is None else _ROW_COST + self._own_bytes() // 4

    def _lay_out(self, workspace: _Workspace, result_bytes: int) -> Staged:
        geometry = self._geometry
        elements = self._rows * self._lanes
        mask_bytes = round_up(elements, 64)
        workspace.take(8 * (geometry.column + self._lanes))  # The stagers' table of offsets comes first.
        return Staged(
            geometry=geometry,
            shape=footprints.shape_for(self._extent, geometry, self._axes),
            elements=workspace.take(elements * self._layout.dtype.itemsize),
            masks=workspace.take(len(self._masks) * mask_bytes),
            mask_bytes=mask_bytes,
            results=workspace.take(geometry.stretch * self._lanes * result_bytes + 64),
            own=workspace.take(self._lanes * self._own_bytes()),
            min_count=self._arithmetic.min_count,
            parameter=self._arithmetic.parameter,
            nothing=self._arithmetic.nothing,
        )

    def _slider(self, staged: Staged, workspace: _Workspace) -> tuple[int, Staged | wide.WidePlan]:
        """Give the address of the kernel that does the arithmetic, and its plan."""
        layout = self._layout
        arithmetic = self._arithmetic
        rows = Elements(layout.dtype, layout.swapped, tuple(mask.hides for mask in self._masks), self._lanes)
        if arithmetic.picking is None and self._extent.footprint is not None:
            assert arithmetic.recipe is None, "a fold's window is a box"
            return kernel(counts.slider, rows), staged
        if arithmetic.picking is None:
            in_partials = arithmetic.recipe is not None and self._width <= arithmetic.recipe.fold.block
            return kernel(folds.slider, rows, arithmetic.recipe, in_partials, self._extent.varies), staged
        if self._bisects:
            return kernel(bisecting.slider, rows, arithmetic.picking), staged
        if not self._is_wide:
            return kernel(narrow.slider, rows, arithmetic.picking), staged
        words = 1 << (ceil_div(self._rows, 64) - 1).bit_length()
        plan = wide.WidePlan(
            staged=staged,
            sort=kernel(pairs.sort_pairs),
            words=words,
            spare=workspace.take(pairs.spare_bytes(self._rows)),
            places=workspace.take(8 * self._rows),
            bits=workspace.take(8 * words),
            tree=workspace.take(8 * words),
            notes=workspace.take(ranked.NOTES_BYTES_PER_WORD * words),
        )
        return kernel(
            wide.slider, rows, arithmetic.picking, arithmetic.ranked or ranked.quantile, self._extent.varies
        ), plan

    def _inputs(self, staged: Staged) -> tuple[StagedInput, ...]:
        layout = self._layout
        is_constant = self._extent.edges == "constant"
        data = StagedInput(
            filler=_filler_bits(layout, self._extent),
            stage=kernel(staging.stager, layout.dtype.itemsize, self._lanes),
            strides=strides_in(self._axes, layout.strides),
            transpose=self._transposer(layout.dtype.itemsize, layout.strides, evenly=False),
            rows=staged.elements,
        )
        masks = (
            StagedInput(
                filler=mask.hides != is_constant,  # What lies outside is hidden, unless it is the constant.
                stage=kernel(staging.stager, 1, self._lanes),
                strides=strides_in(self._axes, mask.layout.strides),
                transpose=0,
                rows=staged.masks + number * staged.mask_bytes,
            )
            for number, mask in enumerate(self._masks)
        )
        return data, *masks

    def _transposer(self, itemsize: int, strides: Sequence[int], evenly: bool) -> int:
        """Give the kernel that moves series into lanes or back, or 0 unless they are contiguous and long enough."""
        is_contiguous = strides[self._axes[-1] or 0] == itemsize
        is_long = self._geometry.stretch >= _SHORTEST_TRANSPOSED
        fills_lanes = self._lanes % copy.transposed_together(itemsize) == 0
        if not (is_contiguous and is_long and fills_lanes and self._geometry.column == 1):
            return 0
        return kernel(copy.transposer, itemsize, copy.transposed_bytes(itemsize, 16) // itemsize, evenly, False)


def _filler_bits(layout: Layout, extent: Extent) -> int:
    """Give what lies outside the input, in the input's byte order: the constant, NaN, or else 0 under a mask."""
    bits = quiet_nan_bits(layout.dtype) if is_float(layout.dtype) else 0
    if extent.edges == "constant":
        bits = extent.edge_bits
    stored = bits.to_bytes(layout.dtype.itemsize, "big" if layout.swapped else "little")
    return int.from_bytes(stored, "little")
