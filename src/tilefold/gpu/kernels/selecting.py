"""Lower medians of slices that fit a program's registers, with the index that a stable sort gives."""

import triton
import triton.language as tl

from tilefold.gpu.kernels.addressing import locate, visible_in, widened
from tilefold.gpu.kernels.numbers import BFLOAT, from_double, is_nan, ordered


@triton.jit
def read_keys(
    x: tl.tensor, where: tl.tensor, in_x: tl.tensor, in_where: tl.tensor, inside: tl.tensor, KIND: tl.constexpr
) -> tl.tuple:
    """Unsigned keys, on which -0 and +0 tie; which elements are valid; and which are visible NaNs.

    An invalid element has the largest key.
    """
    WIDTH: tl.constexpr = x.dtype.element_ty.primitive_bitwidth
    bits, visible = tl.load(x + in_x, mask=inside, other=0), visible_in(where, in_where, inside)
    nan, key = is_nan(bits, KIND), ordered(bits, KIND)
    if KIND >= BFLOAT:
        key = tl.where(key == -1, tl.zeros_like(key), key)
    key = tl.where(visible & ~nan, key ^ key.dtype.get_int_min_value(), tl.full(key.shape, -1, key.dtype))
    if WIDTH == 64:
        unsigned = key.to(tl.uint64, bitcast=True)
    elif WIDTH == 32:
        unsigned = key.to(tl.uint32, bitcast=True)
    else:
        unsigned = (key.to(tl.int32) & (2 * key.dtype.get_int_max_value() + 1)).to(tl.uint32, bitcast=True)
    return unsigned, visible & ~nan, visible & nan


@triton.jit
def deliver(
    element: tl.tensor,
    value: tl.tensor,
    place: tl.tensor,
    index: tl.tensor,
    exists: tl.tensor,
    mask: tl.tensor,
    KIND: tl.constexpr,
) -> None:
    """The first three are pointers. Where no element `exists`, the value is NaN or 0."""
    bits = tl.load(element, mask=mask & exists, other=0)
    nan = (tl.zeros_like(index).to(tl.int64) + (0x7FF8 << 48)).to(tl.float64, bitcast=True)
    tl.store(value, tl.where(exists, bits, from_double(nan, KIND, bits.dtype)), mask=mask)
    tl.store(place, index.to(tl.int64), mask=mask)


@triton.jit
def _by_bisection(keys: tl.tensor, valid: tl.tensor, count: tl.tensor, rank: tl.tensor) -> tl.tensor:
    """Halve each slice's range of keys until its candidates are one element, or all equal."""
    low, high = tl.min(keys, 1), tl.max(tl.where(valid, keys, tl.zeros_like(keys)), 1)
    high = tl.maximum(low, high)
    below, upto = tl.zeros_like(count), count
    while tl.max(((low < high) & (upto - below > 1)).to(tl.int32), 0) > 0:
        threshold = high - ((high - low) >> 1)
        under = tl.sum((keys < threshold[:, None]).to(tl.int32), 1)
        upper = under <= rank
        low, below = tl.where(upper, threshold, low), tl.where(upper, under, below)
        high, upto = tl.where(upper, high, threshold - 1), tl.where(upper, upto, under)
    candidates = valid & (keys >= low[:, None]) & (keys <= high[:, None])
    return candidates & (tl.cumsum(candidates.to(tl.int32), 1) == (rank - below + 1)[:, None])


@triton.jit
def select_in_registers(
    x: tl.tensor,
    where: tl.tensor,
    values: tl.tensor,
    indices: tl.tensor,
    kept: tl.tuple,
    slices: tl.tensor,
    length: tl.tensor,
    step: tl.tensor,
    where_step: tl.tensor,
    KIND: tl.constexpr,
    SKIPNA: tl.constexpr,
    IS_SHORT: tl.constexpr,
    WIDE: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    """A short slice ranks every element against every other, which needs no exchange between threads."""
    rows = widened(tl.program_id(0), WIDE) * ROWS + tl.arange(0, ROWS)
    in_x, in_where = locate(rows, kept[0], kept[1]), locate(rows, kept[0], kept[2])
    columns = tl.arange(0, COLUMNS)[None, :]
    far = widened(columns, WIDE)
    inside = (rows < slices)[:, None] & (columns < length)
    keys, valid, nans = read_keys(
        x, where, in_x[:, None] + far * step, in_where[:, None] + far * where_step, inside, KIND
    )
    count = tl.sum(valid.to(tl.int32), 1)
    rank = (tl.maximum(count, 1) - 1) >> 1
    if IS_SHORT:
        before, j = tl.zeros((ROWS, COLUMNS), tl.int32), widened(tl.zeros_like(tl.program_id(0)), WIDE)
        while j < length:
            other, counts, _ = read_keys(x, where, in_x + j * step, in_where + j * where_step, rows < slices, KIND)
            before += (counts[:, None] & tl.where(j < columns, other[:, None] <= keys, other[:, None] < keys)).to(
                tl.int32
            )
            j += 1
        chosen = valid & (before == rank[:, None])
    else:
        chosen = _by_bisection(keys, valid, count, rank)
    index, exists = tl.max(tl.where(chosen, columns, 0), 1), count > 0
    if KIND >= BFLOAT:
        first_nan = tl.min(tl.where(nans, columns, COLUMNS), 1)
        decides = first_nan == 0 if SKIPNA else first_nan < COLUMNS
        if SKIPNA:  # a slice of only NaN gives its first element
            decides &= count == 0
        index, exists = tl.where(decides, first_nan, index), exists | decides
    value, place = values + locate(rows, kept[0], kept[3]), indices + locate(rows, kept[0], kept[4])
    deliver(x + in_x + widened(index, WIDE) * step, value, place, index, exists, rows < slices, KIND)
