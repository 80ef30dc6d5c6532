"""Cut an array's index space into blocks of bounded size."""

import itertools
from collections.abc import Iterator, Sequence
from typing import TypeAlias

Block: TypeAlias = tuple[slice, ...]


def blocks(shape: Sequence[int], axes: Sequence[int], most: int) -> list[Block]:
    """Cuts only `axes`, innermost first, into pieces that span at most `most` of their positions, or else one."""
    if 0 in shape:  # there is nothing to bound, however long the other axes are
        return [tuple(slice(0, size) for size in shape)]
    steps = list(shape)
    for axis in axes:
        steps[axis] = max(1, min(shape[axis], most))
        most //= shape[axis]
    order = [*(axis for axis in range(len(shape)) if axis not in axes), *reversed(axes)]

    def pieces(axis: int) -> Iterator[slice]:
        return (slice(at, min(at + steps[axis], shape[axis])) for at in range(0, shape[axis], steps[axis]))

    return [
        tuple(cut[order.index(axis)] for axis in range(len(shape))) for cut in itertools.product(*map(pieces, order))
    ]
