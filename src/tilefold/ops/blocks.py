"""Cut an array's index space into blocks of bounded size."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np

from tilefold.ops.operands import Operand
from tilefold.ops.results import masked_where

Block: TypeAlias = tuple[slice, ...]

_COPIED_BYTES = 4 << 20


def blocks(shape: Sequence[int], axes: Sequence[int], most: int) -> list[Block]:
    """Cuts only `axes`, innermost first, into pieces that span at most `most` of their positions, or else one."""
    steps = [max(size, 1) for size in shape]
    for axis in axes:
        steps[axis] = max(1, min(shape[axis], most))
        most //= max(shape[axis], 1)
    order = [*(axis for axis in range(len(shape)) if axis not in axes), *reversed(axes)]

    def pieces(axis: int) -> Iterator[slice]:
        return (slice(at, min(at + steps[axis], shape[axis])) for at in range(0, max(shape[axis], 1), steps[axis]))

    return [
        tuple(cut[order.index(axis)] for axis in range(len(shape))) for cut in itertools.product(*map(pieces, order))
    ]


def by_blocks(operand: Operand, compute: Callable[[Operand], list[Any]]) -> list[Any]:
    """For frames of several types or layouts: stack a block of them at a time. Results end in a frame's axes."""
    count, *shape = operand.data.shape
    most = _COPIED_BYTES // (count * operand.data.dtype.itemsize)
    results: list[Any] = []
    for block in blocks(shape, range(len(shape))[::-1], most):
        parts = compute(operand.block((slice(None), *block)))
        if not results:
            results = [np.empty((*part.shape[: -len(shape)], *shape), part.dtype) for part in parts]
            if np.ma.isMaskedArray(parts[0]):
                results = [masked_where(np.array(False), result) for result in results]
        for result, part in zip(results, parts, strict=True):
            result[(..., *block)] = part
    return results
