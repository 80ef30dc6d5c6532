"""Replace a panel's elements by their distances from a centre, for a selection among those."""

import math
from collections.abc import Callable

from tilefold.cpu.compiler.markers import inline
from tilefold.cpu.simd.floats import as_float, load_elements
from tilefold.cpu.simd.memory import load, prefetch, store
from tilefold.cpu.simd.scalars import copy_bytes, get, put
from tilefold.cpu.simd.vector import where
from tilefold.dtypes import F64, DType

BAND_BYTES = 32  # each slice has four float64: its lower and upper bound, its centre and a scale
_LANES = 8


def converter(dtype: DType, swapped: bool) -> Callable[[int, int, int, int, int], None]:
    itemsize = dtype.itemsize

    @inline
    def convert_some(address: int, band: int, target: int) -> None:
        prefetch(address + 1024)
        x = as_float(load_elements(address, dtype, _LANES, swapped), dtype).astype(F64)
        low, high, centre = (load(band + 8 * i, F64, 0) for i in range(3))
        store(target, where((x >= low) & (x <= high), abs(x - centre), math.nan))

    def convert(panel: int, lines: int, count: int, bands: int, target: int) -> None:
        """Point the panel at float64 distances. An element outside its slice's bounds becomes NaN."""
        for line in range(lines):
            address = get(panel, line)
            put(panel, line, target)
            for at in range(0, count, _LANES):
                start = address + at * itemsize
                if at + _LANES > count:  # a whole vector would reach past the line
                    copy_bytes(target, start, (count - at) * itemsize)
                    start = target
                convert_some(start, bands + line * BAND_BYTES, target)
                target += 8 * _LANES

    return convert
