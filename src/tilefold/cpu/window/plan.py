"""Plan a moving window: choose the lanes and the arithmetic, and lay out the workspace."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tilefold.cpu.access import copy
from tilefold.cpu.access.layout import Layout, Mask
from tilefold.cpu.compiler.markers import driver
from tilefold.cpu.fold.endings import Recipe
from tilefold.cpu.runtime.loader import kernel
from tilefold.cpu.runtime.pool import Job
from tilefold.cpu.runtime.records import Packed
from tilefold.cpu.runtime.scratch import job_regions
from tilefold.cpu.runtime.target import vector_bytes
from tilefold.cpu.runtime.threads import get_num_threads
from tilefold.cpu.simd.scalars import call, get
from tilefold.cpu.sort import pairs
from tilefold.cpu.window import folds, narrow, staging, wide
from tilefold.cpu.window.geometry import Window, geometry_for, strides_in
from tilefold.cpu.window.picking import Picking
from tilefold.cpu.window.staging import Elements, Geometry, Staged
from tilefold.dtypes import I64, U8, Array, Form, is_float, quiet_nan_bits
from tilefold.sizes import ceil_div, round_up

OUTPUT, WORKSPACES, BATCH, INPUTS = range(4)  # a job's arrays; the inputs are the data, then the masks
_WORK_BYTES = 6 << 20
WORK = job_regions().take(_WORK_BYTES)
_WIDEST_NARROW_BYTES = 5000  # of one lane's window; beyond it a pass over the window costs more than the tree
_TASK_COST = 1 << 19  # in bytes that could be read in the same time


class Arithmetic(NamedTuple):
    """A recipe, a picking, or with neither a count."""

    recipe: Recipe | None = None
    picking: Picking | None = None
    is_mad: bool = False
    min_count: int = 0
    parameter: int = 0
    nothing: int = 0


class WindowPlan(NamedTuple):
    geometry: Geometry
    lanes: int
    groups_per_task: int  # of items that fill the lanes
    inputs: int  # a table with five words for each: its kernel, strides, filler, where its rows go, and a transposer
    input_count: int
    slide: int
    arithmetic: int
    write: int
    transpose: int
    out_strides: int
    results: int
    workspace_bytes: int  # 0 if the scratch will do


@driver
def run_items(plan: WindowPlan, arrays: int, task: int, scratch: int) -> int:
    """The batch has the number of its first task."""
    workspace = get(arrays, WORKSPACES) + task * plan.workspace_bytes if plan.workspace_bytes else scratch + WORK
    first = (get(get(arrays, BATCH), 0) + task) * plan.groups_per_task * plan.lanes
    stop = min(first + plan.groups_per_task * plan.lanes, plan.geometry.items)
    while first < stop:
        for number in range(plan.input_count):
            own, data = plan.inputs + 40 * number, get(arrays, INPUTS + number)
            call(
                get(own, 0),
                plan.geometry,
                get(own, 1),
                data,
                first,
                own + 16,
                get(own, 4),
                workspace,
                workspace + get(own, 3),
                arrays,
            )
        if call(plan.slide, plan.arithmetic, workspace, arrays):
            return 1
        call(
            plan.write,
            plan.geometry,
            plan.out_strides,
            get(arrays, OUTPUT),
            first,
            plan.transpose,
            workspace + plan.results,
        )
        first += plan.lanes
    return 0


class _Regions:
    def __init__(self) -> None:
        self.size = 0

    def take(self, size: int) -> int:
        start, self.size = self.size, round_up(self.size + size, 64)
        return start


def _filler(layout: Layout) -> int:
    bits = quiet_nan_bits(layout.dtype) if is_float(layout.dtype) else 0
    return int.from_bytes(bits.to_bytes(layout.dtype.itemsize, "big" if layout.swapped else "little"), "little")


class Sliding:
    """Integers need a mask, if only one that is all true, for the edges to shrink."""

    def __init__(
        self, layout: Layout, masks: Sequence[Mask], window: Window, arithmetic: Arithmetic, out: Form
    ) -> None:
        itemsize, width, (recipe, picking, is_mad) = layout.dtype.itemsize, math.prod(window.sizes), arithmetic[:3]
        is_wide = picking is not None and (is_mad or width * itemsize > _WIDEST_NARROW_BYTES)
        geometry, axes = geometry_for(layout, window, 3 if is_wide else 6 if picking or width <= 256 else 1)
        rows = (geometry.stretch + geometry.window - 1) * geometry.column
        own_bytes = (width + 1) * itemsize if picking else geometry.window * folds.total_bytes(recipe)
        lanes = vector_bytes() // itemsize if picking else 16
        if is_wide or lanes * (rows * (itemsize + len(masks) + out[2].itemsize) + own_bytes) > 8 * _WORK_BYTES:
            lanes = 1
        regions = _Regions()
        regions.take(8 * (geometry.column + lanes))  # the stagers' table of offsets
        elements, mask_bytes = regions.take(rows * lanes * itemsize), round_up(rows * lanes, 64)
        places = elements, regions.take(len(masks) * mask_bytes), mask_bytes
        results = regions.take(geometry.stretch * lanes * out[2].itemsize + 64)
        own = regions.take(16 * rows if is_wide else lanes * own_bytes)
        staged = Staged(geometry, *places, results, own, *arithmetic[3:])
        reading = Elements(layout.dtype, layout.swapped, tuple(mask.hides for mask in masks), lanes)
        record: tuple[object, ...] = staged
        if picking is None:
            slide = kernel(folds.slider, reading, recipe, recipe is not None and width <= recipe.fold.block)
        elif is_wide:
            words = 1 << (ceil_div(rows, 64) - 1).bit_length()
            spare = regions.take(pairs.spare_bytes(rows))
            tables = regions.take(8 * rows), regions.take(8 * words), regions.take(8 * words)
            slide = kernel(wide.slider, reading, picking, is_mad)
            record = wide.WidePlan(staged, kernel(pairs.sort_pairs), spare, *tables, words)
        else:
            slide = kernel(narrow.slider, reading, picking)

        def transposer(size: int, strides: Sequence[int], evenly: bool) -> int:
            """For series that are contiguous, and long enough."""
            together, step = copy.transposed_together(size), strides[axes[-1] or 0]
            if step != size or lanes % together or geometry.stretch < 64 or geometry.column > 1:
                return 0
            return kernel(copy.transposer, size, copy.transposed_bytes(size, 16) // size, evenly, False)

        inputs = [
            (
                kernel(staging.stager, itemsize, lanes),
                strides_in(axes, layout.strides),
                _filler(layout),
                elements,
                transposer(itemsize, layout.strides, False),
            )
        ]
        for number, (mask, hides) in enumerate(masks):
            inputs.append(
                (
                    kernel(staging.stager, 1, lanes),
                    strides_in(axes, mask.strides),
                    hides,
                    places[1] + number * mask_bytes,
                    0,
                )
            )
        cost = rows * lanes * (600 if is_wide else 16 + own_bytes // 4 * bool(picking))
        plan = WindowPlan(
            geometry=geometry,
            lanes=lanes,
            groups_per_task=max(1, _TASK_COST // cost),
            inputs=Packed(tuple(inputs)),
            input_count=len(inputs),
            slide=slide,
            arithmetic=Packed(record),
            write=kernel(staging.writer, out[2].itemsize, lanes),
            transpose=transposer(out[2].itemsize, out[1], True),
            out_strides=strides_in(axes, out[1]),
            results=results,
            workspace_bytes=regions.size if regions.size > _WORK_BYTES else 0,
        )
        self._tasks = ceil_div(geometry.items, lanes * plan.groups_per_task)
        self._at_once = min(self._tasks, get_num_threads()) if plan.workspace_bytes else self._tasks
        self.workspace_bytes = self._at_once * plan.workspace_bytes
        forms = out, None, None, layout.form, *(mask.layout.form for mask in masks)
        self._job = Job(kernel(run_items), plan, self._at_once, self._at_once * plan.groups_per_task * cost, forms)

    def run(self, out: Array, *inputs: Array) -> bool:
        """False if a result was doubtful; `out` is then incomplete."""
        workspaces, firsts = np.empty(self.workspace_bytes, U8), range(0, self._tasks, self._at_once)
        return all(self._job.run(out, workspaces, np.array([first], I64), *inputs) for first in firsts)
