"""What the selection kernels are told, and where they keep things."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from tilefold.cpu.layout import Cuts, Layout, Result, Traversal
from tilefold.cpu.masks import Mask, Masks, plan_masks
from tilefold.cpu.panels import PANEL_BYTES, Destination, Source, destination
from tilefold.cpu.runtime.loader import kernel
from tilefold.cpu.runtime.pool import Form
from tilefold.dtypes import BOOL, I64, Array, DType, is_float, quiet_nan_bits
from tilefold.modes import QuantileMethod

CELL_LANES = 64
MAX_TILE = 2048 + 64

# Regions of a thread's scratch. The first five have a word for each slice of a tile, and the next three a byte.
_WORDS = 8 * (MAX_TILE + 64)
LOWER, UPPER, INDICES, MIDPOINTS, WEIGHTS = range(0, 5 * _WORDS, _WORDS)
VALID, FALLBACKS, EMPTY, RANKS = range(5 * _WORDS, 11 * _WORDS // 2, _WORDS // 8)
PICKS = RANKS + 2 * CELL_LANES
CELLS = 128 << 10
CELLS_BYTES = 3 << 20
PANEL = CELLS + CELLS_BYTES
BITS = PANEL + PANEL_BYTES


def cells_bytes(count: int, itemsize: int) -> int:
    """Room for `count` keys as cells, and for the two working planes of a selection among them."""
    return (count // CELL_LANES + 1) * CELL_LANES * (itemsize + 3)


class Wanted(NamedTuple):
    """Quantiles, or with none the median: its lower middle for LOWER, and the mean of both for MIDPOINT."""

    method: QuantileMethod
    skipna: bool
    dtype: DType
    strides: tuple[int, ...]  # of one quantile's values
    index_strides: tuple[int, ...] | None = None
    quantiles: int = 0
    quantile_stride: int = 0


class MedianPlan(NamedTuple):
    source: Source
    masks: Masks
    values: Destination
    indices: Destination  # its `write` is 0 if they are not wanted
    empty: Destination  # with masks, whether nothing was left of each slice
    split: int
    hide: int
    select: int
    follow: int
    place: int  # 0 for the median
    swap: int
    interpolate: int  # 0 to give the lower element as it is
    method: int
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


class Selection(Protocol):
    def run(self, *arrays: Array) -> object:
        """The input, values and indices; then for quantiles or masks, the float64 q, the empty flags and two masks."""


class Problem(NamedTuple):
    layout: Layout
    masks: Sequence[Mask]
    order: Traversal  # of the reduced axes
    result: Result
    wanted: Wanted

    @property
    def forms(self) -> list[Form | None]:
        """Of the arrays that `Selection.run` takes."""
        shape, wanted = self.result.shape, self.wanted
        values: Form = shape, wanted.strides, wanted.dtype
        if wanted.quantiles:
            values = (wanted.quantiles, *shape), (wanted.quantile_stride, *wanted.strides), wanted.dtype
        indices = None if wanted.index_strides is None else (shape, wanted.index_strides, I64)
        return [self.layout.form, values, indices, None, None, *(mask.layout.form for mask in self.masks)]

    def plan(self, source: Source, tiles: Cuts, tiles_per_task: int, in_lanes: bool = False) -> MedianPlan:
        layout, masks, order, result, wanted = self
        dtype, sides = layout.dtype, 1 + wanted.method.interpolates
        values, converts = result.walk(wanted.strides), sides == 2 or wanted.dtype != dtype
        unwanted, weighted = Destination(0, values), bool(wanted.quantiles)
        successor = "successors.in_lanes" if in_lanes else "successors.in_line"
        return MedianPlan(
            source=source,
            masks=plan_masks(masks, order, result.kept) if in_lanes else plan_masks(masks, result.kept, order),
            values=destination(values, wanted.dtype.itemsize),
            indices=unwanted if wanted.index_strides is None else destination(result.walk(wanted.index_strides), 8),
            empty=destination(result.walk(result.natural_strides(BOOL)), 1) if masks else unwanted,
            split=kernel("keys.splitter", dtype, layout.swapped),
            hide=kernel("masking.hide") if masks and not in_lanes else 0,
            select=kernel("select_lanes.select" if in_lanes else "select_line.select"),
            follow=kernel(successor, dtype, layout.swapped) if sides == 2 else 0,
            place=kernel("ranks.place_lanes" if in_lanes else "ranks.place") if weighted else 0,
            swap=kernel("moving.swapper", dtype.itemsize) if layout.swapped else 0,
            interpolate=kernel("ranks.interpolator", dtype, wanted.dtype, weighted) if converts else 0,
            method=wanted.method,
            sides=sides,
            quantiles=max(wanted.quantiles, 1),
            quantile_stride=wanted.quantile_stride,
            blank=quiet_nan_bits(wanted.dtype) if is_float(wanted.dtype) else 0,
            length=(source.lines if in_lanes else source.positions).size,
            itemsize=dtype.itemsize,
            result_size=wanted.dtype.itemsize,
            skipna=wanted.skipna,
            tiles=tiles,
            tiles_per_task=tiles_per_task,
        )
