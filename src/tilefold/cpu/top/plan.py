"""Plan the top k of each slice, by the method of `lanes.py` or that of `lines.py`."""

from collections.abc import Sequence

import numpy as np

from tilefold.cpu.access.layout import Cuts, Layout, Mask, Result, Traversal, is_inner
from tilefold.cpu.access.masks import Masks
from tilefold.cpu.access.panels import PanelSource
from tilefold.cpu.access.plan import has_runs, plan_destination, plan_masks, plan_source
from tilefold.cpu.runtime.loader import kernel
from tilefold.cpu.runtime.pool import Job
from tilefold.cpu.runtime.target import vector_bytes
from tilefold.cpu.runtime.threads import get_num_threads
from tilefold.cpu.sort import pairs, strips
from tilefold.cpu.sort import plan as sorting
from tilefold.cpu.top import lanes, lines
from tilefold.cpu.top.job import WORK_BYTES, TopJobPlan
from tilefold.dtypes import I64, U8, Array, Form
from tilefold.sizes import ceil_div, round_up

_LONGEST_IN_LANES = 2048
_FEWEST_SLICES_IN_LANES = 8
_TASK_ELEMENTS = 1 << 15
_SHORTEST_PART = 2048
_INTERLEAVED_BYTES = 128  # Slices that alternate in memory are read this wide, to use whole cache lines.
# Costs count the bytes that could be read in the same time.
_COST_PER_ELEMENT = 12
_COST_PER_PLACE = 1000


class TopK:
    def __init__(
        self,
        layout: Layout,
        axes: tuple[int, ...],
        masks: Sequence[Mask],
        result: Result,
        largest: bool,
        values: Form,
        indices: Form,
    ) -> None:
        """The first axis of `values` and of `indices` has the k places."""
        self._layout = layout
        self._masks = masks
        self._result = result
        self._largest = largest
        shape, self._value_strides, _ = values
        _, self._index_strides, _ = indices
        self._k = shape[0]
        self._order = Traversal(axes)
        self._kept = layout.walk(result.kept)
        self._reduced = layout.walk(self._order)
        self._forms = layout.form, values, indices, None, None, *(mask.layout.form for mask in masks)
        self._work = self._kept.size * (self._reduced.size * _COST_PER_ELEMENT + self._k * _COST_PER_PLACE)

        # Each planner sets `_tasks`. If the workspaces do not fit the scratch, only some tasks run in each job.
        self._tasks = 0
        self._workspace_bytes = 0
        is_short = self._reduced.size <= min(_LONGEST_IN_LANES, sorting.longest(layout.dtype))
        suits_lanes = is_short and self._k <= lanes.MOST_PLACES and self._kept.size >= _FEWEST_SLICES_IN_LANES
        if suits_lanes and (tiling := sorting.strip_tiling(layout, self._kept, self._reduced)):
            self._job = self._in_lanes(*tiling)
        else:
            self._job = self._by_lines()

    def run(self, x: Array, values: Array, indices: Array, *masks: Array) -> None:
        workspaces = np.empty(self._workspace_bytes, U8)
        for first in range(0, self._tasks, self._job.tasks):
            self._job.run(x, values, indices, workspaces, np.array([first], I64), *masks)

    def _common_plan(self, source: PanelSource, tiles: Cuts, masks: Masks) -> TopJobPlan:
        return TopJobPlan(
            source=source,
            masks=masks,
            tiles=tiles,
            tiles_per_task=max(1, _TASK_ELEMENTS // (tiles.width * self._reduced.size)),
            k=self._k,
            values=plan_destination(self._result.walk(self._value_strides[1:]), self._layout.dtype.itemsize),
            indices=plan_destination(self._result.walk(self._index_strides[1:]), I64.itemsize),
            value_step=self._value_strides[0],
            index_step=self._index_strides[0],
        )

    def _in_lanes(self, source: PanelSource, tiles: Cuts) -> Job:
        dtype = self._layout.dtype
        swapped = self._layout.swapped
        length = self._reduced.size
        common = self._common_plan(source, tiles, plan_masks(self._masks, self._order, self._result.kept))
        # The strips are only loaded, so they need nothing of what sorts them.
        unsorted = strips.Strips(
            load=kernel(strips.loader, dtype, swapped, False, True, dtype),
            sort=0,
            census=0,
            length=length,
            rows=length,
            lanes=sorting.lanes_for(dtype),
            pitch=round_up(length * vector_bytes(), 64) | 64,
            merges=0,
            merge_count=0,
        )
        plan = lanes.LanePlan(
            top=common,
            strips=unsorted,
            insert=kernel(lanes.inserter, dtype, self._k, self._largest, bool(self._masks)),
            fetch=kernel(lanes.fetcher, dtype.itemsize, swapped),
        )
        self._tasks = ceil_div(tiles.pieces, common.tiles_per_task)
        return Job(kernel(lanes.run_tiles), plan, self._tasks, self._work, self._forms)

    def _by_lines(self) -> Job:
        dtype = self._layout.dtype
        swapped = self._layout.swapped
        kept = self._kept
        reduced = self._reduced
        capacity = _capacity(self._k, reduced.size)
        candidate_bytes = 16  # a key and an index
        slice_bytes = round_up(lines.CANDIDATES + candidate_bytes * capacity + pairs.spare_bytes(capacity), 64)
        in_scratch = slice_bytes <= WORK_BYTES

        side_by_side = 1 if is_inner(reduced, kept) else _INTERLEAVED_BYTES // dtype.itemsize
        height = max(1, min(WORK_BYTES // slice_bytes, side_by_side))
        raw = self._layout._replace(swapped=False)  # The kernels swap the bytes themselves.
        source = plan_source(raw, kept, reduced, in_place=has_runs(raw, reduced, reduced.size))
        tiles = Cuts.of(kept.size, kept.size, limit=height)
        common = self._common_plan(source, tiles, plan_masks(self._masks, self._result.kept, self._order))
        plan = lines.LinePlan(
            top=common,
            parts=Cuts.of(reduced.size, source.span, limit=max(_SHORTEST_PART, _TASK_ELEMENTS // height), multiple=64),
            scan=kernel(lines.scanner, dtype, swapped, self._largest),
            sort=kernel(pairs.sort_pairs),
            finish=kernel(lines.finisher, dtype.itemsize, swapped),
            capacity=capacity,
            workspace_bytes=slice_bytes,
            in_scratch=in_scratch,
        )

        self._tasks = ceil_div(tiles.pieces, common.tiles_per_task)
        at_once = self._tasks
        if not in_scratch:
            at_once = min(self._tasks, get_num_threads())
            self._workspace_bytes = at_once * slice_bytes
        return Job(kernel(lines.run_tiles), plan, at_once, self._work * at_once // self._tasks, self._forms)


def _capacity(k: int, length: int) -> int:
    """Give the number of candidates that a slice has room for. More means fewer sorts, but a staler threshold."""
    extra = max(k // 2, min(3 * k // 2, 8192), 24)  # 1.5 times a moderate k, and half of a large one
    useful = min(k + extra, max(k, length))
    return round_up(useful + lines.LANES + 1, 8)  # A scan stores a whole vector before it checks for room.
