"""Plan the medians that read an unmasked input directly, with no staging."""

import math

from tilefold.cpu.access.layout import Layout, Traversal
from tilefold.cpu.fused.tasks import FEWEST_ELEMENTS
from tilefold.cpu.runtime.loader import kernel
from tilefold.cpu.runtime.pool import Job
from tilefold.cpu.window import footprints, histograms, tiny
from tilefold.cpu.window.arithmetic import Arithmetic
from tilefold.cpu.window.geometry import Extent, geometry_for, strides_in
from tilefold.dtypes import Form, is_float
from tilefold.modes import EDGES
from tilefold.sizes import ceil_div

_HISTOGRAMS_FROM = 800  # keys that a sorted window moves for each result; measured on Zen 5
_HISTOGRAM_COST = 200  # of each result, in bytes that could be read in the same time
_SHORTEST_TINY_SERIES = 128
_MOST_ELEMENTS_ACROSS = 9  # in a tiny window that does not span the contiguous axis
_MOST_ELEMENTS_USUALLY = 25
_TINY_TASK_RESULTS = 1 << 14


def tiny_job(layout: Layout, window: Extent, arithmetic: Arithmetic, out: Form) -> Job | None:
    """Plan a median by sorting networks, or return None if they do not suit. The job takes the result and the input."""
    picking = arithmetic.picking
    dtype = layout.dtype
    width = window.elements
    if picking is None or picking.method is not None or arithmetic.ranked:  # It is not a plain median.
        return None
    if width > tiny.MOST_ELEMENTS or arithmetic.min_count > width:
        return None
    _, out_strides, out_type = out
    geometry, axes = geometry_for(layout, window, 1, along_inner=True)
    inner = axes[-1] or 0
    is_contiguous = layout.strides[inner] == dtype.itemsize and out_strides[inner] == out_type.itemsize
    # A window that does not span the contiguous axis shares more work by sliding, unless it is very small.
    is_better_slid = geometry.window == 1 and width > _MOST_ELEMENTS_ACROSS
    if not is_contiguous or geometry.length < _SHORTEST_TINY_SERIES or is_better_slid:
        return None
    # A large network is slow to compile, and wins only where a sorted window would need several passes for each step.
    is_worth_compiling = geometry.column > 2 and math.prod(layout.shape) >= FEWEST_ELEMENTS
    if width > _MOST_ELEMENTS_USUALLY and not is_worth_compiling:
        return None
    if max(geometry.window, geometry.column) > tiny.MOST_ELEMENTS:  # A sparse footprint can have a large box.
        return None

    per_task = max(1, _TINY_TASK_RESULTS // min(geometry.length, tiny.STRETCH))
    strides = strides_in(axes, layout.strides), strides_in(axes, out_strides)
    plan = tiny.TinyPlan(geometry, *strides, per_task, arithmetic.min_count, arithmetic.nothing, window.edge_bits)
    covered = tuple(map(tuple, footprints.by_member(window, geometry, axes).tolist()))
    slide = kernel(tiny.slider, dtype, layout.swapped, covered, picking)
    work = geometry.series * geometry.length * width * dtype.itemsize
    return Job(slide, plan, ceil_div(geometry.items, per_task), work, (out, layout.form))


def histogram_job(layout: Layout, window: Extent, arithmetic: Arithmetic, out: Form) -> Job | None:
    """Do as `tiny_job` does, with histograms, for a filter of bytes over two axes."""
    is_filter = arithmetic.picking is not None and arithmetic.picking.takes_upper_middle
    if not is_filter or layout.dtype.itemsize != 1 or is_float(layout.dtype):
        return None
    repeats_input = window.edges not in ("shrink", "constant")
    if not repeats_input or window.footprint is not None or max(window.sizes) > histograms.LONGEST_SIDE:
        return None
    axes = Traversal.along_memory(layout, range(len(layout.shape))).axes
    spanned = [axis for axis in axes if window.sizes[axis] > 1]
    if len(spanned) != 2:
        return None
    geometry, _ = geometry_for(layout, window, 1)
    if geometry.column * math.prod(window.sizes) < _HISTOGRAMS_FROM:
        return None

    out_shape, out_strides, _ = out

    def side(axis: int) -> histograms.Side:
        tiles = histograms.tiles_of(layout.shape[axis], window.sizes[axis])
        return histograms.Side(tiles, window.sizes[axis], window.befores[axis], layout.strides[axis], out_strides[axis])

    across, down = map(side, spanned)
    others = Traversal(tuple(axis for axis in axes if axis not in spanned))
    images = layout.walk(others)
    out_images = others.walk(out_shape, out_strides)
    plan = histograms.HistogramPlan(images, out_images, across, down, EDGES.index(window.edges))
    tasks = images.size * across.tiles.pieces * down.tiles.pieces
    work = _HISTOGRAM_COST * math.prod(layout.shape)
    return Job(kernel(histograms.slider, layout.dtype), plan, tasks, work, (out, layout.form))
