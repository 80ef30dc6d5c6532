"""Frames of several types or layouts, which the engine cannot read in place: stack a block of them at a time."""

import math
from collections.abc import Callable
from types import EllipsisType

import numpy as np

from tilefold.core.blocks import blocks
from tilefold.core.operands import Operand
from tilefold.core.results import masked_where
from tilefold.dtypes import Array

_COPIED_BYTES = 4 << 20
# Each block visits every frame in Python. Pieces that shrank as the frames grew in number would make that quadratic.
_MOST_BLOCKS = 12
_WORTH_A_VISIT_BYTES = 64 << 10


def by_blocks(operand: Operand, compute: Callable[[Operand], list[Array]]) -> list[Array]:
    """Call `compute` on each block of all the frames, and join its results, whose last axes are a frame's."""
    frame_count, *shape = operand.data.shape
    itemsize = operand.data.dtype.itemsize
    fewest_pixels = min(math.prod(shape) // _MOST_BLOCKS, _WORTH_A_VISIT_BYTES // itemsize)
    pixels = max(fewest_pixels, _COPIED_BYTES // (frame_count * itemsize))
    innermost_first = range(len(shape))[::-1]
    results: list[Array] = []
    for block in blocks(shape, innermost_first, pixels):
        parts = compute(operand.block((slice(None), *block)))
        if not results:
            results = [np.empty((*part.shape[: -len(shape)], *shape), part.dtype) for part in parts]
            if np.ma.isMaskedArray(parts[0]):
                results = [masked_where(np.array(False), result) for result in results]
        place: tuple[EllipsisType | slice, ...] = (..., *block)
        for result, part in zip(results, parts, strict=True):
            result[place] = part
    return results
