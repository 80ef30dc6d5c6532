"""The kernels of `partadd`."""

from collections.abc import Callable

from tilefold.cpu.kernels.walking import piece, tabulate
from tilefold.cpu.partadd import LARGE_PANEL, OUT_LINES, SMALL_PANEL, SUMS, PartaddPlan
from tilefold.cpu.simd.bridge import helper, inline
from tilefold.cpu.simd.floats import as_float, from_float, load_elements
from tilefold.cpu.simd.memory import store
from tilefold.cpu.simd.scalars import call, copy_bytes, get
from tilefold.cpu.simd.vector import Vec
from tilefold.dtypes import BOOL, DType, is_float

LARGE, SMALL, OUT = range(3)


def add_elements(a: Vec, b: Vec, dtype: DType) -> Vec:
    if is_float(dtype):  # float32 has over twice the digits of a 16-bit float, so rounding through it is harmless
        return from_float(as_float(a, dtype) + as_float(b, dtype), dtype)
    return a | b if dtype == BOOL else a + b


def adder(dtype: DType) -> Callable[[int, int, int, int, int], None]:
    itemsize = dtype.itemsize

    def adding(lanes: int) -> Callable[[int, int, int], None]:
        @inline
        def add(out: int, a: int, b: int) -> None:
            store(out, add_elements(load_elements(a, dtype, lanes), load_elements(b, dtype, lanes), dtype))

        return add

    add_64_bytes, add_16_bytes, add_one = adding(64 // itemsize), adding(16 // itemsize), adding(1)

    def add_line(out: int, large: int, small: int, shared: int, count: int) -> None:
        """Add the first `shared` of `count` elements and copy the rest. `out` may be either source."""
        done, stop = 0, shared * itemsize
        while done + 64 <= stop:
            add_64_bytes(out + done, large + done, small + done)
            done += 64
        while done + 16 <= stop:
            add_16_bytes(out + done, large + done, small + done)
            done += 16
        while done < stop:
            add_one(out + done, large + done, small + done)
            done += itemsize
        if shared < count and out != large:
            copy_bytes(out + done, large + done, count * itemsize - done)

    return add_line


@helper
def small_lines_before(plan: PartaddPlan, line: int) -> int:
    return line // plan.rows * plan.small_rows + min(line % plan.rows, plan.small_rows)


def add_panels(plan: PartaddPlan, arrays: int, task: int, scratch: int) -> int:
    large, small, across = plan.large, plan.small, plan.position_cuts.pieces
    large_panel, small_panel = scratch + LARGE_PANEL, scratch + SMALL_PANEL
    first_panel = task * plan.panels_per_task
    for panel in range(first_panel, min(first_panel + plan.panels_per_task, plan.line_cuts.pieces * across)):
        top, lines = piece(plan.line_cuts, panel // across)
        left, count = piece(plan.position_cuts, panel % across)
        call(large.read, large, get(arrays, LARGE), top, lines, left, count, large_panel)
        small_top = small_lines_before(plan, top)
        small_lines = small_lines_before(plan, top + lines) - small_top
        shared = max(0, min(count, plan.small_columns - left))
        if shared and small_lines:
            call(small.read, small, get(arrays, SMALL), small_top, small_lines, left, shared, small_panel)
        tabulate(plan.out_lines, get(arrays, OUT), top, lines, scratch + OUT_LINES)

        row, small_line = top % plan.rows, 0
        for line in range(lines):
            covered = row < plan.small_rows
            out = get(scratch + OUT_LINES, line)
            sums = scratch + SUMS if plan.out.write else out + left * plan.out.walk.step
            call(plan.add, sums, get(large_panel, line), get(small_panel, small_line), shared * covered, count)
            if plan.out.write:
                call(plan.out.write, plan.out.walk, out, left, count, sums)
            small_line += covered
            row = 0 if row + 1 == plan.rows else row + 1
    return 0
