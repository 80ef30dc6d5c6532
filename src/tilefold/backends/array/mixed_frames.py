"""Frames of several types or layouts, which the engine cannot read in place: stack a block of them at a time."""

import math
from collections.abc import Callable
from typing import Any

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
    """Results end in a frame's axes."""
    count, *shape = operand.data.shape
    itemsize = operand.data.dtype.itemsize
    least = min(math.prod(shape) // _MOST_BLOCKS, _WORTH_A_VISIT_BYTES // itemsize)
    results: list[Array] = []
    for block in blocks(shape, range(len(shape))[::-1], max(least, _COPIED_BYTES // (count * itemsize))):
        parts = compute(operand.block((slice(None), *block)))
        if not results:
            results = [np.empty((*part.shape[: -len(shape)], *shape), part.dtype) for part in parts]
            if np.ma.isMaskedArray(parts[0]):
                results = [masked_where(np.array(False), result) for result in results]
        place: Any = ..., *block
        for result, part in zip(results, parts, strict=True):
            result[place] = part
    return results
