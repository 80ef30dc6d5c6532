"""What the median kernels are told, and where they keep things."""

from typing import NamedTuple, Protocol

from tilefold.cpu.layout import Cuts
from tilefold.cpu.panels import Destination, Source
from tilefold.dtypes import Array

CELL_LANES = 64
MAX_TILE = 2048 + 64

# Regions of a thread's scratch.
LOWER = 0
UPPER = LOWER + 8 * (MAX_TILE + 64)
INDICES = 2 * UPPER
MIDPOINTS = 3 * UPPER
PICKS = 4 * UPPER
CELLS = 128 << 10
CELLS_BYTES = 3 << 20
PANEL = CELLS + CELLS_BYTES


def cells_bytes(count: int, itemsize: int) -> int:
    """Room for `count` keys as cells, and for the two working planes of a selection among them."""
    return (count // CELL_LANES + 1) * CELL_LANES * (itemsize + 3)


class MedianPlan(NamedTuple):
    source: Source
    values: Destination
    indices: Destination  # its `write` is 0 if they are not wanted
    midpoint: int  # 0 to give the lower middle as it is
    split: int
    select: int
    length: int
    itemsize: int
    skipna: bool
    tiles: Cuts  # of the slices
    tiles_per_task: int


class Selection(Protocol):
    def run(self, x: Array, values: Array, indices: Array, /) -> object: ...
