"""Count a slice's keys by two of their bytes: one step of a selection over data that is never all in one place."""

from typing import NamedTuple

from tilefold.cpu.access.layout import Cuts
from tilefold.cpu.access.masks import line_of_bits
from tilefold.cpu.access.offsets import piece
from tilefold.cpu.compiler.markers import helper, inline
from tilefold.cpu.select.bisection import plane
from tilefold.cpu.select.job import BITS, CELL_LANES, CELLS, PANEL, SelectPlan
from tilefold.cpu.select.steps import INDICES_OUT, QUANTILES, VALUES_OUT, read_panel, split_slice
from tilefold.cpu.simd.scalars import byte_at, get, lowest_bit, put
from tilefold.cpu.simd.vector import bitmask

COUNTS, HAS_NAN, PREFIXES = VALUES_OUT, INDICES_OUT, QUANTILES
PREFIXES_PER_TASK = 32  # keeps a task short, since Ctrl-C waits for it


class DigitPlan(NamedTuple):
    selection: SelectPlan
    parts: Cuts
    settled: int  # bytes of each key that must match a prefix
    prefixes: int  # for each slice
    bins: int


@inline
def matching(address: int, byte: int) -> int:
    return bitmask(plane(address) == byte)


@helper
def count_digits(cell: int, settled: int, prefix: int, two_bytes: bool, counts: int) -> None:
    left = matching(cell, 0)
    for byte in range(settled):
        left &= matching(cell + (1 + byte) * CELL_LANES, prefix >> 8 * (settled - 1 - byte))
    while left:
        address = cell + (1 + settled) * CELL_LANES + lowest_bit(left)
        digit = byte_at(address) << 8 | byte_at(address + CELL_LANES) if two_bytes else byte_at(address)
        put(counts, digit, get(counts, digit) + 1)
        left &= left - 1


def tally(digits: DigitPlan, arrays: int, task: int, scratch: int) -> int:
    plan, cells = digits.selection, scratch + CELLS
    top, lines = piece(plan.tiles, task % plan.tiles.pieces)
    first_prefix = task // plan.tiles.pieces * PREFIXES_PER_TASK
    for part in range(digits.parts.pieces):
        first, count = piece(digits.parts, part)
        read_panel(plan, arrays, top, lines, first, count, scratch)
        for line in range(lines):
            bits = line_of_bits(scratch + BITS, line, count)
            if split_slice(plan, scratch + PANEL + 8 * line, count, bits, cells)[1] >= 0:
                put(get(arrays, HAS_NAN), top + line, 1)
            for column in range(first_prefix, min(first_prefix + PREFIXES_PER_TASK, digits.prefixes)):
                target = (top + line) * digits.prefixes + column
                prefix, counts = get(get(arrays, PREFIXES), target), get(arrays, COUNTS) + 8 * target * digits.bins
                for block in range((count + CELL_LANES - 1) // CELL_LANES):
                    cell = cells + block * CELL_LANES * (plan.itemsize + 1)
                    count_digits(cell, digits.settled, prefix, plan.itemsize > 1, counts)
    return 0
