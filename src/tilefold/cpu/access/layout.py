"""See any strided array as a matrix of lines and positions, each numbered through a group of axes."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

import numpy as np

from tilefold.cpu.runtime.records import Packed
from tilefold.dtypes import Array, DType, Form
from tilefold.sizes import ceil_div, round_up

FRAME_STRIDE = 1 << 60  # stands for the stride between separate arrays, so that planners take that axis as outermost
_NO_AXIS = 1, 0  # the length and the stride that stand for an axis that a walk lacks


class Layout(NamedTuple):
    """All that a plan may know of an array. Strides are in bytes."""

    shape: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: DType  # in native byte order
    swapped: bool  # whether the array has the other byte order
    # For separate arrays of one layout, stacked on axis 0: each one's offset from the first.
    frames: tuple[int, ...] = ()

    @property
    def _first_own_axis(self) -> int:
        """A stack's axis 0 is not an axis of any of its arrays."""
        return 1 if self.frames else 0

    @property
    def form(self) -> Form:
        """The shape, strides and type of the array, or of a stack's first frame."""
        first = self._first_own_axis
        stored = self.dtype.newbyteorder() if self.swapped else self.dtype
        return self.shape[first:], self.strides[first:], stored

    @property
    def end(self) -> int:
        """The offset just past the highest byte of the array, or of a stack's first frame."""
        reach = [max(0, (size - 1) * stride) for size, stride in zip(self.shape, self.strides, strict=True)]
        return sum(reach[self._first_own_axis :]) + self.dtype.itemsize

    def walk(self, order: "Traversal") -> "Walk":
        """Make the walk that visits some of the axes in this order."""
        if not self.frames or 0 not in order.axes:
            return order.walk(self.shape, self.strides)
        assert order.axes == (0,), "a stack's axis 0 must be walked on its own"
        offsets = self.frames[::-1] if order.backwards else self.frames
        return Walk.by_table(Packed(offsets), len(offsets))


class Mask(NamedTuple):
    layout: Layout
    hides: bool  # whether true leaves an element out, as in a masked array, rather than keeping it, as in `where`


class Walk(NamedTuple):
    """Maps a flat number to a byte offset. Neighbouring axes that step evenly are merged."""

    size: int  # the number of elements
    start: int  # the offset of the first
    run: int  # the length of the innermost axis
    step: int  # its stride
    rows: int  # the length of the next axis
    row_step: int  # its stride
    depth: int  # the number of further axes
    outer: int  # the address of a table with the length and the stride of each
    table: int = 0  # If not 0, this is the address of a table of every offset, and the strides mean nothing.

    @classmethod
    def through(cls, axes: Iterable[tuple[int, int]], start: int = 0) -> Self:
        """Make the walk through axes that are given as (length, stride), innermost first."""
        merged = _merged(axes)
        run, step = merged[0] if merged else _NO_AXIS
        rows, row_step = merged[1] if len(merged) > 1 else _NO_AXIS
        outer = tuple(merged[2:])
        size = math.prod(length for length, _ in merged)
        return cls(size, start, run, step, rows, row_step, depth=len(outer), outer=Packed(outer) if outer else 0)

    @classmethod
    def by_table(cls, table: int, size: int) -> Self:
        """Make the walk through `size` offsets, which lie at the address `table`."""
        return cls(size, start=0, run=size, step=FRAME_STRIDE, rows=1, row_step=0, depth=0, outer=0, table=table)

    @property
    def outer_axes(self) -> list[tuple[int, int]]:
        """The length and the stride of each axis but the innermost."""
        further = self.outer.values if isinstance(self.outer, Packed) else ()
        return [(self.rows, self.row_step), *further]


def _merged(axes: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    """Drop the axes of length 1, and join each axis that continues the one inside it to that one."""
    merged: list[tuple[int, int]] = []
    for length, stride in axes:
        if merged:
            inner_length, inner_stride = merged[-1]
            if stride == inner_length * inner_stride:
                merged[-1] = length * inner_length, inner_stride
                continue
        if length != 1:
            merged.append((length, stride))
    return merged


def step_size(stride: int) -> float:
    """Give the key that sorts axes from the innermost out. A broadcast axis does not move, so it comes last."""
    return abs(stride) or math.inf


class Traversal(NamedTuple):
    """An order in which to visit some axes: innermost first, each forwards or backwards."""

    axes: tuple[int, ...]
    backwards: frozenset[int] = frozenset()

    @classmethod
    def along_memory(cls, layout: Layout, axes: Iterable[int]) -> Self:
        """Choose the order that goes through these axes from low addresses to high."""
        order = sorted(axes, key=lambda axis: (step_size(layout.strides[axis]), -axis))
        return cls(tuple(order), frozenset(axis for axis in order if layout.strides[axis] < 0))

    def walk(self, shape: Sequence[int], strides: Sequence[int]) -> Walk:
        start = sum((shape[axis] - 1) * strides[axis] for axis in self.backwards)
        steps = ((shape[axis], -strides[axis] if axis in self.backwards else strides[axis]) for axis in self.axes)
        return Walk.through(steps, start)


def is_inner(walk: Walk, other: Walk) -> bool:
    """Tell whether `walk` moves through memory in smaller steps than `other`."""
    return other.size == 1 or (walk.size > 1 and step_size(walk.step) < step_size(other.step))


class Cuts(NamedTuple):
    """Cuts the numbers of a walk into pieces that never cross a multiple of `span`."""

    pieces: int  # in all
    span: int
    per_span: int  # the number of pieces in each span
    width: int  # of every piece but a span's last, which takes what is left

    @classmethod
    def of(cls, size: int, span: int, limit: int, multiple: int = 1) -> Self:
        """Cut `size` numbers into even pieces of about `limit` at most, whose width is a multiple of `multiple`.

        No piece is narrower than `multiple`, unless a whole span is. A remainder that would be joins the last piece.
        """
        fewest_pieces = ceil_div(span, max(limit, 1))
        width = round_up(ceil_div(span, fewest_pieces), multiple)
        per_span = max(1, (span - multiple) // width + 1)
        return cls(pieces=(size // span) * per_span, span=span, per_span=per_span, width=min(width, span))

    @property
    def widest(self) -> int:
        last_width = self.span - (self.per_span - 1) * self.width
        return max(self.width, last_width)


class Result(NamedTuple):
    """The shape of a reduction's result, and how its elements line up with the input's kept axes."""

    shape: tuple[int, ...]
    axes: tuple[int, ...]  # the input axis behind each of the result's
    kept: Traversal

    @classmethod
    def of(cls, layout: Layout, reduced: tuple[int, ...], keepdims: bool) -> Self:
        kept = tuple(axis for axis in range(len(layout.shape)) if axis not in reduced)
        axes = tuple(range(len(layout.shape))) if keepdims else kept
        shape = tuple(1 if axis in reduced else layout.shape[axis] for axis in axes)
        return cls(shape, axes, Traversal.along_memory(layout, kept))

    def natural_strides(self, dtype: DType) -> tuple[int, ...]:
        """Give the strides for a new result. As in NumPy, they follow the input's own order in memory."""
        sizes = dict(zip(self.axes, self.shape, strict=True))
        strides = dict.fromkeys(self.axes, dtype.itemsize)
        stride = dtype.itemsize
        for axis in self.kept.axes:
            strides[axis] = stride
            stride *= max(sizes[axis], 1)
        return tuple(strides.values())

    def in_walk_order(self, flat: Array) -> Array:
        """View `flat`, which has the results in the order of the input's kept walk, in the result's shape."""
        view = np.ndarray(self.shape, flat.dtype, flat, 0, self.natural_strides(flat.dtype))
        if not self.kept.backwards:
            return view
        return np.flip(view, tuple(map(self.axes.index, self.kept.backwards)))

    def walk(self, strides: tuple[int, ...]) -> Walk:
        """Make the walk that visits a result with these strides in step with the input's kept axes."""
        own_axis = {input_axis: axis for axis, input_axis in enumerate(self.axes)}
        axes = tuple(own_axis[axis] for axis in self.kept.axes)
        backwards = frozenset(own_axis[axis] for axis in self.kept.backwards)
        return Traversal(axes, backwards).walk(self.shape, strides)


def allocate(shape: tuple[int, ...], dtype: DType, strides: tuple[int, ...]) -> Array:
    """Make an uninitialised array. The strides must be positive, and leave no gaps."""
    return np.ndarray(shape, dtype, None, 0, strides)
