"""Cut an array's index space into blocks of bounded size."""

import itertools
from collections.abc import Iterator, Sequence
from typing import TypeAlias

Block: TypeAlias = tuple[slice, ...]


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
