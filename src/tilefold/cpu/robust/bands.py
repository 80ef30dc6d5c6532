"""One pass that counts each slice's elements against its own two bounds, and sums those between them."""

from collections.abc import Callable
from typing import NamedTuple

from tilefold.cpu.access.layout import Cuts
from tilefold.cpu.access.masks import BITS_BYTES, Masks, bits_from, line_of_bits
from tilefold.cpu.access.offsets import piece
from tilefold.cpu.access.panels import PANEL_BYTES, PanelSource
from tilefold.cpu.compiler.markers import driver, inline
from tilefold.cpu.runtime.scratch import job_regions
from tilefold.cpu.select.distances import BAND_BYTES
from tilefold.cpu.simd.floats import as_float, load_elements
from tilefold.cpu.simd.memory import load, prefetch, store
from tilefold.cpu.simd.scalars import call, copy_bytes, get
from tilefold.cpu.simd.shuffles import halves
from tilefold.cpu.simd.vector import Vec, full, mask_of, maximum, where
from tilefold.dtypes import F64, DType

INPUT, BANDS, FINDINGS, MASKS = range(4)  # a job's arrays
FIELDS = 4  # float64 for each part of each slice
_LANES = 16

_scratch = job_regions()
SPARE = _scratch.take(8 * _LANES)
PANEL = _scratch.take(PANEL_BYTES)
BITS = _scratch.take(BITS_BYTES)

Fields = tuple[Vec, ...]


class BandPlan(NamedTuple):
    source: PanelSource
    masks: Masks
    tiles: Cuts
    parts: Cuts
    scan: int


def scanner(dtype: DType, swapped: bool, sums: bool) -> Callable[[int, int, int, int, int, int], None]:
    """Make the kernel that finds four fields for a part of a slice.

    They are the counts of valid elements, of those below the band and of those in it, and the largest magnitude in it.
    With `sums`, the first and the last field sum the scaled distances from the centre, and their squares.
    """
    itemsize = dtype.itemsize

    @inline
    def begin(band: int) -> tuple[Fields, Fields]:
        """Give fields of zeros, and the band's two bounds, centre and scale in every lane."""
        zeros = (full(0, F64, _LANES),) * FIELDS
        return zeros, tuple(full(load(band + 8 * i, F64, 0), F64, _LANES) for i in range(4))

    @inline
    def step(found: Fields, address: int, visible: int, band: Fields) -> Fields:
        prefetch(address + 2048)
        low, high, centre, scale = band
        x = as_float(load_elements(address, dtype, _LANES, swapped), dtype).astype(F64)
        x = x if isinstance(visible, int) else where(mask_of(visible, _LANES), x, float("nan"))
        is_inside = (x >= low) & (x <= high)
        below = where(x < low, found[1] + 1, found[1])
        inside = where(is_inside, found[2] + 1, found[2])
        if not sums:
            return where(x == x, found[0] + 1, found[0]), below, inside, maximum(found[3], where(is_inside, abs(x), 0))
        distance = where(is_inside, x * scale - centre * scale, 0)
        return found[0] + distance, below, inside, found[3] + distance * distance

    @inline
    def visible_at(bits: int, position: int) -> int:
        return bits_from(bits, position, _LANES)

    @inline
    def finish(found: Fields, target: int) -> None:
        for number, field in enumerate(found):
            while field.lanes > 1:
                low, high = halves(field)
                field = maximum(low, high) if number == 3 and not sums else low + high
            store(target + 8 * number, field)

    def scan(address: int, count: int, bits: int, own_band: int, target: int, spare: int) -> None:
        found, band = begin(own_band)
        whole = 0 if bits else count - count % _LANES
        for at in range(0, whole, _LANES):
            found = step(found, address + at * itemsize, -1, band)
        for at in range(whole, count, _LANES):
            start = address + at * itemsize
            visible = visible_at(bits, at) if bits else (1 << (count - at)) - 1
            if at + _LANES > count:  # a whole vector would reach past the line
                copy_bytes(spare, start, (count - at) * itemsize)
                start = spare
            found = step(found, start, visible, band)
        finish(found, target)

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
