"""Plan the medians that read an unmasked input directly, with no staging."""

import math

from tilefold.cpu.access.layout import Layout, Traversal
from tilefold.cpu.runtime.loader import kernel
from tilefold.cpu.runtime.pool import Job
from tilefold.cpu.window import histograms, tiny
from tilefold.cpu.window.arithmetic import Arithmetic
from tilefold.cpu.window.geometry import Extent, geometry_for, strides_in
from tilefold.dtypes import Form
from tilefold.modes import EDGES
from tilefold.sizes import ceil_div

_HISTOGRAMS_FROM = 800  # keys that a sorted window moves for each result; measured on Zen 5


def tiny_job(layout: Layout, window: Extent, arithmetic: Arithmetic, out: Form) -> Job | None:
    """For an input with no masks, if that method serves it. The job takes the result and the input."""
    picking, dtype, width = arithmetic.picking, layout.dtype, math.prod(window.sizes)
    if picking is None or picking.method is not None or arithmetic.ranked or width > tiny.MOST_ELEMENTS:
        return None
    geometry, axes = geometry_for(layout, window, 1, along_inner=True)
    inner = axes[-1] or 0
    is_contiguous = layout.strides[inner] == dtype.itemsize and out[1][inner] == out[2].itemsize
    # A window that does not span the contiguous axis shares more work by sliding, unless it is very small.
    if (
        not is_contiguous
        or geometry.length < 128
        or (geometry.window == 1 and width > 9)
        or arithmetic.min_count > width
    ):
        return None
    per_task = max(1, (1 << 14) // min(geometry.length, tiny.STRETCH))
    strides = strides_in(axes, layout.strides), strides_in(axes, out[1])
    plan = tiny.TinyPlan(geometry, *strides, per_task, arithmetic.min_count, arithmetic.nothing)
    slide = kernel(tiny.slider, dtype, layout.swapped, geometry.window, geometry.column, picking)
    work = geometry.series * geometry.length * width * dtype.itemsize
    return Job(slide, plan, ceil_div(geometry.items, per_task), work, (out, layout.form))


def histogram_job(layout: Layout, window: Extent, arithmetic: Arithmetic, out: Form) -> Job | None:
    """As `tiny_job`, for a filter of bytes over two axes."""
    is_byte_filter = (
        layout.dtype.itemsize == 1 and arithmetic.picking is not None and arithmetic.picking.takes_upper_middle
    )
    if not is_byte_filter or window.edges == "shrink" or max(window.sizes) > histograms.LONGEST_SIDE:
        return None
    axes = Traversal.along_memory(layout, range(len(layout.shape))).axes
    spanned = [axis for axis in axes if window.sizes[axis] > 1]
    if len(spanned) != 2 or geometry_for(layout, window, 1)[0].column * math.prod(window.sizes) < _HISTOGRAMS_FROM:
        return None
    across, down = (
        histograms.Side(
            histograms.tiles_of(layout.shape[axis], window.sizes[axis]),
            window.sizes[axis],
            window.befores[axis],
            layout.strides[axis],
            out[1][axis],
        )
        for axis in spanned
    )
    others = Traversal(tuple(axis for axis in axes if axis not in spanned))
    images, out_images = layout.walk(others), others.walk(*out[:2])
    plan = histograms.HistogramPlan(images, out_images, across, down, EDGES.index(window.edges))
    tasks, work = images.size * across.tiles.pieces * down.tiles.pieces, 200 * math.prod(layout.shape)
    return Job(kernel(histograms.slider, layout.dtype), plan, tasks, work, (out, layout.form))
