"""Read slices as unsigned keys in the elements' order. Every NaN comes next to last, and a hidden element last.

A program's *slices* are a tuple: x, where, each slice's offsets in those two, which of the slices exist, the group
of reduced axes, and their length.
"""

import triton
import triton.language as tl

from tilefold.gpu.kernels.addressing import locate, tile_of, visible_in, widened
from tilefold.gpu.kernels.numbers import is_nan, ordered, ordered_with_one_zero


@triton.jit
def slices_at(kept: tl.tuple, reduced: tl.tuple, sizes: tl.tuple, rows: tl.tensor) -> tl.tuple:
    """All but x and where, since Triton 3.6 cannot return a None. `sizes` has the slices' number and length."""
    return locate(rows, kept[0], kept[1]), locate(rows, kept[0], kept[2]), rows < sizes[0], reduced, sizes[1]


@triton.jit
def rows_of(tile: tl.tensor, WIDE: tl.constexpr, ROWS: tl.constexpr) -> tl.tensor:
    return widened(tile, WIDE) * ROWS + tl.arange(0, ROWS)


@triton.jit
def key_of(signed: tl.tensor) -> tl.tensor:
    """Of 32 bits at least."""
    key = signed ^ signed.dtype.get_int_min_value()
    if key.dtype == tl.int64:
        unsigned = key.to(tl.uint64, bitcast=True)
    elif key.dtype == tl.int32:
        unsigned = key.to(tl.uint32, bitcast=True)
    else:
        unsigned = (key.to(tl.int32) & (2 * key.dtype.get_int_max_value() + 1)).to(tl.uint32, bitcast=True)
    return unsigned


@triton.jit
def signed_of(key: tl.tensor, ELEMENT: tl.constexpr) -> tl.tensor:
    return key.to(ELEMENT) ^ ELEMENT.get_int_min_value()


@triton.jit
def _read(
    x: tl.tensor,
    where: tl.tensor,
    in_x: tl.tensor,
    in_where: tl.tensor,
    inside: tl.tensor,
    KIND: tl.constexpr,
    TIES_ZEROS: tl.constexpr,
) -> tl.tuple:
    LAST: tl.constexpr = x.dtype.element_ty.get_int_max_value()
    bits, visible = tl.load(x + in_x, mask=inside, other=0), visible_in(where, in_where, inside)
    nan, key = is_nan(bits, KIND), ordered_with_one_zero(bits, KIND) if TIES_ZEROS else ordered(bits, KIND)
    return key_of(tl.where(visible, tl.where(nan, LAST - 1, key), LAST).to(bits.dtype)), visible, visible & nan


@triton.jit
def read_block(
    slices: tl.tuple, columns: tl.tensor, KIND: tl.constexpr, TIES_ZEROS: tl.constexpr, FASTEST: tl.constexpr
) -> tl.tuple:
    """A row for each slice: the keys, which elements are visible, and which are visible NaNs."""
    in_x = tile_of(slices[2], locate(columns, slices[5][0], slices[5][1]), FASTEST)
    in_where = tile_of(slices[3], locate(columns, slices[5][0], slices[5][2]), FASTEST)
    inside = slices[4][:, None] & (columns < slices[6])[None, :]
    return _read(slices[0], slices[1], in_x, in_where, inside, KIND, TIES_ZEROS)


@triton.jit
def read_column(slices: tl.tuple, column: tl.tensor, KIND: tl.constexpr, TIES_ZEROS: tl.constexpr) -> tl.tuple:
    """As `read_block`, for one element of each slice."""
    in_x = slices[2] + locate(column, slices[5][0], slices[5][1])
    in_where = slices[3] + locate(column, slices[5][0], slices[5][2])
    return _read(slices[0], slices[1], in_x, in_where, column < tl.where(slices[4], slices[6], 0), KIND, TIES_ZEROS)


@triton.jit
def least(keys: tl.tensor, is_candidate: tl.tensor) -> tl.tensor:
    """In each row."""
    return tl.min(tl.where(is_candidate, keys, inverted(tl.zeros_like(keys))), 1)


@triton.jit
def inverted(keys: tl.tensor) -> tl.tensor:
    """The interpreter has no `~` for unsigned integers."""
    return keys ^ (tl.zeros_like(keys) - 1)
