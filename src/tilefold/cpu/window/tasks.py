"""The task of a moving window: copy stretches into a workspace, slide over them, and copy the results out."""

from typing import NamedTuple

from tilefold.cpu.compiler.markers import driver, record_at
from tilefold.cpu.runtime.scratch import job_regions
from tilefold.cpu.simd.scalars import call, get
from tilefold.cpu.window.staging import Geometry

OUTPUT, WORKSPACES, BATCH, INPUTS = range(4)  # a job's arrays; the inputs are the data, and then the masks
WORK_BYTES = 6 << 20  # A workspace up to this size lies in the thread's scratch.
WORK = job_regions().take(WORK_BYTES)


class StagedInput(NamedTuple):
    """How the data, or one mask, is copied into rows."""

    # The bits of what stands for an element outside the input. They come first, to share the record's address.
    filler: int
    stage: int  # the address of the kernel
    strides: int  # the address of a table
    transpose: int  # the address of a kernel, or 0 if the series are not contiguous
    rows: int  # an offset in the workspace


_INPUT_BYTES = 8 * len(StagedInput._fields)
_input_at = record_at(StagedInput)


class WindowPlan(NamedTuple):
    geometry: Geometry
    lanes: int
    rounds_per_task: int  # Each round fills the lanes with items.
    inputs: int  # the address of a table of `StagedInput`
    input_count: int
    slide: int  # the address of the kernel that does the arithmetic
    arithmetic: int  # the address of its own plan
    write: int
    transpose: int  # for `write`, or 0
    out_strides: int
    results: int  # an offset in the workspace
    workspace_bytes: int  # 0 if the scratch will do


@driver
def run_items(plan: WindowPlan, arrays: int, task: int, scratch: int) -> int:
    """Tasks run in batches if each needs a workspace of its own. The array BATCH starts with the first one's number."""
    workspace = get(arrays, WORKSPACES) + task * plan.workspace_bytes if plan.workspace_bytes else scratch + WORK
    items_per_task = plan.rounds_per_task * plan.lanes
    first = (get(get(arrays, BATCH), 0) + task) * items_per_task
    stop = min(first + items_per_task, plan.geometry.items)
    while first < stop:
        for number in range(plan.input_count):
            filler = plan.inputs + number * _INPUT_BYTES
            staged = _input_at(filler)
            data = get(arrays, INPUTS + number)
            rows = workspace + staged.rows
            call(
                staged.stage,
                plan.geometry,
                staged.strides,
                data,
                first,
                filler,
                staged.transpose,
                workspace,
                rows,
                arrays,
            )
        if call(plan.slide, plan.arithmetic, workspace, arrays, first):
            return 1
        results = workspace + plan.results
        call(plan.write, plan.geometry, plan.out_strides, get(arrays, OUTPUT), first, plan.transpose, results)
        first += plan.lanes
    return 0
