"""What the selection kernels are told, and where they keep things."""

from typing import NamedTuple

from tilefold.cpu.access.layout import Cuts
from tilefold.cpu.access.masks import BITS_BYTES, Masks
from tilefold.cpu.access.panels import PANEL_BYTES, Destination, PanelSource
from tilefold.cpu.runtime.scratch import job_regions

CELL_LANES = 64
CELLS_BYTES = 3 << 20
DISTANCES_BYTES = 800 << 10
_SLOTS = 2048 + 128  # the most slices in a tile, and room for whole vectors

_scratch = job_regions()
LOWER, UPPER, INDICES, MIDPOINTS, WEIGHTS, VALID = (_scratch.take(8 * _SLOTS) for _ in range(6))  # a word a slice
EMPTY = _scratch.take(_SLOTS)  # a byte a slice
RANKS = _scratch.take(16)
TALLY = _scratch.take(64)
QUARTILES = _scratch.take(24)
PICKS = _scratch.take(1024)  # a selector's answers, and other small tables
CELLS = _scratch.take(CELLS_BYTES)
PANEL = _scratch.take(PANEL_BYTES)
BITS = _scratch.take(BITS_BYTES)
DISTANCES = _scratch.take(DISTANCES_BYTES)


def cells_bytes(count: int, itemsize: int) -> int:
    """Room for `count` keys as cells, and for the two working planes of a selection among them."""
    return (count // CELL_LANES + 1) * CELL_LANES * (itemsize + 3)


class SelectPlan(NamedTuple):
    source: PanelSource
    masks: Masks
    values: Destination
    indices: Destination  # its `write` is 0 if they are not wanted
    empty: Destination  # whether nothing was left of each slice; its `write` is 0 if that is not wanted
    split: int
    hide: int
    select: int
    follow: int
    place: int  # 0 for the median
    q_step: int  # 8 if each slice has its own q, else 0
    convert: int  # if not 0, what is selected among is not the elements but their distances
    swap: int
    interpolate: int  # 0 to give the lower element as it is
    sides: int
    quantiles: int
    quantile_stride: int
    blank: int  # the bits of an empty slice's result
    length: int
    itemsize: int
    result_size: int
    skipna: bool
    tiles: Cuts  # of the slices
    tiles_per_task: int
