"""Plan the top k of each slice."""

from collections.abc import Sequence

import numpy as np

from tilefold.cpu.access.layout import Cuts, Layout, Mask, Result, Traversal, is_inner
from tilefold.cpu.access.panels import Source
from tilefold.cpu.access.plan import has_runs, plan_destination, plan_masks, plan_source
from tilefold.cpu.runtime.loader import kernel
from tilefold.cpu.runtime.pool import Job
from tilefold.cpu.runtime.target import vector_bytes
from tilefold.cpu.runtime.threads import get_num_threads
from tilefold.cpu.sort import pairs, strips
from tilefold.cpu.sort import plan as sorting
from tilefold.cpu.top import lanes, lines
from tilefold.cpu.top.job import WORK_BYTES, TopPlan
from tilefold.dtypes import I64, U8, Array, Form
from tilefold.sizes import ceil_div, round_up

_LONGEST_IN_LANES = 2048
_TASK_ELEMENTS = 1 << 15
_COST_PER_ELEMENT, _COST_PER_PLACE = 12, 1000  # in bytes that could be read in the same time


class TopK:
    def __init__(
        self, layout: Layout, axes: tuple[int, ...], masks: Sequence[Mask], result: Result, largest: bool, *outs: Form
    ) -> None:
        """`outs` describes the values and the indices, whose first axis has the k places."""
        order, dtype, k = Traversal(axes), layout.dtype, outs[0][0][0]
        (value_step, *strides), (index_step, *index_strides) = (out[1] for out in outs)
        kept, reduced, raw = layout.walk(result.kept), layout.walk(order), layout._replace(swapped=False)
        forms = layout.form, *outs, None, None, *(mask.layout.form for mask in masks)
        cost = reduced.size * _COST_PER_ELEMENT + k * _COST_PER_PLACE

        def common(source: Source, tiles: Cuts, *sides: Traversal) -> TopPlan:
            values = plan_destination(result.walk(tuple(strides)), dtype.itemsize)
            indices = plan_destination(result.walk(tuple(index_strides)), 8)
            per_task = max(1, _TASK_ELEMENTS // (tiles.width * reduced.size))
            return TopPlan(
                source, plan_masks(masks, *sides), tiles, per_task, k, values, indices, value_step, index_step
            )

        is_short = reduced.size <= min(_LONGEST_IN_LANES, sorting.longest(dtype)) and k <= lanes.MOST_PLACES
        self._workspace_bytes = 0
        if is_short and kept.size >= 8 and (tiling := sorting.strip_tiling(layout, kept, reduced)):
            plan, size = common(*tiling, order, result.kept), round_up(reduced.size * vector_bytes(), 64) | 64
            load = kernel(strips.loader, dtype, layout.swapped, False, True, dtype)
            unsorted = strips.Strips(load, 0, 0, reduced.size, reduced.size, sorting.lanes_for(dtype), size, 0, 0)
            insert = kernel(lanes.inserter, dtype, k, largest, bool(masks))
            whole = lanes.LanePlan(plan, unsorted, insert, kernel(lanes.fetcher, dtype.itemsize, layout.swapped))
            self._tasks = self._at_once = ceil_div(plan.tiles.pieces, plan.tiles_per_task)
            self._job = Job(kernel(lanes.run_tiles), whole, self._tasks, kept.size * cost, forms)
            return
        extra = max(k // 2, min(3 * k // 2, 8192), 24)  # more room means fewer sorts, but a staler threshold
        capacity = round_up(min(k + extra, max(k, reduced.size)) + lines.LANES + 1, 8)
        size = round_up(lines.CANDIDATES + 16 * capacity + pairs.spare_bytes(capacity), 64)
        height = max(1, min(WORK_BYTES // size, 1 if is_inner(reduced, kept) else 128 // dtype.itemsize))
        source = plan_source(raw, kept, reduced, has_runs(raw, reduced, reduced.size))
        plan = common(source, Cuts.of(kept.size, kept.size, height), result.kept, order)
        self._tasks = self._at_once = ceil_div(plan.tiles.pieces, plan.tiles_per_task)
        if size > WORK_BYTES:
            self._at_once = min(self._tasks, get_num_threads())
            self._workspace_bytes = self._at_once * size
        by_lines = lines.LinePlan(
            top=plan,
            parts=Cuts.of(reduced.size, source.span, max(2048, _TASK_ELEMENTS // height), 64),
            scan=kernel(lines.scanner, dtype, layout.swapped, largest),
            sort=kernel(pairs.sort_pairs),
            finish=kernel(lines.finisher, dtype.itemsize, layout.swapped),
            capacity=capacity,
            workspace_bytes=size,
            in_scratch=size <= WORK_BYTES,
        )
        work = kept.size * cost * self._at_once // self._tasks
        self._job = Job(kernel(lines.run_tiles), by_lines, self._at_once, work, forms)

    def run(self, x: Array, values: Array, indices: Array, *masks: Array) -> None:
        workspaces = np.empty(self._workspace_bytes, U8)
        for first in range(0, self._tasks, self._at_once):
            self._job.run(x, values, indices, workspaces, np.array([first], I64), *masks)
