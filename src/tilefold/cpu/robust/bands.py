"""One pass that counts each slice's elements against its own two bounds, and sums those between them."""

import math
from collections.abc import Callable
from typing import NamedTuple

from tilefold.cpu.access.layout import Cuts
from tilefold.cpu.access.masks import BITS_BYTES, Masks, bits_from, line_of_bits
from tilefold.cpu.access.offsets import piece
from tilefold.cpu.access.panels import PANEL_BYTES, PanelSource
from tilefold.cpu.compiler.markers import driver, inline
from tilefold.cpu.runtime.scratch import job_regions
from tilefold.cpu.runtime.target import vector_bytes
from tilefold.cpu.select.distances import BAND_BYTES
from tilefold.cpu.simd.floats import Rounding, as_float, from_float_towards, load_elements
from tilefold.cpu.simd.memory import load, prefetch, store
from tilefold.cpu.simd.scalars import call, copy_bytes, get
from tilefold.cpu.simd.shuffles import halves
from tilefold.cpu.simd.vector import Vec, full, mask_of, maximum, where
from tilefold.dtypes import F32, F64, DType, is_float, signed

INPUT, BANDS, FINDINGS, MASKS = range(4)  # a job's arrays
FIELDS = 4  # float64 for each part of each slice
_MOST_LANES = 16

_scratch = job_regions()
SPARE = _scratch.take(8 * _MOST_LANES)
PANEL = _scratch.take(PANEL_BYTES)
BITS = _scratch.take(BITS_BYTES)

Fields = tuple[Vec, ...]


class BandPlan(NamedTuple):
    source: PanelSource
    masks: Masks
    tiles: Cuts
    parts: Cuts
    scan: int


def _narrowed(bound: Vec, rounding: Rounding) -> Vec:
    """Round a bound to float32. A finite one stays finite, unless no finite float32 is on its inner side."""
    rounded = from_float_towards(bound, F32, rounding)
    is_past = {"up": rounded.astype(F64) < bound, "down": rounded.astype(F64) > bound}[rounding]
    return where(is_past | (abs(bound) == math.inf), (bound * math.inf).astype(F32), rounded)


def _counting(counts: Vec, mask: Vec) -> Vec:
    return counts - mask.spread(counts.dtype)


def scanner(dtype: DType, swapped: bool, sums: bool) -> Callable[[int, int, int, int, int, int], None]:
    """Make the kernel that finds four fields for a part of a slice.

    They are the counts of valid elements, of those below the band and of those in it, and the largest magnitude in it.
    With `sums`, the first and the last field sum the scaled distances from the centre, and their squares.
    """
    itemsize = dtype.itemsize
    is_narrow = is_float(dtype) and dtype != F64
    compared = F32 if is_narrow and not sums else F64
    # The order of the additions depends on the lanes, so those of the sums are the same on every processor.
    lanes = 8 if sums else vector_bytes() // 4

    @inline
    def begin(band: int) -> tuple[Fields, Fields]:
        """Give fields of zeros, and the band's two bounds, centre and scale in every lane."""
        low, high, centre, scale = (full(load(band + 8 * i, F64, 0), F64, lanes) for i in range(4))
        if compared != F64:  # Rounded inwards, the bounds hold the same elements.
            low, high = _narrowed(low, "up"), _narrowed(high, "down")
        number = full(0, compared, lanes)
        count = full(0, signed(compared.itemsize), lanes)
        return (number if sums else count, count, count, number), (low, high, centre, scale)

    @inline
    def step(found: Fields, address: int, visible: int, band: Fields) -> Fields:
        prefetch(address + 2048)
        low, high, centre, scale = band
        x = as_float(load_elements(address, dtype, lanes, swapped), dtype).astype(compared)
        x = x if isinstance(visible, int) else where(mask_of(visible, lanes), x, math.nan)
        is_inside = (x >= low) & (x <= high)
        below = _counting(found[1], x < low)
        inside = _counting(found[2], is_inside)
        if not sums:
            return _counting(found[0], x == x), below, inside, maximum(where(is_inside, abs(x), 0), found[3])
        distance = where(is_inside, x - centre if is_narrow else x * scale - centre * scale, 0)
        return found[0] + distance, below, inside, found[3] + distance * distance

    @inline
    def visible_at(bits: int, position: int) -> int:
        return bits_from(bits, position, lanes)

    @inline
    def finish(found: Fields, band: Fields, target: int) -> None:
        if sums and is_narrow:  # Nothing can have overflowed, so the scale could wait.
            scale = band[3]
            found = found[0] * scale, found[1], found[2], found[3] * scale * scale
        for number, field in enumerate(found):
            while field.lanes > 1:
                low, high = halves(field)
                field = maximum(low, high) if number == 3 and not sums else low + high
            store(target + 8 * number, field.astype(F64))

    def scan(address: int, count: int, bits: int, own_band: int, target: int, spare: int) -> None:
        found, band = begin(own_band)
        whole = 0 if bits else count - count % lanes
        for at in range(0, whole, lanes):
            found = step(found, address + at * itemsize, -1, band)
        for at in range(whole, count, lanes):
            start = address + at * itemsize
            visible = visible_at(bits, at) if bits else (1 << (count - at)) - 1
            if at + lanes > count:  # a whole vector would reach past the line
                copy_bytes(spare, start, (count - at) * itemsize)
                start = spare
            found = step(found, start, visible, band)
        finish(found, band, target)

    return scan


@driver
def scan_part(plan: BandPlan, arrays: int, task: int, scratch: int) -> int:
    top, lines = piece(plan.tiles, task // plan.parts.pieces)
    part = task % plan.parts.pieces
    first, count = piece(plan.parts, part)
    if plan.masks.number:
        call(plan.masks.read, plan.masks, arrays + 8 * MASKS, top, lines, first, count, scratch + PANEL, scratch + BITS)
    call(plan.source.read, plan.source, get(arrays, INPUT), top, lines, first, count, scratch + PANEL)
    for line in range(lines):
        bits = line_of_bits(scratch + BITS, line, count) if plan.masks.number else 0
        band = get(arrays, BANDS) + (top + line) * BAND_BYTES
        target = get(arrays, FINDINGS) + 8 * FIELDS * ((top + line) * plan.parts.pieces + part)
        call(plan.scan, get(scratch + PANEL, line), count, bits, band, target, scratch + SPARE)
    return 0
