"""Cut an array's index space into blocks of bounded size."""

import itertools
from collections.abc import Iterator, Sequence
from typing import TypeAlias

Block: TypeAlias = tuple[slice, ...]


def blocks(shape: Sequence[int], axes: Sequence[int], most: int) -> list[Block]:
    """List blocks that cover `shape`, cutting only `axes`, which are given innermost first.

    A block has at most `most` positions of those axes together, but always at least one.
    """
    if 0 in shape:  # there is nothing to bound, however long the other axes are
        return [tuple(slice(0, size) for size in shape)]
    steps = list(shape)
    for axis in axes:
        steps[axis] = max(1, min(shape[axis], most))
        most //= shape[axis]
    outermost_first = [*(axis for axis in range(len(shape)) if axis not in axes), *reversed(axes)]

    def pieces(axis: int) -> Iterator[slice]:
        return (slice(at, min(at + steps[axis], shape[axis])) for at in range(0, shape[axis], steps[axis]))

    places = [outermost_first.index(axis) for axis in range(len(shape))]
    cuts = itertools.product(*map(pieces, outermost_first))
    return [tuple(cut[place] for place in places) for cut in cuts]
