"""Copy what a few windows will slide over into rows, and copy their results out.

The window slides along one axis. Each position on the other axes is a *series*, and is cut into *stretches*; a lane
takes one stretch of one series, an *item*. Where the window also spans other axes, each step brings a *column* of
elements, which become neighbouring rows. So the arithmetic only ever sees a window of rows.
"""

from collections.abc import Callable
from typing import NamedTuple

from tilefold.cpu.access.copy import element_mover
from tilefold.cpu.compiler.markers import helper, inline
from tilefold.cpu.runtime.workers import must_stop
from tilefold.cpu.simd.floats import is_nan, load_elements
from tilefold.cpu.simd.memory import load, store
from tilefold.cpu.simd.scalars import call, get, prefetch, put
from tilefold.cpu.simd.vector import Vec, full
from tilefold.dtypes import BOOL, U8, DType, is_float, unsigned
from tilefold.modes import EDGES

SHRINK, REFLECT, MIRROR, NEAREST, WRAP = map(EDGES.index, ("shrink", "reflect", "mirror", "nearest", "wrap"))
CONSTANT = EDGES.index("constant")
SIZE, WINDOW, BEFORE = range(3)  # words of each axis in the table
_AXIS_BYTES = 3 * 8
ABSENT = -(1 << 62)  # the offset of an element that lies outside the input
_AHEAD = 128  # how many bytes ahead to prefetch
_MOST_ROWS_UNWATCHED = 1 << 16  # A loop over more must look out for Ctrl-C.


class Geometry(NamedTuple):
    axes: int  # a table of the other axes, innermost first; an array's table of strides has the sliding axis after them
    depth: int  # the number of those axes
    series: int  # the number of series
    length: int  # of the sliding axis
    window: int
    before: int  # positions of the window that come before its own
    column: int  # the number of elements that a step brings
    centre: int  # which of a column's elements is the series' own
    stretch: int  # the number of results in an item
    items: int
    edges: int


class Shape(NamedTuple):
    """The part of its box that a window covers, as runs along the sliding axis: see footprints.py."""

    elements: int
    runs: int
    # For each run, the row that enters it and the row that leaves it, counted from the first row of the newest step.
    # A box needs no table, and has 0.
    table: int


class Staged(NamedTuple):
    """What the arithmetic is told. The addresses are offsets in a workspace."""

    geometry: Geometry
    shape: Shape
    elements: int
    masks: int
    mask_bytes: int  # from one mask's rows to the next's
    results: int
    own: int  # memory for the arithmetic itself
    min_count: int
    parameter: int  # the ending's, or the bits of q or of a scale
    nothing: int  # the bits of the result of an empty window


class Elements(NamedTuple):
    """How to read staged rows."""

    dtype: DType
    swapped: bool
    hides: tuple[bool, ...]  # for each mask, whether true leaves an element out
    lanes: int

    def raw(self, elements: int, row: int) -> Vec:
        return load_elements(elements + row * self.lanes * self.dtype.itemsize, self.dtype, self.lanes, self.swapped)

    def read(self, places: tuple[int, int, int], row: int) -> tuple[Vec, Vec]:
        """Give a row's elements, and which are valid. `places` comes from `places_of`."""
        elements, masks, mask_bytes = places
        raw = self.raw(elements, row)
        valid = ~is_nan(raw, self.dtype) if is_float(self.dtype) else full(1, BOOL, self.lanes)
        for number, hides in enumerate(self.hides):
            truths = load(masks + number * mask_bytes + row * self.lanes, U8, self.lanes)
            valid &= (truths == 0) if hides else (truths != 0)
        return raw, valid


@helper
def places_of(staged: Staged, workspace: int) -> tuple[int, int, int]:
    return workspace + staged.elements, workspace + staged.masks, staged.mask_bytes


@helper
def changing_rows(staged: Staged, step: int, run: int) -> tuple[int, int]:
    """Give the row that enters a run at this step, and the row that leaves it. A negative row is none."""
    first = step * staged.geometry.column
    if staged.shape.table:
        return first + get(staged.shape.table, 2 * run), first + get(staged.shape.table, 2 * run + 1)
    return first + run, first + run - staged.shape.elements


@helper
def within(position: int, size: int, edges: int) -> int:
    """Give the position that stands for one outside the axis, or -1 if none does."""
    if 0 <= position < size:
        return position
    if edges == SHRINK or edges == CONSTANT:  # noqa: SIM109  # A kernel has no `in`.
        return -1
    if edges == NEAREST:
        return 0 if position < 0 else size - 1
    # Reflecting repeats the element at each end, and mirroring does not, so its period is shorter by 2.
    period = size if edges == WRAP else 2 * size - 2 * (edges == MIRROR)
    position %= max(period, 1)
    return position if position < size else period - position - (edges == REFLECT)


@helper
def offset_of(geometry: Geometry, strides: int, series: int, member: int) -> int:
    """Give the byte offset of one member of a series' column, or ABSENT."""
    offset = 0
    for axis in range(geometry.depth):
        own = geometry.axes + _AXIS_BYTES * axis
        series, position = divmod(series, get(own, SIZE))
        if get(own, WINDOW) > 1:
            member, step = divmod(member, get(own, WINDOW))
            position = within(position + step - get(own, BEFORE), get(own, SIZE), geometry.edges)
            if position < 0:
                return ABSENT
        offset += position * get(strides, axis)
    return offset


def stager(itemsize: int, lanes: int) -> Callable[..., None]:
    """Make the kernel that copies one item into each lane of the rows."""
    bits = unsigned(itemsize)
    move = element_mover(itemsize)
    row_bytes = lanes * itemsize

    @inline
    def move_row(target: int, address: int) -> None:
        store(target, load(address, bits, lanes))

    @inline
    def repeat(target: int, address: int) -> None:
        store(target, full(load(address, bits, 0), bits, lanes))

    def stage(
        geometry: Geometry,
        strides: int,
        data: int,
        first: int,
        filler: int,
        transpose: int,
        offsets: int,
        rows: int,
        arrays: int,
    ) -> None:
        """Stage the items from `first` on. `filler` is the address of the element that stands for what lies outside."""
        length = geometry.length
        column = geometry.column
        edges = geometry.edges
        step = get(strides, geometry.depth)
        count = geometry.stretch + geometry.window - 1  # the steps that an item reads
        inner = geometry.axes
        inner_step = get(strides, 0)
        stretch, series = divmod(first, geometry.series)
        leftmost = series % get(inner, SIZE) - get(inner, BEFORE)
        is_inside = leftmost >= 0 and leftmost + lanes + get(inner, WINDOW) - 1 <= get(inner, SIZE)
        if is_inside and (inner_step == itemsize or inner_step == 0):  # the lanes lie side by side
            for member in range(column):
                put(offsets, member, offset_of(geometry, strides, series, member))
            top = stretch * geometry.stretch - geometry.before
            is_plain = column == 1 and (inner_step or lanes == 1) and count <= _MOST_ROWS_UNWATCHED
            if is_plain and top >= 0 and top + count <= length:
                address = data + top * step + get(offsets, 0)
                for row in range(count):
                    prefetch(address + row * step + _AHEAD)
                    move_row(rows + row * row_bytes, address + row * step)
                return
            for row in range(count):
                if must_stop(arrays, row):
                    return
                position = within(top + row, length, edges)
                prefetch(data + position * step + get(offsets, geometry.centre) + _AHEAD)
                for member in range(column):
                    if position < 0 or get(offsets, member) == ABSENT:
                        repeat(rows, filler)
                    elif inner_step:
                        move_row(rows, data + position * step + get(offsets, member))
                    else:
                        repeat(rows, data + position * step + get(offsets, member))
                    rows += row_bytes
            return
        if transpose:  # right for the lanes that lie wholly inside their series; the others are done again below
            for lane in range(lanes if count <= length else 0):
                stretch, series = divmod(min(first + lane, geometry.items - 1), geometry.series)
                start = max(0, min(stretch * geometry.stretch - geometry.before, length - count))
                put(offsets, lane, offset_of(geometry, strides, series, 0) + start * step)
            if count <= length:
                call(transpose, rows, row_bytes, data, offsets, lanes, count, False)
        for lane in range(lanes):
            stretch, series = divmod(min(first + lane, geometry.items - 1), geometry.series)
            start = stretch * geometry.stretch - geometry.before
            for member in range(column):
                if must_stop(arrays, 0):
                    return
                offset = offset_of(geometry, strides, series, member)
                target = rows + member * row_bytes + lane * itemsize
                if offset != ABSENT and start >= 0 and start + count <= length:
                    for row in range(0 if transpose else count):
                        move(target + row * column * row_bytes, data + offset + (start + row) * step)
                    continue
                for row in range(count):
                    if must_stop(arrays, row):
                        return
                    position = within(start + row, length, edges)
                    is_absent = position < 0 or offset == ABSENT
                    move(target + row * column * row_bytes, filler if is_absent else data + offset + position * step)

    return stage


def writer(itemsize: int, lanes: int) -> Callable[[Geometry, int, int, int, int, int], None]:
    """Make the kernel that copies each lane's results out: transposed, a row at a time, or else one by one."""
    move = element_mover(itemsize)
    row_bytes = lanes * itemsize

    @inline
    def move_row(target: int, address: int) -> None:
        store(target, load(address, unsigned(itemsize), lanes))

    def write(geometry: Geometry, strides: int, out: int, first: int, transpose: int, rows: int) -> None:
        step = get(strides, geometry.depth)
        run = get(geometry.axes, SIZE)  # the series along the innermost other axis
        stretch = first // geometry.series
        is_one_series = geometry.series == 1 and (first + lanes) * geometry.stretch <= geometry.length
        count = min(geometry.stretch, geometry.length - stretch * geometry.stretch)
        if transpose and count >= 64 and (is_one_series or first % geometry.series % run + lanes <= run):
            target = out + offset_of(geometry, strides, first % geometry.series, 0) + stretch * geometry.stretch * step
            pitch = geometry.stretch * step if is_one_series else get(strides, 0)
            call(transpose, target, pitch, rows, row_bytes, count, lanes, False)
            return
        side_by_side = first % geometry.series % run + lanes <= run and get(strides, 0) == itemsize
        for lane in range(1 if side_by_side else min(lanes, geometry.items - first)):
            stretch, series = divmod(first + lane, geometry.series)
            target = out + offset_of(geometry, strides, series, geometry.centre) + stretch * geometry.stretch * step
            count = min(geometry.stretch, geometry.length - stretch * geometry.stretch)
            if side_by_side:
                for row in range(count):
                    prefetch(target + row * step + _AHEAD)
                    move_row(target + row * step, rows + row * row_bytes)
            else:
                for row in range(count):
                    move(target + row * step, rows + row * row_bytes + lane * itemsize)

    return write
