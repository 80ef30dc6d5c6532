"""Plan a moving window: choose the sliding axis, the stretches, the lanes and the arithmetic."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tilefold.cpu.access import copy
from tilefold.cpu.access.layout import Layout, Mask, Traversal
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
from tilefold.cpu.window import folds, narrow, staging, tiny, wide
from tilefold.cpu.window.picking import Picking
from tilefold.cpu.window.staging import Elements, Geometry, Staged
from tilefold.dtypes import I64, U8, Array, Form, is_float, quiet_nan_bits
from tilefold.sizes import ceil_div, round_up

OUTPUT, WORKSPACES, BATCH, INPUTS = range(4)  # a job's arrays; the inputs are the data, then the masks
_WORK_BYTES = 6 << 20
WORK = job_regions().take(_WORK_BYTES)
_WIDEST_NARROW_BYTES = 5000  # of one lane's window; beyond it a pass over the window costs more than the tree
_SHORTEST_STRETCH = 192
_TASK_COST = 1 << 19  # in bytes that could be read in the same time


class Window(NamedTuple):
    """A size for every axis, and how much of it comes before the window's own element."""

    sizes: tuple[int, ...]
    befores: tuple[int, ...]
    edges: str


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
            )
        if call(plan.slide, plan.arithmetic, workspace):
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


def _geometry(
    layout: Layout, window: Window, windows_per_stretch: int, along_inner: bool = False
) -> tuple[Geometry, list[int | None]]:
    """With the axes in the order of the tables. None stands for an axis of length 1."""
    order = Traversal.along_memory(layout, range(len(layout.shape))).axes
    order = tuple(axis for axis in order if layout.shape[axis] > 1 or window.sizes[axis] > 1) or order
    # Lanes are quickest side by side along the innermost axis, so slide along another if the window spans one.
    spanned = [axis for axis in order[1:] if window.sizes[axis] > 1] or [
        axis for axis in order if window.sizes[axis] > 1
    ]
    sliding = order[0] if along_inner else max(spanned or order[-1:], key=window.sizes.__getitem__)
    others = [axis for axis in order if axis != sliding]
    table = [(layout.shape[axis], window.sizes[axis], window.befores[axis]) for axis in others] or [(1, 1, 0)]
    length, width, series = layout.shape[sliding], window.sizes[sliding], math.prod(size for size, _, _ in table)
    stretch = min(length, width * max(windows_per_stretch, ceil_div(_SHORTEST_STRETCH, width)))
    stretch = tiny.STRETCH if along_inner else stretch
    centre = sum(before * math.prod(own[1] for own in table[:axis]) for axis, (_, _, before) in enumerate(table))
    return Geometry(
        axes=Packed(tuple(table)),
        depth=len(table),
        series=series,
        length=length,
        window=width,
        before=window.befores[sliding],
        column=math.prod(own[1] for own in table),
        centre=centre,
        stretch=stretch,
        items=series * ceil_div(length, stretch),
        edges=staging.EDGES.index(window.edges),
    ), [*others, sliding] if others else [None, sliding]


class _Regions:
    def __init__(self) -> None:
        self.size = 0

    def take(self, size: int) -> int:
        start, self.size = self.size, round_up(self.size + size, 64)
        return start


def _filler(layout: Layout) -> int:
    bits = quiet_nan_bits(layout.dtype) if is_float(layout.dtype) else 0
    return int.from_bytes(bits.to_bytes(layout.dtype.itemsize, "big" if layout.swapped else "little"), "little")


def _strides_in(axes: Sequence[int | None], strides: Sequence[int]) -> int:
    return Packed(tuple(0 if axis is None else strides[axis] for axis in axes))


def tiny_job(layout: Layout, window: Window, arithmetic: Arithmetic, out: Form) -> Job | None:
    """For an input with no masks, if that method serves it. The job takes the result and the input."""
    picking, dtype, width = arithmetic.picking, layout.dtype, math.prod(window.sizes)
    if picking is None or picking.method is not None or arithmetic.is_mad or width > tiny.MOST_ELEMENTS:
        return None
    geometry, axes = _geometry(layout, window, 1, along_inner=True)
    inner = axes[-1] or 0
    is_contiguous = layout.strides[inner] == dtype.itemsize and out[1][inner] == out[2].itemsize
    # A window that does not span the contiguous axis shares more work by sliding, unless it is very small.
    if (
        not is_contiguous
        or geometry.length < 128
        or (geometry.window == 1 and width > 9)
        or arithmetic.min_count > width
    ):
        return None
    per_task = max(1, (1 << 14) // min(geometry.length, tiny.STRETCH))
    strides = _strides_in(axes, layout.strides), _strides_in(axes, out[1])
    plan = tiny.TinyPlan(geometry, *strides, per_task, arithmetic.min_count, arithmetic.nothing)
    slide = kernel(tiny.slider, dtype, layout.swapped, geometry.window, geometry.column, picking)
    work = geometry.series * geometry.length * width * dtype.itemsize
    return Job(slide, plan, ceil_div(geometry.items, per_task), work, (out, layout.form))


class Sliding:
    """Integers need a mask, if only one that is all true, for the edges to shrink."""

    def __init__(
        self, layout: Layout, masks: Sequence[Mask], window: Window, arithmetic: Arithmetic, out: Form
    ) -> None:
        itemsize, width, (recipe, picking, is_mad) = layout.dtype.itemsize, math.prod(window.sizes), arithmetic[:3]
        is_wide = picking is not None and (is_mad or width * itemsize > _WIDEST_NARROW_BYTES)
        geometry, axes = _geometry(layout, window, 3 if is_wide else 6 if picking or width <= 256 else 1)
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
            spare = pairs.spare_bytes(rows)
            tables = regions.take(spare), regions.take(8 * rows), regions.take(8 * words), regions.take(8 * words)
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
                _strides_in(axes, layout.strides),
                _filler(layout),
                elements,
                transposer(itemsize, layout.strides, False),
            )
        ]
        for number, (mask, hides) in enumerate(masks):
            inputs.append(
                (
                    kernel(staging.stager, 1, lanes),
                    _strides_in(axes, mask.strides),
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
            out_strides=_strides_in(axes, out[1]),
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
