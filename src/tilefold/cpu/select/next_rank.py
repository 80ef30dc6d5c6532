"""The next larger element after a selected one, in one pass over the cells: far cheaper than selecting again.

Taking `key + 1` from every key wraps the smaller and equal ones round to the top, so the successor is the minimum.
"""

from collections.abc import Callable
from functools import reduce

from tilefold.cpu.compiler.markers import inline
from tilefold.cpu.select.job import CELL_LANES
from tilefold.cpu.select.key_planes import elements_of, keys_of
from tilefold.cpu.simd.floats import load_elements
from tilefold.cpu.simd.memory import load, store
from tilefold.cpu.simd.shuffles import join_planes
from tilefold.cpu.simd.vector import Vec, across, full, minimum
from tilefold.dtypes import U8, DType, unsigned

Parts = tuple[Vec, ...]
HALF = CELL_LANES // 2  # of a cell at a time, so that the keys and their minima fit in registers


def _far(itemsize: int) -> Parts:
    return (full(-1, unsigned(itemsize), HALF // itemsize),) * itemsize


def _closer(nearest: Parts, starts: Parts, half: int) -> Parts:
    missing = load(half, U8, HALF)
    keys = join_planes([load(half + (1 + byte) * CELL_LANES, U8, HALF) | missing for byte in range(len(starts))])
    return tuple(minimum(best, key - start) for best, key, start in zip(nearest, keys, starts, strict=True))


closer = inline(_closer)


def follower(dtype: DType, swapped: bool) -> Callable[[int, int, int, int], None]:
    itemsize = dtype.itemsize

    @inline
    def begin(lower: int) -> tuple[Parts, Parts]:
        far = _far(itemsize)
        return far, (far[0].like(keys_of(load_elements(lower, dtype, 0, swapped), dtype) + 1),) * itemsize

    @inline
    def finish(nearest: Parts, starts: Parts, upper: int) -> None:
        store(upper, elements_of(across("min", reduce(minimum, nearest)) + starts[0].as_int(), dtype, swapped))

    def follow(cells: int, count: int, lower: int, upper: int) -> None:
        nearest, starts = begin(lower)
        for block in range((count + CELL_LANES - 1) // CELL_LANES):
            cell = cells + block * CELL_LANES * (itemsize + 1)
            nearest = closer(closer(nearest, starts, cell), starts, cell + HALF)
        finish(nearest, starts, upper)

    return follow
