"""Medians and quantiles of short slices, from sorted strips."""

from collections.abc import Callable
from typing import NamedTuple

from tilefold.cpu.access.masks import line_of_bits
from tilefold.cpu.access.offsets import piece
from tilefold.cpu.compiler.markers import driver, inline
from tilefold.cpu.runtime.target import vector_bytes
from tilefold.cpu.select.job import BITS, CELLS, EMPTY, INDICES, LOWER, PANEL, UPPER, VALID, WEIGHTS, SelectPlan
from tilefold.cpu.select.ranks import placed
from tilefold.cpu.select.steps import deliver, q_of, read_panel
from tilefold.cpu.simd.floats import is_nan, load_elements
from tilefold.cpu.simd.memory import load, store
from tilefold.cpu.simd.scalars import call, get
from tilefold.cpu.simd.vector import Vec, any_lane, full, maximum, shuffle, where
from tilefold.cpu.sort.keys import nan_key, to_elements
from tilefold.cpu.sort.plan import MOST_SLICES
from tilefold.cpu.sort.strips import Strips, load_counts, load_row, visible_lanes
from tilefold.dtypes import F64, I32, I64, U8, U32, DType, is_float, signed, unsigned
from tilefold.modes import QuantileMethod

# (strips, sorted rows, slices, unsorted keys, the first slice's position, the panel's width, q's address, scratch)
Picker = Callable[[Strips, int, int, int, int, int, int, int], None]
Pair = tuple[Vec, Vec]


class ShortPlan(NamedTuple):
    selection: SelectPlan
    strips: Strips
    pick: int
    together: int  # slices that are sorted before their rows are used
    sorted_rows: int  # where they go in the scratch, if the keys must stay as they are; else 0


def _unless_nothing(keys: Vec, valid: Vec, dtype: DType) -> Vec:
    return where(valid == 0, keys.like(nan_key(dtype)), keys) if is_float(dtype) else keys


def middles(dtype: DType) -> Picker:
    itemsize, size = dtype.itemsize, vector_bytes()
    lanes = size // itemsize

    @inline
    def begin(rows: int, at: int) -> tuple[Vec, Pair]:
        return load_counts(at + VALID, itemsize), (load_row(rows, itemsize),) * 2

    @inline
    def consider(best: Pair, rows: int, rank: int, valid: Vec) -> Pair:
        row = load_row(rows + rank * size, itemsize)
        return where(valid > 2 * rank, row, best[0]), where(valid >= 2 * rank, row, best[1])

    @inline
    def finish(best: Pair, valid: Vec, at: int) -> None:
        for side, keys in zip((LOWER, UPPER), best, strict=True):
            store(at + side, to_elements(_unless_nothing(keys, valid, dtype), dtype))

    def pick(strips: Strips, rows: int, count: int, keys: int, first: int, width: int, q: int, scratch: int) -> None:
        for left in range(0, count, lanes):
            valid, best = begin(rows, scratch + left * itemsize)
            for rank in range(1, strips.length // 2 + 1):
                best = consider(best, rows, rank, valid)
            finish(best, valid, scratch + left * itemsize)
            rows += strips.pitch

    return pick


def element_and_index(dtype: DType, swapped: bool, masked: bool, q_for_each: bool) -> Picker:
    """The lower middle, or the element nearest to each slice's own q.

    The index is that of a stable sort: with j equal keys at lower ranks, that of the key's occurrence number j.
    """
    itemsize, size, has_nan = dtype.itemsize, vector_bytes(), is_float(dtype)
    lanes, counts_type = size // itemsize, unsigned(itemsize)

    @inline
    def begin(rows: int, at: int, q: int) -> tuple[Vec, Vec, Vec, Vec]:
        valid = load_counts(at + VALID, itemsize)
        wanted = maximum(valid, 1) - 1 >> 1
        if q_for_each:
            wanted = placed(valid.astype(I32).astype(F64), load(q, F64, lanes), QuantileMethod.NEAREST, I32)[0]
        return valid, wanted.astype(counts_type), load_row(rows, itemsize), full(0, counts_type, lanes)

    @inline
    def consider(key: Vec, rows: int, rank: int, wanted: Vec) -> Vec:
        return where(wanted == rank, load_row(rows + rank * size, itemsize), key)

    @inline
    def count_tie(ties: Vec, rows: int, rank: int, wanted: Vec, key: Vec) -> Vec:
        return where((wanted > rank) & (load_row(rows + rank * size, itemsize) == key), ties + 1, ties)

    @inline
    def begin_search(key: Vec, valid: Vec) -> tuple[Vec, Pair]:
        return _unless_nothing(key, valid, dtype), (valid.like(0), valid.like(0))

    @inline
    def pass_by(search: Pair, row: int, key: Vec, ties: Vec, bits: int, position: int) -> Pair:
        seen, index = search
        is_equal = load_row(row, itemsize) == key
        if masked and not has_nan:  # a hidden integer has the key of the largest one
            is_equal &= visible_lanes(bits, position, lanes)
        seen = where(is_equal, seen + 1, seen)
        return seen, where(seen <= ties, index + 1, index)

    @inline
    def finish(search: Pair, key: Vec, left: int, scratch: int) -> int:
        """Returns whether a key fails to tell its element's bits."""
        is_found = (load(scratch + EMPTY + left, U8, lanes) == 0) & (search[0] != 0)
        store(scratch + INDICES + 8 * left, where(is_found, search[1], 0).astype(I64))
        elements = to_elements(key, dtype)
        store(scratch + LOWER + left * itemsize, elements)
        return any_lane((key == 0) | is_nan(elements, dtype)) if has_nan else 0

    @inline
    def fetch(target: int, address: int) -> None:
        store(target, load_elements(address, unsigned(itemsize), 0, swapped))

    def pick(strips: Strips, rows: int, count: int, keys: int, first: int, width: int, q: int, scratch: int) -> None:
        for left in range(0, count, lanes):
            valid, wanted, key, ties = begin(rows, scratch + left * itemsize, q + 8 * left)
            highest = strips.length - 1 if q_for_each else (strips.length - 1) // 2
            for rank in range(1, highest + 1):
                key = consider(key, rows, rank, wanted)
            for rank in range(highest):
                ties = count_tie(ties, rows, rank, wanted, key)
            key, search = begin_search(key, valid)
            for line in range(strips.length):
                bits = line_of_bits(scratch + BITS, line, width)
                search = pass_by(search, keys + line * size, key, ties, bits, first + left)
            if finish(search, key, left, scratch):
                for slot in range(left, min(count, left + lanes)):
                    line_start = get(scratch + PANEL, get(scratch + INDICES, slot))
                    fetch(scratch + LOWER + slot * itemsize, line_start + (first + slot) * itemsize)
            rows, keys = rows + strips.pitch, keys + strips.pitch

    return pick


def quantiles(dtype: DType, method: QuantileMethod, q_for_each: bool) -> Picker:
    itemsize, size = dtype.itemsize, vector_bytes()
    lanes, sides = size // itemsize, (LOWER, UPPER)[: 1 + method.interpolates]
    some = min(lanes, 16)

    @inline
    def place(slot: int, q: int, scratch: int) -> None:
        """Leaves the two ranks where the indices would go."""
        valid = load(scratch + VALID + slot * itemsize, unsigned(itemsize), some).astype(I32)
        *ranks, weight = placed(
            valid.astype(F64), load(q + 8 * slot, F64, some) if q_for_each else load(q, F64, 0), method, I32
        )
        store(scratch + WEIGHTS + 8 * slot, weight)
        for side, rank in enumerate(ranks):
            store(scratch + INDICES + 4 * (side * MOST_SLICES + slot), rank * size)

    @inline
    def counts_differ(valid: int) -> int:
        counts = load_counts(valid, itemsize)
        return any_lane(counts != shuffle(counts, [0] * lanes))

    def fetcher(width: int) -> Callable[[int, int, int], None]:
        @inline
        def fetch(column: int, slot: int, scratch: int) -> None:
            for side, region in enumerate(sides):
                offset = load(scratch + INDICES + 4 * (side * MOST_SLICES + slot), U32, 0).as_int()
                store(scratch + region + slot * itemsize, load(column + offset, signed(itemsize), width))

        return fetch

    fetch = fetcher(0)
    fetch_rows = fetcher(lanes)  # Where all slices have the same count, they have the same ranks.

    @inline
    def decode(at: int) -> None:
        for region in sides:
            keys = _unless_nothing(load_row(at + region, itemsize), load_counts(at + VALID, itemsize), dtype)
            store(at + region, to_elements(keys, dtype))

    def pick(strips: Strips, rows: int, count: int, keys: int, first: int, width: int, q: int, scratch: int) -> None:
        """In three loops, so that nothing is loaded while its parts are still being stored."""
        for slot in range(0, (count + lanes - 1) // lanes * lanes, some):
            place(slot, q, scratch)
        for left in range(0, count, lanes):
            if q_for_each or counts_differ(scratch + VALID + left * itemsize):
                for lane in range(lanes):
                    fetch(rows + lane * itemsize, left + lane, scratch)
            else:
                fetch_rows(rows, left, scratch)
            rows += strips.pitch
        for left in range(0, count, lanes):
            decode(scratch + left * itemsize)

    return pick


@driver
def select_tiles(short: ShortPlan, arrays: int, task: int, scratch: int) -> int:
    plan, strips = short.selection, short.strips
    for tile in range(task * plan.tiles_per_task, min((task + 1) * plan.tiles_per_task, plan.tiles.pieces)):
        first, count = piece(plan.tiles, tile)
        read_panel(plan, arrays, 0, plan.length, first, count, scratch)
        call(strips.load, strips, scratch + PANEL, count, scratch + BITS, scratch + CELLS)
        left = 0
        while left < count:
            some, keys = min(short.together, count - left), scratch + CELLS + left // strips.lanes * strips.pitch
            rows = scratch + short.sorted_rows if short.sorted_rows else keys
            call(strips.sort, strips, keys, rows, (some + strips.lanes - 1) // strips.lanes)
            call(
                strips.census, strips, rows, count, scratch + BITS, left, left + some, scratch + VALID, scratch + EMPTY
            )
            for quantile in range(plan.quantiles):
                q = q_of(plan, arrays, quantile, first + left)
                call(short.pick, strips, rows, some, keys, left, count, q, scratch)
                deliver(plan, arrays, quantile, first + left, some, scratch)
            left += some
    return 0
