"""Plan a statistic of pixels: copy tiles of them into strips, run a finder on each strip, and write the results."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from tilefold.cpu.access.layout import Cuts, Layout, Mask, Traversal
from tilefold.cpu.access.masks import BITS_BYTES, Masks
from tilefold.cpu.access.offsets import piece
from tilefold.cpu.access.panels import PANEL_BYTES, Destination, PanelSource
from tilefold.cpu.access.plan import plan_destination, plan_masks, plan_source
from tilefold.cpu.bands.geomedians import SPARE_ROWS_PER_BAND
from tilefold.cpu.bands.observations import Strip, band_loader
from tilefold.cpu.compiler.markers import driver
from tilefold.cpu.robust.short import narrower
from tilefold.cpu.runtime.loader import kernel
from tilefold.cpu.runtime.pool import Job
from tilefold.cpu.runtime.scratch import job_regions
from tilefold.cpu.runtime.threads import get_num_threads
from tilefold.cpu.simd.scalars import call, copy_bytes, get
from tilefold.dtypes import I64, U8, Array, Form
from tilefold.sizes import ceil_div

# It makes a kernel, which takes a strip's observations and their number, a bit for each lane in use, spare rows, the
# places for its rows of values and its indices, and the job's arrays.
Finder = Callable[[Strip], Callable[[int, int, int, int, int, int, int], int]]

INPUT, VALUES_OUT, INDICES_OUT, WORKSPACES, BATCH, MASKS = range(6)  # a job's arrays

_LANES = 8
_WIDEST_TILE = 64
_LINES_AT_ONCE = 1024
_TILE_BYTES = 256 << 10  # Its strips stay in the second-level cache.
_WORK_BYTES = 3 << 20  # A workspace up to this size lies in the thread's scratch.
_COST_PER_ELEMENT = 400  # in bytes that could be read in the same time

_scratch = job_regions()
VALUES = _scratch.take(8 * (_WIDEST_TILE + 2 * _LANES))
INDICES = _scratch.take(8 * (_WIDEST_TILE + 2 * _LANES))
PANEL = _scratch.take(PANEL_BYTES)
BITS = _scratch.take(BITS_BYTES)
WORK = _scratch.take(_WORK_BYTES)


class PixelPlan(NamedTuple):
    """The source's lines are the observations, and its positions all pixels of one band after another."""

    source: PanelSource
    masks: Masks
    tiles: Cuts
    pixels: int
    bands: int
    lanes: int
    load: int
    find: int
    narrow: int  # 0 if there are no values
    values: Destination
    indices: Destination
    # A strip has its observations, its rows of values, and spare rows.
    observation_bytes: int
    pitch: int
    workspace_bytes: int  # 0 if the scratch will do


@driver
def run_tile(plan: PixelPlan, arrays: int, task: int, scratch: int) -> int:
    """Tasks run in batches if each needs a workspace of its own. The array BATCH has the number of the first."""
    tile = get(get(arrays, BATCH), 0) + task
    if tile >= plan.tiles.pieces:
        return 0
    first, count = piece(plan.tiles, tile)
    strips = get(arrays, WORKSPACES) + task * plan.workspace_bytes if plan.workspace_bytes else scratch + WORK
    length = plan.source.lines.size
    row_bytes = 8 * plan.lanes
    panel = scratch + PANEL
    bits = scratch + BITS
    for band in range(plan.bands):
        left = band * plan.pixels + first
        for top in range(0, length, _LINES_AT_ONCE):
            lines = min(_LINES_AT_ONCE, length - top)
            if plan.masks.number:
                call(plan.masks.read, plan.masks, arrays + 8 * MASKS, top, lines, left, count, panel, bits)
            call(plan.source.read, plan.source, get(arrays, INPUT), top, lines, left, count, panel)
            target = strips + top * plan.observation_bytes + (1 + band) * row_bytes
            call(plan.load, panel, lines, count, bits, target, plan.observation_bytes, plan.pitch)

    strip_count = (count + plan.lanes - 1) // plan.lanes
    to_values = length * plan.observation_bytes
    for number in range(strip_count):
        strip = strips + number * plan.pitch
        used_lanes = (1 << min(plan.lanes, count - number * plan.lanes)) - 1
        spare = strip + to_values + plan.bands * row_bytes
        indices = scratch + INDICES + number * row_bytes
        if call(plan.find, strip, length, used_lanes, spare, strip + to_values, indices, arrays):
            return 1

    call(plan.indices.write, plan.indices.walk, get(arrays, INDICES_OUT), first, count, scratch + INDICES)
    for band in range(plan.bands if plan.narrow else 0):
        for number in range(strip_count):
            row = strips + number * plan.pitch + to_values + band * row_bytes
            copy_bytes(scratch + VALUES + number * row_bytes, row, row_bytes)
        call(plan.narrow, scratch + VALUES, count)
        left = band * plan.pixels + first
        call(plan.values.write, plan.values.walk, get(arrays, VALUES_OUT), left, count, scratch + VALUES)
    return 0


class Pixels:
    """A run of a finder on arrays of one layout, which may not be empty.

    Both results have all the input's axes. The observations' has length 1 in them, and the bands' too in the indices.
    """

    def __init__(
        self,
        layout: Layout,
        masks: Sequence[Mask],
        axis: int,
        bands: int,
        finder: Finder,
        values: Form | None,
        indices: Form,
    ) -> None:
        others = Traversal.along_memory(layout, (one for one in range(len(layout.shape)) if one not in (axis, bands)))
        positions = others._replace(axes=(*others.axes, bands))
        lines = Traversal((axis,))
        length = layout.shape[axis]
        pixels = layout.walk(others).size

        strip = Strip(layout.shape[bands], _LANES)
        if pixels < _LANES // 2 or _strip_bytes(strip, length) > _WORK_BYTES:
            strip = strip._replace(lanes=1)
        pitch = _strip_bytes(strip, length)
        width = min(_WIDEST_TILE, max(1, _TILE_BYTES // pitch) * strip.lanes)
        tiles = Cuts(ceil_div(pixels, width), pixels, ceil_div(pixels, width), min(width, pixels))
        self.workspace_bytes = pitch if pitch > _WORK_BYTES else 0

        index_shape, index_strides, _ = indices
        to_indices = plan_destination(others.walk(index_shape, index_strides), I64.itemsize)
        to_values = to_indices
        if values is not None:
            shape, strides, dtype = values
            to_values = plan_destination(positions.walk(shape, strides), dtype.itemsize)
        plan = PixelPlan(
            source=plan_source(layout, layout.walk(lines), layout.walk(positions), in_place=False),
            masks=plan_masks(masks, lines, positions),
            tiles=tiles,
            pixels=pixels,
            bands=strip.bands,
            lanes=strip.lanes,
            load=kernel(band_loader, layout.dtype, bool(masks), strip.lanes),
            find=kernel(finder, strip),
            narrow=0 if values is None else kernel(narrower, values[2], "nearest"),
            values=to_values,
            indices=to_indices,
            observation_bytes=strip.observation_bytes,
            pitch=pitch,
            workspace_bytes=self.workspace_bytes,
        )
        self._tiles = tiles.pieces
        at_once = min(tiles.pieces, get_num_threads()) if self.workspace_bytes else tiles.pieces
        # A medoid compares each observation with all others.
        passes = max(1, length // 32) if values is None else 1
        work = at_once * tiles.width * length * strip.bands * passes * _COST_PER_ELEMENT
        forms = layout.form, values, indices, None, None, *(mask.layout.form for mask in masks)
        self._job = Job(kernel(run_tile), plan, at_once, work, forms)

    def run(self, values: Array, indices: Array, data: Array, *masks: Array) -> None:
        workspaces = np.empty(self._job.tasks * self.workspace_bytes, U8)
        for first in range(0, self._tiles, self._job.tasks):
            self._job.run(data, values, indices, workspaces, np.array([first], I64), *masks)


def _strip_bytes(strip: Strip, length: int) -> int:
    return length * strip.observation_bytes + (1 + SPARE_ROWS_PER_BAND) * strip.bands * strip.row_bytes
