"""What a launch's loads or stores cover of each tensor, axis by axis."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from tilefold.dtypes import Array
from tilefold.language.trace import Operation


class Axis(NamedTuple):
    """What some loads or stores cover of one axis of a tensor."""

    name: str  # of the tensor
    number: int
    rank: int
    size: int
    pieces: list[tuple[int, int]]  # each start and stop, in order
    gaps: list[range]
    is_edge: bool = False  # the pieces are only those at the end of every other axis

    @property
    def step(self) -> int:
        return max(stop - start for start, stop in self.pieces)

    @property
    def covered(self) -> int:
        return self.size - sum(map(len, self.gaps))

    def text_of(self, gap: range) -> str:
        others = "-1" if self.is_edge else ":"
        indices = [others] * (self.rank if self.is_edge else self.number + 1)
        indices[self.number] = f"{gap.start}:{gap.stop}"
        return f"{self.name}[{', '.join(indices)}]"


class Use(NamedTuple):
    """All the loads, or all the stores, of one tensor."""

    transfers: list[Operation]
    axes: list[Axis]

    @property
    def name(self) -> str:
        return self.axes[0].name

    @property
    def shape(self) -> list[int]:
        return [axis.size for axis in self.axes]

    @property
    def elements_moved(self) -> int:
        return sum(math.prod(transfer.detail.shape) for transfer in self.transfers)

    def beside(self, axis: Axis, gap: range) -> Operation:
        """Returns the transfer that stops at the gap or, for a gap at the start, the one that follows it."""
        for transfer in self.transfers:
            start = transfer.detail.origin[axis.number]
            if start + transfer.detail.extents[axis.number] == gap.start or (not gap.start and start == gap.stop):
                return transfer
        raise AssertionError("every gap borders on a transfer")


def _gaps(pieces: list[tuple[int, int]], size: int) -> list[range]:
    gaps, reached = [], 0
    for start, stop in (*pieces, (size, size)):
        if start > reached:
            gaps.append(range(reached, start))
        reached = max(reached, stop)
    return gaps


def _axis(name: str, shape: tuple[int, ...], number: int, starts: Array, stops: Array) -> Axis:
    pieces = sorted(set(zip(starts[:, number].tolist(), stops[:, number].tolist(), strict=True)))
    return Axis(name, number, len(shape), shape[number], pieces, _gaps(pieces, shape[number]))


def _with_its_corner(axis: Axis, shape: tuple[int, ...], starts: Array, stops: Array) -> Axis:
    """Where the tails of two axes meet, a tile can be missing that neither shows. Returns the axis along that edge."""
    is_on_the_edge = np.delete(stops == shape, axis.number, axis=1).all(axis=1)
    if not is_on_the_edge.any() or stops[is_on_the_edge, axis.number].max() == axis.size:
        return axis
    return _axis(axis.name, shape, axis.number, starts[is_on_the_edge], stops[is_on_the_edge])._replace(is_edge=True)


def uses_of(transfers: Iterable[Operation], shapes: Mapping[str, tuple[int, ...]]) -> list[Use]:
    by_tensor = defaultdict(list)
    for transfer in transfers:
        by_tensor[transfer.detail.name].append(transfer)
    uses = []
    for name, own in by_tensor.items():
        shape = shapes[name]
        starts = np.array([transfer.detail.origin for transfer in own])
        stops = starts + [transfer.detail.extents for transfer in own]
        axes = [_axis(name, shape, number, starts, stops) for number in range(len(shape))]
        if not any(axis.gaps for axis in axes):
            axes = [_with_its_corner(axis, shape, starts, stops) for axis in axes]
        uses.append(Use(own, axes))
    return uses
