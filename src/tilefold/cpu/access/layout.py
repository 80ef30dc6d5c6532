"""See any strided array as a matrix of lines and positions, each numbered through a group of axes."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

import numpy as np

from tilefold.cpu.runtime.records import Packed
from tilefold.dtypes import Array, DType, Form
from tilefold.sizes import ceil_div, round_up

FRAME_STRIDE = 1 << 60  # stands for the stride between separate arrays, so that planners take that axis as outermost


class Layout(NamedTuple):
    """All that a plan may depend on. Strides are in bytes."""

    shape: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: DType
    swapped: bool
    # For separate arrays of one layout, stacked on axis 0: each one's offset from the first.
    frames: tuple[int, ...] = ()

    @property
    def form(self) -> Form:
        """Of the array, or of a stack's first frame."""
        first = bool(self.frames)
        return self.shape[first:], self.strides[first:], self.dtype.newbyteorder() if self.swapped else self.dtype

    @property
    def end(self) -> int:
        """The offset just past the highest byte of the array, or of a stack's first frame."""
        reach = [max(0, (size - 1) * stride) for size, stride in zip(self.shape, self.strides, strict=True)]
        return sum(reach[bool(self.frames) :]) + self.dtype.itemsize

    def walk(self, order: "Traversal") -> "Walk":
        if not self.frames or 0 not in order.axes:
            return order.walk(self.shape, self.strides)
        assert order.axes == (0,), "a stack's axis 0 must be walked on its own"
        offsets = self.frames[::-1] if order.backwards else self.frames
        return Walk(len(offsets), 0, len(offsets), FRAME_STRIDE, 1, 0, 0, 0, Packed(offsets))


class Mask(NamedTuple):
    layout: Layout
    hides: bool  # whether true leaves an element out, as in a masked array, rather than keeping it, as in `where`


class Walk(NamedTuple):
    """Maps a flat number to a byte offset. Neighbouring axes that step evenly are merged."""

    size: int
    start: int
    run: int  # the innermost axis: its length, and its stride
    step: int
    rows: int  # the next one
    row_step: int
    depth: int  # the rest: how many, and a table of (length, stride)
    outer: int
    table: int = 0  # if not 0, it has every offset, and the strides mean nothing

    @classmethod
    def through(cls, axes: Iterable[tuple[int, int]], start: int = 0) -> Self:
        """`axes` holds (length, stride), innermost first."""
        merged: list[tuple[int, int]] = []
        for size, stride in axes:
            if merged and stride == merged[-1][0] * merged[-1][1]:
                merged[-1] = size * merged[-1][0], merged[-1][1]
            elif size != 1:
                merged.append((size, stride))
        inner, second = [*merged, (1, 0), (1, 0)][:2]
        outer = tuple(merged[2:])
        return cls(
            math.prod(size for size, _ in merged), start, *inner, *second, len(outer), Packed(outer) if outer else 0
        )

    @property
    def outer_axes(self) -> list[tuple[int, int]]:
        """All axes but the innermost."""
        return [(self.rows, self.row_step), *(self.outer.values if isinstance(self.outer, Packed) else ())]


class Traversal(NamedTuple):
    """An order in which to visit some axes: innermost first, each forwards or backwards."""

    axes: tuple[int, ...]
    backwards: frozenset[int] = frozenset()

    @classmethod
    def along_memory(cls, layout: Layout, axes: Iterable[int]) -> Self:
        order = sorted(axes, key=lambda axis: (abs(layout.strides[axis]) or math.inf, -axis))
        return cls(tuple(order), frozenset(axis for axis in order if layout.strides[axis] < 0))

    def walk(self, shape: Sequence[int], strides: Sequence[int]) -> Walk:
        start = sum((shape[axis] - 1) * strides[axis] for axis in self.backwards)
        steps = ((shape[axis], -strides[axis] if axis in self.backwards else strides[axis]) for axis in self.axes)
        return Walk.through(steps, start)


def is_inner(walk: Walk, other: Walk) -> bool:
    """Whether `walk` moves through memory in smaller steps than `other`. A broadcast axis does not move."""
    return other.size == 1 or (walk.size > 1 and (abs(walk.step) or math.inf) < (abs(other.step) or math.inf))


class Cuts(NamedTuple):
    """Cuts the numbers of a walk into pieces that never cross a multiple of `span`."""

    pieces: int
    span: int
    per_span: int
    width: int  # of every piece but a span's last, which takes what is left

    @classmethod
    def of(cls, size: int, span: int, limit: int, multiple: int = 1) -> Self:
        """Even pieces of about `limit` at most. None is narrower than `multiple`, unless a whole span is."""
        width = round_up(ceil_div(span, ceil_div(span, max(limit, 1))), multiple)
        per_span = max(1, (span - multiple) // width + 1)
        return cls(size // span * per_span, span, per_span, min(width, span))

    @property
    def widest(self) -> int:
        return max(self.width, self.span - (self.per_span - 1) * self.width)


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
        """Strides for a new result, in the input's own memory order, as in NumPy."""
        sizes = dict(zip(self.axes, self.shape, strict=True))
        strides, stride = dict.fromkeys(self.axes, dtype.itemsize), dtype.itemsize
        for axis in self.kept.axes:
            strides[axis] = stride
            stride *= max(sizes[axis], 1)
        return tuple(strides.values())

    def in_walk_order(self, flat: Array) -> Array:
        """Of the result's shape, a view of `flat` that the input's kept axes visit from first to last."""
        view = np.ndarray(self.shape, flat.dtype, flat, 0, self.natural_strides(flat.dtype))
        return np.flip(view, tuple(map(self.axes.index, self.kept.backwards))) if self.kept.backwards else view

    def walk(self, strides: tuple[int, ...]) -> Walk:
        """Visits a result with these strides in step with the input's kept axes."""
        places = {axis: place for place, axis in enumerate(self.axes)}
        order = Traversal(tuple(places[a] for a in self.kept.axes), frozenset(places[a] for a in self.kept.backwards))
        return order.walk(self.shape, strides)


def allocate(shape: tuple[int, ...], dtype: DType, strides: tuple[int, ...]) -> Array:
    return np.ndarray(shape, dtype, None, 0, strides)
