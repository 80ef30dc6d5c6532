"""The median filter of 8-bit images, in a time that does not grow with the window, after Perreault and Hébert.

Each column keeps a histogram of the window's rows, and the window's own is a running sum of those. Every bin also
counts all below it, so the median is the number of bins that fall short of its rank.
"""

from collections.abc import Callable
from typing import NamedTuple

from tilefold.cpu.access.layout import Cuts, Walk
from tilefold.cpu.access.offsets import locate, piece
from tilefold.cpu.compiler.markers import inline
from tilefold.cpu.runtime.scratch import job_regions
from tilefold.cpu.simd.floats import load_elements
from tilefold.cpu.simd.memory import load, store
from tilefold.cpu.simd.scalars import count_bits, get, put
from tilefold.cpu.simd.vector import Vec, bitmask, constant, full, shuffle
from tilefold.cpu.sort.keys import to_elements, to_keys
from tilefold.cpu.window.staging import within
from tilefold.dtypes import I8, U8, U16, DType

LONGEST_SIDE = 255  # a column's counts then fit 8 bits, and a window's 16
_BINS = 256
_MOST_COLUMNS = 4 * _BINS

_scratch = job_regions()
COLUMNS = _scratch.take(_MOST_COLUMNS * _BINS)
OFFSETS = _scratch.take(8 * _MOST_COLUMNS)


class Side(NamedTuple):
    """One of the image's two axes."""

    tiles: Cuts
    window: int
    before: int
    step: int
    out_step: int


class HistogramPlan(NamedTuple):
    images: Walk
    out_images: Walk
    across: Side
    down: Side
    edges: int


def tiles_of(length: int, window: int) -> Cuts:
    """Long enough to repay their margins, and short enough that the columns stay in the cache."""
    tiles = Cuts.of(length, length, max(128, 2 * window))
    assert tiles.widest + window <= _MOST_COLUMNS
    return tiles


def slider(dtype: DType) -> Callable[[HistogramPlan, int, int, int], int]:
    def histogram_of(address: int) -> Vec:
        """Of one element, negated."""
        key = shuffle(to_keys(load_elements(address, dtype, 1, False), dtype), [0] * _BINS)
        return (constant(range(-128, 128), I8) >= key).spread(U8)

    @inline
    def clear(column: int) -> None:
        store(column, full(0, U8, _BINS))

    @inline
    def insert(column: int, new: int) -> None:
        store(column, load(column, U8, _BINS) - histogram_of(new))

    @inline
    def replace(column: int, old: int, new: int) -> None:
        store(column, load(column, U8, _BINS) + histogram_of(old) - histogram_of(new))

    @inline
    def empty() -> Vec:
        return full(0, U16, _BINS)

    @inline
    def widened(window: Vec, column: int) -> Vec:
        return window + load(column, U8, _BINS).astype(U16)

    @inline
    def narrowed(window: Vec, column: int) -> Vec:
        return window - load(column, U8, _BINS).astype(U16)

    @inline
    def write(target: int, window: Vec, rank: int) -> None:
        parts = (shuffle(window, range(first, first + 64)) for first in range(0, _BINS, 64))
        short = sum(count_bits(bitmask(part <= rank)) for part in parts)
        store(target, to_elements(full(short - 128, I8, 1), dtype))

    def slide(plan: HistogramPlan, arrays: int, task: int, scratch: int) -> int:
        """The arrays are the result and the input."""
        across, down, columns, offsets = plan.across, plan.down, scratch + COLUMNS, scratch + OFFSETS
        image, tile = divmod(task, across.tiles.pieces * down.tiles.pieces)
        left, width = piece(across.tiles, tile % across.tiles.pieces)
        top, height = piece(down.tiles, tile // across.tiles.pieces)
        data, out = get(arrays, 1) + locate(plan.images, image), get(arrays, 0) + locate(plan.out_images, image)
        reach, out_step, rank = across.window - 1, across.out_step, across.window * down.window >> 1
        for column in range(width + reach):
            put(offsets, column, within(left - across.before + column, across.tiles.span, plan.edges) * across.step)
            clear(columns + column * _BINS)
        for row in range(height + down.window - 1):
            position = top - down.before + row
            new = data + within(position, down.tiles.span, plan.edges) * down.step
            if row < down.window:
                for column in range(width + reach):
                    insert(columns + column * _BINS, new + get(offsets, column))
            else:
                old = data + within(position - down.window, down.tiles.span, plan.edges) * down.step
                for column in range(width + reach):
                    replace(columns + column * _BINS, old + get(offsets, column), new + get(offsets, column))
            if row < down.window - 1:
                continue
            window, target = empty(), out + (top + row - down.window + 1) * down.out_step + left * out_step
            for column in range(reach):
                window = widened(window, columns + column * _BINS)
            for column in range(width):
                window = widened(window, columns + (column + reach) * _BINS)
                write(target + column * out_step, window, rank)
                window = narrowed(window, columns + column * _BINS)
        return 0

    return slide
