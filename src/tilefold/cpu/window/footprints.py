"""Describe a window of any shape by what changes in it at each step.

Along the sliding axis, a footprint is made of *runs* of neighbouring elements. When the window moves by one step,
each run gains a row at its front and loses one at its back. A box has one run for each member of its column.
"""

from collections.abc import Sequence

import numpy as np

from tilefold.cpu.runtime.records import Packed
from tilefold.cpu.window.geometry import Extent
from tilefold.cpu.window.staging import Geometry, Shape
from tilefold.dtypes import BOOL, I8, Array


def by_member(extent: Extent, geometry: Geometry, axes: Sequence[int | None]) -> Array:
    """Tell which steps the window covers, for each member of its column. `axes` are those of the geometry's tables."""
    if extent.footprint is None:
        return np.ones((geometry.column, geometry.window), BOOL)
    footprint = np.frombuffer(extent.footprint, BOOL).reshape(extent.sizes)
    # The first of the other axes varies fastest among a column's members.
    *others, sliding = (axis for axis in axes if axis is not None)
    moved = np.moveaxis(footprint, [*reversed(others), sliding], range(len(others) + 1))
    return moved.reshape(geometry.column, geometry.window)


def shape_for(extent: Extent, geometry: Geometry, axes: Sequence[int | None]) -> Shape:
    if extent.footprint is None:
        return Shape(elements=extent.elements, runs=geometry.column, table=0)
    changes = np.diff(by_member(extent, geometry, axes).astype(I8), prepend=0, append=0)
    members, starts = np.nonzero(changes == 1)
    _, stops = np.nonzero(changes == -1)
    entering = (stops - geometry.window) * geometry.column + members
    leaving = (starts - geometry.window) * geometry.column + members
    table = tuple(zip(entering.tolist(), leaving.tolist(), strict=True))
    return Shape(elements=extent.elements, runs=len(table), table=Packed(table))
