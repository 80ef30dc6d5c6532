"""Ordinary, correct kernels. Each maps x to y, and is registered with the NumPy function that it must match.

They must stay silent at every size. test_tile_planted.py plants bugs in their source.
"""

import numpy as np

import tilefold.language as pl
from tile_tools import tile

SOUND = {}
T = 4  # the rows of a tile
W = 8  # its columns


def computes(reference, cores=1, wide=False):
    """A wide kernel takes any number of columns, and the others take W."""

    def register(body):
        SOUND[body.__name__] = body, reference, cores, wide
        return body

    return register


def slot(number, shape=(T, W), dtype="f4"):
    return tile(shape, 0x400 * number, number, dtype)


def two_buffers(number):
    return pl.make_tile_group(pl.TileType([T, W], pl.DT_FP32), 0x400 * number, [100 + number, 200 + number])


def set_all(shape, *tiles):
    for each in tiles:
        pl.set_validshape(each, shape)


def pieces(length, step):
    return [(start, min(step, length - start)) for start in range(0, length, step)]


@computes(lambda x: 2 * x)
def doubled(x, y):
    a, b = slot(0), slot(1)
    n = x.shape[0]
    for top in range(0, n, T):
        set_all([min(T, n - top), W], a, b)
        pl.load(a, x, [top, 0])
        pl.add(b, a, a)
        pl.store(y, b, [top, 0])


@computes(lambda x: x + 1, cores=3)
def cores_take_turns(x, y):
    a = slot(0)
    n = x.shape[0]
    for top in range(pl.core_id() * T, n, pl.core_count() * T):
        pl.set_validshape(a, [min(T, n - top), W])
        pl.load(a, x, [top, 0])
        pl.add(a, a, 1)
        pl.store(y, a, [top, 0])


@computes(lambda x: x, cores=2)
def cores_take_shares(x, y):
    a = slot(0)
    share = -(-x.shape[0] // pl.core_count())
    first = pl.core_id() * share
    last = min(first + share, x.shape[0])
    for top in range(first, last, T):
        pl.set_validshape(a, [min(T, last - top), W])
        pl.load(a, x, [top, 0])
        pl.store(y, a, [top, 0])


@computes(lambda x: x.T, wide=True)
def transposed(x, y):
    a, b = slot(0), slot(1, (W, T))
    height, width = x.shape
    for top, rows in pieces(height, T):
        for left, columns in pieces(width, W):
            pl.set_validshape(a, [rows, columns])
            pl.set_validshape(b, [columns, rows])
            pl.load(a, x, [top, left])
            pl.transpose(b, a)
            pl.store(y, b, [left, top])


@computes(lambda x: x * x)
def two_operands(x, y):
    a, b, c = slot(0), slot(1), slot(2)
    for top, rows in pieces(x.shape[0], T):
        set_all([rows, W], a, b, c)
        pl.load(a, x, [top, 0])
        pl.load(b, x, [top, 0])
        pl.mul(c, a, b)
        pl.store(y, c, [top, 0])


@computes(abs)
def prefetching(x, y):
    group, work = two_buffers(0), pieces(x.shape[0], T)
    pl.set_validshape(group.current(), [work[0][1], W])
    pl.load(group.current(), x, [0, 0])
    for step, (top, _) in enumerate(work):
        now = group.current()
        ahead = group.next()
        if step + 1 < len(work):
            pl.set_validshape(ahead, [work[step + 1][1], W])
            pl.load(ahead, x, [top + T, 0])
        pl.abs(now, now)
        pl.store(y, now, [top, 0])


@computes(lambda x: x, wide=True)
def prefetching_its_last_tile_twice(x, y):
    group, work = two_buffers(0), pieces(x.shape[0], T)
    for left, columns in pieces(x.shape[1], W):
        pl.set_validshape(group.current(), [work[0][1], columns])
        pl.load(group.current(), x, [0, left])
        for step, (top, _) in enumerate(work):
            now, ahead = group.current(), group.next()
            next_top, rows = work[min(step + 1, len(work) - 1)]
            pl.set_validshape(ahead, [rows, columns])
            pl.load(ahead, x, [next_top, left])
            pl.store(y, now, [top, left])


@computes(lambda x: x.sum(0, keepdims=True))
def column_sums(x, y):
    block, total, result = slot(0), slot(1), slot(2, (1, W))
    n = x.shape[0]
    pl.fill(total, 0)
    for top in range(0, n, T):
        pl.set_validshape(block, [min(T, n - top), W])
        pl.load(block, x, [top, 0])
        pl.partadd(total, total, block)
    pl.reduce(result, total, "sum", 0)
    pl.store(y, result, [0, 0])


@computes(lambda x: x.sum(0, keepdims=True))
def padded_with_zeros(x, y):
    block, total, result = slot(0), slot(1), slot(2, (1, W))
    pl.fill(total, 0)
    for top, rows in pieces(x.shape[0], T):
        pl.fill(block, 0)
        pl.set_validshape(block, [rows, W])
        pl.load(block, x, [top, 0])
        pl.set_validshape(block, [T, W])
        pl.add(total, total, block)
    pl.reduce(result, total, "sum", 0)
    pl.store(y, result, [0, 0])


@computes(lambda x: x.sum(0, keepdims=True))
def padded_through_a_view(x, y):
    block, total, result = slot(0), slot(1), slot(2, (1, W))
    pl.fill(total, 0)
    for top, rows in pieces(x.shape[0], T):
        pl.set_validshape(block, [rows, W])
        pl.load(block, x, [top, 0])
        for row in range(rows, T):
            pl.fill(tile([1, W], 4 * W * row), 0)
        pl.set_validshape(block, [T, W])
        pl.add(total, total, block)
    pl.reduce(result, total, "sum", 0)
    pl.store(y, result, [0, 0])


@computes(lambda x: x.sum(0, keepdims=True))
def narrowed_accumulator(x, y):
    block, total, spare, result = slot(0), slot(1), slot(2), slot(3, (1, W))
    pl.fill(total, 0)
    for top, rows in pieces(x.shape[0], T):
        set_all([rows, W], block, total, spare)
        pl.load(block, x, [top, 0])
        pl.add(spare, total, block)
        pl.copy(total, spare)
    pl.set_validshape(total, [T, W])
    pl.reduce(result, total, "sum", 0)
    pl.store(y, result, [0, 0])


@computes(lambda x: x.sum(1, keepdims=True), wide=True)
def masked_row_sums(x, y):
    block, numbers, mask = slot(0), slot(1), slot(2, dtype="u1")
    part, total = slot(3, (T, 1)), slot(4, (T, 1))
    pl.arange(numbers, 0, 1)
    for top, rows in pieces(x.shape[0], T):
        set_all([rows, 1], part, total)
        pl.fill(total, 0)
        for left, columns in pieces(x.shape[1], W):
            pl.set_validshape(block, [rows, columns])
            pl.load(block, x, [top, left])
            set_all([rows, W], block, numbers, mask)
            pl.compare(mask, numbers, columns, "<")
            pl.select(block, mask, block, 0)
            pl.reduce(part, block, "sum", 1)
            pl.add(total, total, part)
        pl.store(y, total, [top, 0])


@computes(lambda x: x.sum(1, keepdims=True), cores=2, wide=True)
def row_sums_by_halves(x, y):
    block, total, result = slot(0), slot(1), slot(2, (T, 1))
    for top, rows in pieces(x.shape[0], T)[pl.core_id() :: 2]:
        pl.set_validshape(total, [rows, W])
        pl.fill(total, 0)
        for left, columns in pieces(x.shape[1], W):
            pl.set_validshape(block, [rows, columns])
            pl.load(block, x, [top, left])
            pl.partadd(total, total, block)
        pl.set_validshape(result, [rows, 1])
        pl.reduce(result, total, "sum", 1)
        pl.store(y, result, [top, 0])


@computes(lambda x: (x * x).sum(0, keepdims=True))
def sums_of_squares(x, y):
    block, squares, total, result = slot(0), slot(1), slot(2), slot(3, (1, W))
    pl.fill(total, 0)
    for top, rows in pieces(x.shape[0], T):
        set_all([rows, W], block, squares)
        pl.load(block, x, [top, 0])
        pl.mul(squares, block, block)
        pl.partadd(total, total, squares)
    pl.reduce(result, total, "sum", 0)
    pl.store(y, result, [0, 0])


@computes(lambda x: 3 * x)
def computing_on_whole_tiles(x, y):
    a = slot(0)
    for top, rows in pieces(x.shape[0], T):
        pl.set_validshape(a, [rows, W])
        pl.load(a, x, [top, 0])
        pl.set_validshape(a, [T, W])
        pl.mul(a, a, 3)
        pl.set_validshape(a, [rows, W])
        pl.store(y, a, [top, 0])


@computes(lambda x: x - x[-1], cores=2)
def less_the_last_row(x, y):
    a, last = slot(0), slot(1)
    pl.set_validshape(last, [1, W])
    pl.load(last, x, [x.shape[0] - 1, 0])
    for top, rows in pieces(x.shape[0], T)[pl.core_id() :: 2]:
        pl.set_validshape(a, [rows, W])
        pl.load(a, x, [top, 0])
        pl.sub(a, a, last)
        pl.store(y, a, [top, 0])


@computes(lambda x: x - x.max(0))
def less_the_largest(x, y):
    a, part, largest = slot(0), slot(1), slot(2)
    set_all([1, W], part, largest)
    pl.fill(largest, -np.inf)
    for top, rows in pieces(x.shape[0], T):
        pl.set_validshape(a, [rows, W])
        pl.load(a, x, [top, 0])
        pl.reduce(part, a, "max", 0)
        pl.maximum(largest, largest, part)
    for start, count in pieces(x.shape[0], T):
        pl.set_validshape(a, [count, W])
        pl.load(a, x, [start, 0])
        pl.sub(a, a, largest)
        pl.store(y, a, [start, 0])


@computes(lambda x: x.T @ x)
def outer_products(x, y):
    row, column, term, total = slot(0), slot(1, (W, W)), slot(2, (W, W)), slot(3, (W, W))
    pl.set_validshape(row, [1, W])
    pl.set_validshape(column, [W, 1])
    pl.fill(total, 0)
    for top in range(x.shape[0]):
        pl.load(row, x, [top, 0])
        pl.transpose(column, row)
        pl.fill(term, 1)
        pl.mul(term, term, row)
        pl.mul(term, term, column)
        pl.add(total, total, term)
    pl.store(y, total, [0, 0])


@computes(lambda x: x[: len(x) // T * T])
def cropped(x, y):
    a = slot(0)
    for top in range(0, y.shape[0], T):
        pl.load(a, x, [top, 0])
        pl.store(y, a, [top, 0])


@computes(lambda x: x[: len(x) // T * T].reshape(-1, T, W).max(1))
def pooled(x, y):
    a, result = slot(0), slot(1, (1, W))
    for row in range(y.shape[0]):
        pl.load(a, x, [row * T, 0])
        pl.reduce(result, a, "max", 0)
        pl.store(y, result, [row, 0])


@computes(lambda x: x[1:] - x[:-1])
def differences(x, y):
    a, b = slot(0), slot(1)
    for top, rows in pieces(y.shape[0], T):
        set_all([rows, W], a, b)
        pl.load(a, x, [top + 1, 0])
        pl.load(b, x, [top, 0])
        pl.sub(a, a, b)
        pl.store(y, a, [top, 0])


@computes(lambda x: x)
def last_tile_steps_back(x, y):
    a, n = slot(0), x.shape[0]
    pl.set_validshape(a, [min(T, n), W])
    for top in range(0, n, T):
        start = max(min(top, n - T), 0)
        pl.load(a, x, [start, 0])
        pl.store(y, a, [start, 0])


@computes(lambda x: x)
def gathered_through_views(x, y):
    whole, rows_of_it = slot(0), [tile([1, W], 4 * W * row) for row in range(T)]
    for top, rows in pieces(x.shape[0], T):
        for row in range(rows):
            pl.load(rows_of_it[row], x, [top + row, 0])
        pl.set_validshape(whole, [rows, W])
        pl.store(y, whole, [top, 0])


@computes(lambda x: x.sum(0, keepdims=True))
def storing_as_it_goes(x, y):
    block, part, total, previous = slot(0), slot(1, (1, W)), slot(2, (1, W)), slot(3, (1, W))
    pl.fill(previous, 0)
    for top, rows in pieces(x.shape[0], T):
        pl.set_validshape(block, [rows, W])
        pl.load(block, x, [top, 0])
        pl.reduce(part, block, "sum", 0)
        pl.add(total, previous, part)
        pl.store(y, total, [0, 0])
        pl.mul(previous, total, 1)


@computes(lambda x: x + 1, wide=True)
def by_blocks(x, y):
    a = slot(0)
    for top, rows in pieces(x.shape[0], T):
        for left, columns in pieces(x.shape[1], W):
            pl.set_validshape(a, [rows, columns])
            pl.load(a, x, [top, left])
            pl.add(a, a, 1)
            pl.store(y, a, [top, left])
