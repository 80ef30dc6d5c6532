"""Turn indices within moving windows into indices along the input's axis."""

import numpy as np

from tilefold.cpu.window.geometry import Extent
from tilefold.cpu.window.staging import within
from tilefold.dtypes import Array
from tilefold.modes import EDGES


def count_along_axis(indices: Array, axis: int, extent: Extent) -> None:
    """Convert in place. An index of -1 says that its window has no result, and stays."""
    along = np.moveaxis(indices, axis, -1)
    length = along.shape[-1]
    before = extent.befores[axis]
    after = extent.sizes[axis] - 1 - before
    # A position counts here from the start of the first window, so that none is negative.
    has_result = along >= 0
    np.add(along, np.arange(length), out=along, where=has_result)
    is_outside = has_result & ((along < before) | (along >= before + length))
    outside = along[is_outside] - before
    np.subtract(along, before, out=along, where=has_result)
    if outside.size:
        # The edges repeat the input, so each position outside it stands for one inside.
        positions = np.r_[-before:0, length : length + after]
        inside = np.array([within(int(position), length, EDGES.index(extent.edges)) for position in positions])
        along[is_outside] = inside[np.searchsorted(positions, outside)]
