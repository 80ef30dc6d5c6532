"""A selection as the planners see it, and the kernels that all of them need."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from tilefold.cpu.access import copy
from tilefold.cpu.access.layout import Cuts, Layout, Mask, Result, Traversal
from tilefold.cpu.access.panels import Destination, PanelSource
from tilefold.cpu.access.plan import plan_destination, plan_masks
from tilefold.cpu.runtime.loader import kernel
from tilefold.cpu.select import bisect_line, distances, key_planes, next_rank, ranks
from tilefold.cpu.select.job import SelectPlan
from tilefold.dtypes import BOOL, F64, I64, Array, DType, Form, is_float, quiet_nan_bits
from tilefold.modes import QuantileMethod


class Wanted(NamedTuple):
    """Quantiles, or with none the median: its lower middle for LOWER, and the mean of both for MIDPOINT."""

    method: QuantileMethod
    skipna: bool
    dtype: DType
    strides: tuple[int, ...]  # of one quantile's values
    index_strides: tuple[int, ...] | None = None
    quantiles: int = 0
    quantile_stride: int = 0
    q_for_each: bool = False  # whether each slice has its own q, in the order of the walk and padded by 64
    nan_last: bool = False  # whether NaN is an element, after all others, rather than missing
    distances: bool = False  # see distances.py; the table of bands stands in the place of the indices
    tells_empty: bool = False  # even with no masks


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
    def keyed(self) -> tuple[DType, bool, bool]:
        """Of what is selected among: its type, whether its bytes are swapped, and whether NaN comes last."""
        if self.wanted.distances:
            return F64, False, False
        return self.layout.dtype, self.layout.swapped, self.wanted.nan_last and is_float(self.layout.dtype)

    @property
    def forms(self) -> list[Form | None]:
        """Of the arrays that `Selection.run` takes."""
        shape, wanted = self.result.shape, self.wanted
        values: Form = shape, wanted.strides, wanted.dtype
        if wanted.quantiles and not wanted.q_for_each:
            values = (wanted.quantiles, *shape), (wanted.quantile_stride, *wanted.strides), wanted.dtype
        indices = None if wanted.index_strides is None else (shape, wanted.index_strides, I64)
        return [self.layout.form, values, indices, None, None, *(mask.layout.form for mask in self.masks)]

    def plan(self, source: PanelSource, tiles: Cuts, tiles_per_task: int, in_lanes: bool = False) -> SelectPlan:
        layout, masks, order, result, wanted = self
        (dtype, swapped, _), sides = self.keyed, 1 + wanted.method.interpolates
        values, converts = result.walk(wanted.strides), sides == 2 or wanted.dtype != dtype
        unwanted, weighted = Destination(0, values), bool(wanted.quantiles)
        return SelectPlan(
            source=source,
            masks=plan_masks(masks, order, result.kept) if in_lanes else plan_masks(masks, result.kept, order),
            values=plan_destination(values, wanted.dtype.itemsize),
            indices=unwanted
            if wanted.index_strides is None
            else plan_destination(result.walk(wanted.index_strides), 8),
            empty=plan_destination(result.walk(result.natural_strides(BOOL)), 1)
            if masks or wanted.tells_empty
            else unwanted,
            split=0 if in_lanes else kernel(key_planes.splitter, *self.keyed),
            hide=kernel(key_planes.hide) if masks and not in_lanes else 0,
            select=0 if in_lanes else kernel(bisect_line.select),
            follow=kernel(next_rank.follower, dtype, swapped) if sides == 2 and not in_lanes else 0,
            place=kernel(ranks.placer, wanted.method) if weighted and not in_lanes else 0,
            swap=kernel(copy.swapper, dtype.itemsize) if swapped and not in_lanes else 0,
            interpolate=kernel(ranks.interpolator, dtype, wanted.dtype, weighted) if converts else 0,
            q_step=8 * wanted.q_for_each,
            convert=kernel(distances.converter, layout.dtype, layout.swapped) if wanted.distances else 0,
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
