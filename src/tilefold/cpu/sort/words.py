"""Sort one list of 64-bit words: a merge sort whose steps are bitonic networks on blocks in registers.

A word is `LEAST_WORD` plus a number of `WORD_BITS` bits. It is then also a normal float64, with the same order, and
most processors compare floats faster than they do 64-bit integers.
"""

from tilefold.cpu.compiler.markers import helper, inline
from tilefold.cpu.runtime.target import has_wide_minimum, vector_bytes
from tilefold.cpu.runtime.workers import must_stop
from tilefold.cpu.simd.scalars import get, put
from tilefold.cpu.simd.vector import Vec, maximum, minimum, ordered_numbers, shuffle
from tilefold.cpu.sort.strips import load_rows, store_rows
from tilefold.dtypes import F64

WORD_BITS = 61
LEAST_WORD = 1 << WORD_BITS
_BLOCK = 32
_RUN = 2 * _BLOCK

Rows = tuple[Vec, ...]


@helper
def in_whole_runs(count: int) -> int:
    return count + _RUN - 1 & -_RUN


@helper
def list_bytes(count: int) -> int:
    """With the padding that a sort reads and writes."""
    return 8 * (in_whole_runs(count) + 8)


def _in_order(a: Vec, b: Vec) -> tuple[Vec, Vec]:
    return ordered_numbers(a, b) if a.dtype == F64 else (minimum(a, b), maximum(a, b))


def _exchanged(rows: Rows, mask: int) -> Rows:
    """Word i meets word `i ^ mask`, and the smaller one takes the earlier place."""
    lanes, found = rows[0].lanes, []
    for number, row in enumerate(rows):
        other = shuffle(rows[number ^ mask // lanes], [lane ^ mask % lanes for lane in range(lanes)])
        places = range(number * lanes, (number + 1) * lanes)
        order = [place % lanes + lanes * (place > place ^ mask) for place in places]
        smaller, larger = _in_order(row, other)
        found.append(shuffle(smaller, order, larger))
    return tuple(found)


def _merged(rows: Rows, level: int) -> Rows:
    """Joins sorted runs two by two, into runs of `2**level` words."""
    for mask in (2**level - 1, *(2**bit for bit in reversed(range(level - 1)))):
        rows = _exchanged(rows, mask)
    return rows


def _rows_of(address: int, words: int) -> Rows:
    rows = load_rows(address, 8, 8 * words // vector_bytes())
    return tuple(rows if has_wide_minimum() else (row.view(F64) for row in rows))


@inline
def sort_run(address: int) -> None:
    rows = _rows_of(address, _RUN)
    for level in range(1, _RUN.bit_length()):
        rows = _merged(rows, level)
    store_rows(address, rows)


@inline
def first_block(address: int) -> Rows:
    return _rows_of(address, _BLOCK)


@inline
def merge_block(held: Rows, address: int, target: int) -> Rows:
    """Writes the lower half, and returns the upper."""
    rows = _merged((*held, *_rows_of(address, _BLOCK)), _BLOCK.bit_length())
    store_rows(target, rows[: len(held)])
    return rows[len(held) :]


@inline
def last_block(address: int, held: Rows) -> None:
    store_rows(address, held)


@helper
def sort_words(source: int, target: int, count: int, arrays: int) -> tuple[int, int]:
    """Both lists have `list_bytes`. Returns the one that ends up sorted, and then the other.

    If the job of these `arrays` is abandoned, neither may be sorted.
    """
    padded, width = in_whole_runs(count), _RUN
    for place in range(count, padded):
        put(source, place, 2 * LEAST_WORD - 1)
    for start in range(0, padded, _RUN):
        if must_stop(arrays, start):
            return source, target
        sort_run(source + 8 * start)
    while width < padded:
        start = 0
        while start < padded:
            middle, stop = min(start + width, padded), min(start + 2 * width, padded)
            left, right, held = start + _BLOCK, middle, first_block(source + 8 * start)
            for place in range(start, stop - _BLOCK, _BLOCK):
                if must_stop(arrays, place):
                    return source, target
                takes_right = -((left >= middle) | (right < stop) & (get(source, right) < get(source, left)))
                held = merge_block(held, source + 8 * (left + (right - left & takes_right)), target + 8 * place)
                left, right = left + (_BLOCK & ~takes_right), right + (_BLOCK & takes_right)
            last_block(target + 8 * (stop - _BLOCK), held)
            start = stop
        source, target, width = target, source, 2 * width
    return source, target
