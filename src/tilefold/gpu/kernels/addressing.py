"""Flat numbers to offsets, and loads that say which elements count."""

import triton
import triton.language as tl


@triton.jit
def widened(number: tl.tensor, WIDE: tl.constexpr) -> tl.tensor:
    """32-bit arithmetic is faster, so 64 bits are used only for tensors that need them."""
    return number.to(tl.int64) if WIDE else number


@triton.jit
def blocks_in(count: tl.tensor, SIZE: tl.constexpr) -> tl.tensor:
    """`tl.cdiv` adds first, which overflows a 32-bit count near its limit."""
    return (count - 1) // SIZE + 1


@triton.jit
def locate(number: tl.tensor, sizes: tl.tuple, strides: tl.tuple) -> tl.tensor:
    """Axes come innermost first. With one there is no division, so Triton can see that loads are contiguous."""
    offset = tl.zeros_like(number)
    for axis in tl.static_range(len(sizes) - 1):
        offset += number % sizes[axis] * strides[axis]
        number = number // sizes[axis]
    return offset + number * strides[len(sizes) - 1]


@triton.jit
def tile_of(rows: tl.tensor, columns: tl.tensor, FASTEST: tl.constexpr) -> tl.tensor:
    """Offsets from those of the rows and the columns. Neighbouring threads get neighbours along axis FASTEST.

    Triton spreads threads along what it believes contiguous, and cannot tell for several axes or a stride over 1. The
    claim made here need not be true: with no size or stride `Known` to be a multiple, no load becomes a vector.
    FASTEST is None where loads are vectors.
    """
    offsets = rows[:, None] + columns[None, :]
    if FASTEST is not None:
        offsets = tl.max_contiguous(offsets, (2 - FASTEST, 1 + FASTEST))
    return offsets


@triton.jit
def visible_in(where: tl.tensor, offsets: tl.tensor, inside: tl.tensor) -> tl.tensor:
    if where is not None:
        inside = inside & (tl.load(where + offsets, mask=inside, other=0) != 0)
    return inside
