"""Lower medians of huge slices, a byte of the key at a time, with many programs to a slice.

`tally` gives each split of a slice a row: the counts of the 256 digits, then its first NaN. `settle` adds the rows up
and picks the digit. A slice's progress is its prefix, its rank among the keys with that prefix, and its first NaN.
"""

import triton
import triton.language as tl

from tilefold.gpu.kernels.addressing import locate, widened
from tilefold.gpu.kernels.selecting import deliver, read_keys

DIGITS = tl.constexpr(256)
ROW = tl.constexpr(272)  # a multiple of 16, so that rows load as vectors
PREFIX, RANK, FIRST_NAN, COUNT, PROGRESS = map(tl.constexpr, range(5))
_NONE = tl.constexpr((1 << 31) - 1)
_ROWS_AT_ONCE = tl.constexpr(32)


@triton.jit
def tally(
    x: tl.tensor,
    where: tl.tensor,
    tallies: tl.tensor,
    progress: tl.tensor,
    kept: tl.tuple,
    slices: tl.tensor,
    length: tl.tensor,
    step: tl.tensor,
    where_step: tl.tensor,
    splits: tl.tensor,
    share: tl.tensor,
    KIND: tl.constexpr,
    SHIFT: tl.constexpr,
    WIDE: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    IS_FIRST: tl.constexpr = x.dtype.element_ty.primitive_bitwidth == SHIFT + 8
    program = widened(tl.program_id(0), WIDE)
    row, split = program % slices, program // slices  # neighbouring slices run together, and share cache lines
    in_x, in_where = locate(row, kept[0], kept[1]), locate(row, kept[0], kept[2])
    counts, first_nan = tl.zeros((DIGITS,), tl.int32), tl.full((COLUMNS,), _NONE, tl.int32)
    if not IS_FIRST:
        prefix = tl.load(progress + row * PROGRESS + PREFIX)
    done, start = tl.zeros_like(tl.program_id(0)), split * share
    while done < tl.minimum(share, length - start):
        within = done + tl.arange(0, COLUMNS)
        columns = start + within
        keys, valid, nans = read_keys(
            x, where, in_x + columns * step, in_where + columns * where_step, columns < length, KIND
        )
        digits = ((keys >> SHIFT) & 0xFF).to(tl.int32)
        if IS_FIRST:
            first_nan = tl.minimum(first_nan, tl.where(nans, within, _NONE))
            counts += tl.histogram(digits, DIGITS, valid)
        else:
            valid &= (keys >> (SHIFT + 8)) == prefix.to(keys.dtype)
            if tl.max(valid.to(tl.int32), 0) > 0:  # late in the search, most blocks have no candidate
                counts += tl.histogram(digits, DIGITS, valid)
        done += COLUMNS
    mine = tallies + (row.to(tl.int64) * splits + split) * ROW
    tl.store(mine + tl.arange(0, DIGITS), counts)
    if IS_FIRST:
        tl.store(mine + DIGITS, tl.min(first_nan, 0))


@triton.jit
def _reaching(counts: tl.tensor, rank: tl.tensor) -> tl.tuple:
    """Which of the counts holds the element of this rank, and how many elements come before it."""
    passed = tl.cumsum(counts, 0) <= rank
    return tl.sum(passed.to(tl.int32), 0), tl.sum(tl.where(passed, counts, 0), 0)


@triton.jit
def settle(
    tallies: tl.tensor,
    progress: tl.tensor,
    length: tl.tensor,
    splits: tl.tensor,
    share: tl.tensor,
    IS_FIRST: tl.constexpr,
    SPLITS: tl.constexpr,
) -> None:
    row = tl.program_id(0).to(tl.int64)
    mine, state = tallies + row * splits * ROW, progress + row * PROGRESS
    sums, done = tl.zeros((_ROWS_AT_ONCE, DIGITS), tl.int64), tl.zeros_like(tl.program_id(0))
    while done < splits:
        some = done + tl.arange(0, _ROWS_AT_ONCE)[:, None]
        sums += tl.load(mine + some * ROW + tl.arange(0, DIGITS)[None, :], mask=some < splits, other=0)
        done += _ROWS_AT_ONCE
    counts = tl.sum(sums, 0)
    if IS_FIRST:
        count, every = tl.sum(counts, 0), tl.arange(0, SPLITS)
        prefix, rank = tl.zeros_like(count), (tl.maximum(count, 1) - 1) >> 1
        nans = tl.load(mine + every * ROW + DIGITS, mask=every < splits, other=_NONE)
        tl.store(state + FIRST_NAN, tl.min(tl.where(nans == _NONE, length, every.to(tl.int64) * share + nans), 0))
        tl.store(state + COUNT, count)
    else:
        prefix, rank = tl.load(state + PREFIX), tl.load(state + RANK)
    digit, below = _reaching(counts, rank)
    tl.debug_barrier()  # every thread has read the old progress before one overwrites it
    tl.store(state + PREFIX, (prefix << 8) | tl.minimum(digit, DIGITS - 1))
    tl.store(state + RANK, rank - below)


@triton.jit
def find(
    x: tl.tensor,
    where: tl.tensor,
    values: tl.tensor,
    indices: tl.tensor,
    tallies: tl.tensor,
    progress: tl.tensor,
    kept: tl.tuple,
    length: tl.tensor,
    step: tl.tensor,
    where_step: tl.tensor,
    splits: tl.tensor,
    share: tl.tensor,
    KIND: tl.constexpr,
    SKIPNA: tl.constexpr,
    SPLITS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    """The last tallies say which split has the right one of the equal elements, so only that split is read."""
    row, every = tl.program_id(0).to(tl.int64), tl.arange(0, SPLITS)
    state, in_x, in_where = progress + row * PROGRESS, locate(row, kept[0], kept[1]), locate(row, kept[0], kept[2])
    key, rank = tl.load(state + PREFIX), tl.load(state + RANK)
    first_nan, count = tl.load(state + FIRST_NAN), tl.load(state + COUNT)
    equals = tl.load(tallies + (row * splits + every) * ROW + (key & 0xFF), mask=every < splits, other=0)
    split, below = _reaching(equals.to(tl.int64), rank)
    at, wanted, index = split.to(tl.int64) * share, rank - below + 1, tl.zeros_like(row)
    while (wanted > 0) & (at < length):
        columns = at + tl.arange(0, COLUMNS)
        keys, valid, _ = read_keys(
            x, where, in_x + columns * step, in_where + columns * where_step, columns < length, KIND
        )
        equal = valid & (keys == key.to(keys.dtype))
        index += tl.sum(tl.where(equal & (tl.cumsum(equal.to(tl.int32), 0) == wanted), columns, 0), 0)
        wanted -= tl.sum(equal.to(tl.int32), 0)
        at += COLUMNS
    decides = (first_nan == 0) & (count == 0) if SKIPNA else first_nan < length
    index = tl.where(decides, first_nan, index)
    value, place = values + locate(row, kept[0], kept[3]), indices + locate(row, kept[0], kept[4])
    deliver(x + in_x + index * step, value, place, index, decides | (count > 0), row >= 0, KIND)
