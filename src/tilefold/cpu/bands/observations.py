"""A strip of pixels in a workspace, as rows of float64 with a lane for each pixel.

Each observation has a row that is 1 where it is valid, and then a row for each band. Invalid ones are all 0.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

from tilefold.cpu.access.masks import bits_from, line_of_bits
from tilefold.cpu.compiler.markers import helper, inline
from tilefold.cpu.simd.floats import as_float, load_elements, power_of_two
from tilefold.cpu.simd.memory import load, store
from tilefold.cpu.simd.scalars import get
from tilefold.cpu.simd.vector import Vec, full, mask_of, maximum, minimum, where
from tilefold.dtypes import F64, I64, DType

# The largest coordinate is scaled to this power of two. No sum of squares then overflows, and hardly any underflows.
_LARGEST_EXPONENT = 480

Pair = tuple[Vec, Vec]


class Strip(NamedTuple):
    bands: int
    lanes: int

    @property
    def row_bytes(self) -> int:
        return 8 * self.lanes

    @property
    def observation_bytes(self) -> int:
        return (1 + self.bands) * self.row_bytes

    def row(self, address: int, number: int = 0) -> Vec:
        return load(address + number * self.row_bytes, F64, self.lanes)

    def set_row(self, address: int, number: int, values: Vec) -> None:
        store(address + number * self.row_bytes, values)

    def constant(self, number: float) -> Vec:
        return full(number, F64, self.lanes)


def band_loader(dtype: DType, masked: bool, lanes: int) -> Callable[[int, int, int, int, int, int, int], None]:
    """Make the kernel that copies one band of some observations from a staged panel. What is hidden becomes NaN."""
    itemsize = dtype.itemsize

    @inline
    def convert(target: int, address: int, bits: int, position: int) -> None:
        x = as_float(load_elements(address, dtype, lanes), dtype).astype(F64)
        store(target, where(mask_of(bits_from(bits, position, lanes), lanes), x, math.nan) if masked else x)

    def load_band(panel: int, lines: int, count: int, bits: int, target: int, step: int, pitch: int) -> None:
        """`step` leads from one observation to the next, and `pitch` from one strip to the next."""
        for line in range(lines):
            address = get(panel, line)
            own_bits = line_of_bits(bits, line, count)
            for at in range(0, count, lanes):
                convert(target + line * step + at // lanes * pitch, address + at * itemsize, own_bits, at)

    return load_band


def preparer(strip: Strip) -> Callable[[int, int, int], tuple[Vec, Vec, Vec]]:
    """Make the helper that marks the valid observations and scales them."""
    bands = strip.bands
    step = strip.observation_bytes

    @inline
    def zeros() -> Vec:
        return strip.constant(0)

    @inline
    def in_use(used_lanes: int) -> Vec:
        """The lanes past the last pixel hold anything, and must not delay the others."""
        return where(mask_of(used_lanes, strip.lanes), strip.constant(1), 0)

    @inline
    def inspect(found: Pair, observation: int, band: int) -> Pair:
        is_valid, largest = found
        x = strip.row(observation, 1 + band)
        return where(x == x, is_valid, 0), maximum(abs(x), largest)

    @inline
    def mark(observation: int, found: Pair, count: Vec, largest: Vec) -> Pair:
        is_valid, own_largest = found
        strip.set_row(observation, 0, is_valid)
        return count + is_valid, maximum(where(is_valid > 0, own_largest, 0), largest)

    @inline
    def scale_for(largest: Vec) -> Pair:
        """Also give 1 in the lanes with no infinity. The others' coordinates become 0."""
        exponent = (largest.view(I64) >> 52) - 1023
        scale = power_of_two(minimum(exponent.like(_LARGEST_EXPONENT) - exponent, 1022))
        return scale, where(largest < math.inf, strip.constant(1), 0)

    @inline
    def rescale(observation: int, band: int, scale: Vec, is_finite: Vec) -> None:
        is_kept = (strip.row(observation) > 0) & (is_finite > 0)
        strip.set_row(observation, 1 + band, where(is_kept, strip.row(observation, 1 + band) * scale, 0))

    @helper
    def prepare(observations: int, length: int, used_lanes: int) -> tuple[Vec, Vec, Vec]:
        """`used_lanes` has a bit for each pixel. Return the counts, the scales, and 1 where all is finite."""
        count = largest = zeros()
        for number in range(length):
            found = in_use(used_lanes), zeros()
            for band in range(bands):
                found = inspect(found, observations + number * step, band)
            count, largest = mark(observations + number * step, found, count, largest)
        scale, is_finite = scale_for(largest)
        for number in range(length):
            for band in range(bands):
                rescale(observations + number * step, band, scale, is_finite)
        return count, scale, is_finite

    return prepare
