"""Ranks in a window over several axes, each found afresh by bisection, with 64 windows side by side.

Such a window changes by a whole column at each step, so keeping it sorted takes one pass for each element of that
column. Bisection takes at most eight passes for each byte of a key, over bytes: see `select/bisection.py`.
"""

from collections.abc import Callable

from tilefold.cpu.compiler.markers import helper, inline
from tilefold.cpu.runtime.workers import must_stop
from tilefold.cpu.select.bisection import count_under, every_lane, gone_after, plane, take_up
from tilefold.cpu.select.job import CELL_LANES
from tilefold.cpu.simd.memory import store
from tilefold.cpu.simd.scalars import get, put
from tilefold.cpu.simd.vector import Vec, any_lane, full, where
from tilefold.cpu.sort.keys import to_elements, to_keys
from tilefold.cpu.window.picking import Picking, Settings
from tilefold.cpu.window.staging import Elements, Staged, changing_rows, places_of
from tilefold.dtypes import I16, I32, U8, sign_bit, signed, unsigned

LANES = CELL_LANES
MOST_ELEMENTS = 8192  # in a window; they are counted in 16 bits
_ROWS_PER_COUNT = 252  # A lane counts these in one byte.

Pair = tuple[Vec, Vec]
# The addresses of the table of the window's cells and of the two working planes, and the number of elements.
Work = tuple[int, int, int, int]


def own_bytes(itemsize: int, rows: int, width: int) -> int:
    """Give what one lane needs: its part of each row's cell, of the two working planes, and of the table."""
    return rows * (1 + itemsize) + 3 * width


@inline
def _no_counts() -> Vec:
    return full(0, I16, LANES)


@inline
def _with_counts(total: Vec, even: Vec, odd: Vec) -> Vec:
    return total + (even + odd).astype(I16)


@inline
def _is_open(digits: Pair) -> int:
    return any_lane(digits[0] < digits[1])


@inline
def _guess(digits: Pair) -> Vec:
    low, high = digits
    return high - (high - low >> 1)


@inline
def _halve(digits: Pair, below: Vec, guess: Vec, under: Vec, rank: Vec) -> tuple[Pair, Vec]:
    """Keep the half of each lane's range that holds its rank. A lane with one digit left has nothing under that."""
    low, high = digits
    is_upper = under <= rank
    return (where(is_upper, guess, low), where(is_upper, high, guess - 1)), where(is_upper, under, below)


@helper
def _bisect(digits: Pair, rank: Vec, planes: int, width: int) -> tuple[Vec, Vec]:
    """Find the byte that each lane's rank has, and count the candidates below it."""
    below = _no_counts()
    while _is_open(digits):
        guess = _guess(digits)
        under = _no_counts()
        for first in range(0, width, _ROWS_PER_COUNT):
            # Two counts let the processor work on two rows at once.
            even = odd = every_lane(0)
            stop = min(width, first + _ROWS_PER_COUNT)
            for row in range(first, stop - 1, 2):
                even = count_under(even, planes + row * LANES, guess)
                odd = count_under(odd, planes + (row + 1) * LANES, guess)
            if stop % 2:
                even = count_under(even, planes + (stop - 1) * LANES, guess)
            under = _with_counts(under, even, odd)
        digits, below = _halve(digits, below, guess, under, rank)
    return digits[0], below


def _selector(itemsize: int) -> Callable[[int, Work, Vec], Vec]:
    """Make the helper that finds the unsigned key of each lane's rank."""
    key_type = unsigned(itemsize)

    @inline
    def no_key() -> Vec:
        return full(0, key_type, LANES)

    @inline
    def settle(key: Vec, rank: Vec, digit: Vec, below: Vec) -> Pair:
        longer_key = digit if itemsize == 1 else key << 8 | digit.astype(key_type)
        return longer_key, rank - below

    @helper
    def select(newest: int, work: Work, rank: Vec) -> Vec:
        table, gone, digits, width = work
        key = no_key()
        digit = every_lane(0)
        for byte in range(1, itemsize + 1):
            extent = every_lane(255), every_lane(0)
            for row in range(width):
                cell = newest + get(table, row)
                at = row * LANES
                is_gone = plane(cell) if byte == 1 else gone_after(gone + at, digits + at, digit, digit)
                extent = take_up(extent, cell + byte * LANES, is_gone, gone + at, digits + at)
            digit, below = _bisect(extent, rank, digits, width)
            key, rank = settle(key, rank, digit, below)
        return key

    return select


def slider(rows: Elements, picking: Picking) -> Callable[[Staged, int, int, int], int]:
    dtype = rows.dtype
    itemsize = dtype.itemsize
    cell_bytes = LANES * (1 + itemsize)
    result_bytes = LANES * picking.result.itemsize
    has_two_ranks = not picking.takes_upper_middle
    select = _selector(itemsize)

    @inline
    def split(places: tuple[int, int, int], row: int, cell: int) -> None:
        """Make a row's cell: a plane that marks what is missing, then one for each byte of the keys."""
        raw, valid = rows.read(places, row)
        store(cell, (~valid).spread(U8))
        keys = (to_keys(raw, dtype) ^ sign_bit(dtype)).view(unsigned(itemsize))
        for byte in range(1, itemsize + 1):
            store(cell + byte * LANES, (keys >> 8 * (itemsize - byte)).astype(U8))

    @inline
    def count_valid(counts: Vec, cell: int, change: int) -> Vec:
        return counts + where(plane(cell) == 0, counts.like(change), 0)

    @inline
    def place(counts: Vec, settings: Settings) -> tuple[Vec, Vec, Vec]:
        lower, upper, weight = picking.placed(counts.astype(I32), settings)
        return lower.astype(I16), upper.astype(I16), weight

    @inline
    def differ(lower: Vec, upper: Vec) -> int:
        return any_lane(lower != upper)

    @inline
    def finish(keys: Pair, weight: Vec, counts: Vec, settings: Settings, target: int) -> None:
        lower, upper = (to_elements(key.view(signed(itemsize)) ^ sign_bit(dtype), dtype) for key in keys)
        store(target, picking.finish((lower, upper), weight, counts.astype(I32), dtype, settings))

    @helper
    def tabulate(staged: Staged, table: int) -> None:
        """List the offsets of the window's cells, from the first cell of its newest step."""
        column = staged.geometry.column
        listed = 0
        for run in range(staged.shape.runs):
            row, leaving = changing_rows(staged, 0, run)
            while row > leaving:
                put(table, listed, row * cell_bytes)
                listed += 1
                row -= column

    def slide(staged: Staged, workspace: int, arrays: int, item: int) -> int:
        geometry = staged.geometry
        column = geometry.column
        width = staged.shape.elements
        steps = geometry.stretch + geometry.window - 1
        places = places_of(staged, workspace)
        cells = workspace + staged.own
        gone = cells + steps * column * cell_bytes
        table = gone + 2 * width * LANES
        work = table, gone, gone + width * LANES, width
        target = workspace + staged.results
        settings = staged.parameter, staged.min_count, staged.nothing
        tabulate(staged, table)
        counts = _no_counts()
        for step in range(steps):
            if must_stop(arrays, 0):
                return 1
            for row in range(step * column, (step + 1) * column):
                split(places, row, cells + row * cell_bytes)
            for run in range(staged.shape.runs):
                entering, leaving = changing_rows(staged, step, run)
                if entering >= 0:
                    counts = count_valid(counts, cells + entering * cell_bytes, 1)
                if leaving >= 0:
                    counts = count_valid(counts, cells + leaving * cell_bytes, -1)
            if step >= geometry.window - 1:
                newest = cells + step * column * cell_bytes
                lower_rank, upper_rank, weight = place(counts, settings)
                lower = upper = select(newest, work, upper_rank)
                if has_two_ranks and differ(lower_rank, upper_rank):
                    lower = select(newest, work, lower_rank)
                finish((lower, upper), weight, counts, settings, target)
                target += result_bytes
        return 0

    return slide
