"""Choose the axis that a window slides along, and cut the series into stretches."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from tilefold.cpu.access.layout import Layout, Traversal
from tilefold.cpu.runtime.records import Packed
from tilefold.cpu.window import tiny
from tilefold.cpu.window.staging import Geometry
from tilefold.modes import EDGES
from tilefold.sizes import ceil_div

_INNER_HANDICAP = 3  # it breaks even at about 2 for ranks, and 5 for folds
_SHORTEST_STRETCH = 128


class Extent(NamedTuple):
    """A window's size along every axis, and how much of it comes before the window's own element."""

    sizes: tuple[int, ...]
    befores: tuple[int, ...]
    edges: str
    edge_bits: int = 0  # the element that lies outside the input, if the edges are constant
    footprint: bytes | None = None  # which elements of the box take part, as bools in C order; None for all
    varies: bool = False  # whether each position covers only a part of the window: see reaches.py

    @property
    def elements(self) -> int:
        return math.prod(self.sizes) if self.footprint is None else self.footprint.count(1)


def geometry_for(
    layout: Layout, window: Extent, windows_per_stretch: int, along_inner: bool = False
) -> tuple[Geometry, list[int | None]]:
    """With the axes in the order of the tables. None stands for an axis of length 1."""
    order = Traversal.along_memory(layout, range(len(layout.shape))).axes
    order = tuple(axis for axis in order if layout.shape[axis] > 1 or window.sizes[axis] > 1) or order
    # A step brings in the window's extent on the other axes, so slide along its longest side. The innermost axis
    # has a handicap, since lanes are quickest side by side along it.
    spanned = [axis for axis in order if window.sizes[axis] > 1] or order[-1:]
    longest = max(spanned, key=lambda axis: window.sizes[axis] / (_INNER_HANDICAP if axis == order[0] else 1))
    sliding = order[0] if along_inner else longest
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
        edges=EDGES.index(window.edges),
    ), [*others, sliding] if others else [None, sliding]


def strides_in(axes: Sequence[int | None], strides: Sequence[int]) -> int:
    return Packed(tuple(0 if axis is None else strides[axis] for axis in axes))
