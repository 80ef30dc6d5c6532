"""Read slices beside their weights. A panel has a line for each slice, and the masks go into the weights."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from tilefold.cpu.access.layout import Layout, Mask, Result, Traversal
from tilefold.cpu.access.masks import BITS_BYTES, Masks
from tilefold.cpu.access.panels import PANEL_BYTES, PanelSource
from tilefold.cpu.access.plan import has_runs, plan_masks, plan_source
from tilefold.cpu.compiler.markers import helper, inline
from tilefold.cpu.fold import weighted
from tilefold.cpu.runtime.loader import kernel
from tilefold.cpu.runtime.scratch import job_regions
from tilefold.cpu.simd.floats import is_nan, load_elements
from tilefold.cpu.simd.scalars import call, get
from tilefold.cpu.simd.vector import any_lane
from tilefold.cpu.sort.keys import to_keys
from tilefold.dtypes import DType, is_float

INPUT, WEIGHTS, MASKS = range(3)  # a job's first arrays
OWN_ARRAYS = MASKS + 2  # The others follow the places of two masks.
PANEL_ELEMENTS = 1 << 15
WORK_BYTES = 3 << 20

_scratch = job_regions()
PANEL = _scratch.take(PANEL_BYTES)
BITS = _scratch.take(BITS_BYTES)
STAGED_WEIGHTS = _scratch.take(16 * PANEL_ELEMENTS)  # as float64, line after line
WORK = _scratch.take(WORK_BYTES)


class Reading(NamedTuple):
    source: PanelSource
    weights: PanelSource
    masks: Masks
    weigh: int


def plan_reading(
    layout: Layout, axes: tuple[int, ...], result: Result, masks: Sequence[Mask], weights: Layout
) -> Reading:
    order = Traversal.along_memory(layout, axes)
    kept, reduced = layout.walk(result.kept), layout.walk(order)
    return Reading(
        source=plan_source(layout, kept, reduced, in_place=has_runs(layout, reduced, reduced.size)),
        weights=plan_source(weights, weights.walk(result.kept), weights.walk(order), in_place=False),
        masks=plan_masks(masks, result.kept, order),
        weigh=kernel(weighted.stager, weights.dtype, bool(masks)),
    )


@helper
def read_panel(reading: Reading, arrays: int, top: int, lines: int, first: int, count: int, scratch: int) -> None:
    """The masks and the weights pass through the panel's memory, so the data is read last."""
    panel = scratch + PANEL
    if reading.masks.number:
        call(reading.masks.read, reading.masks, arrays + 8 * MASKS, top, lines, first, count, panel, scratch + BITS)
    call(reading.weights.read, reading.weights, get(arrays, WEIGHTS), top, lines, first, count, panel)
    call(reading.weigh, panel, lines, count, scratch + BITS, scratch + STAGED_WEIGHTS)
    call(reading.source.read, reading.source, get(arrays, INPUT), top, lines, first, count, panel)


def key_reader(dtype: DType) -> Callable[[int], tuple[int, int]]:
    @inline
    def key_at(address: int) -> tuple[int, int]:
        """Give an element's signed key, and whether it is NaN."""
        raw = load_elements(address, dtype, 1)
        return to_keys(raw, dtype).as_int(), any_lane(is_nan(raw, dtype)) if is_float(dtype) else 0

    return key_at
