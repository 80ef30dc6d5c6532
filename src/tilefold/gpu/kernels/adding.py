"""partadd."""

import triton
import triton.language as tl

from tilefold.gpu.kernels.addressing import blocks_in, locate, widened
from tilefold.gpu.kernels.numbers import BFLOAT, BOOL, as_single, from_single


@triton.jit
def _sum_of(a: tl.tensor, b: tl.tensor, KIND: tl.constexpr) -> tl.tensor:
    if KIND == BOOL:
        total = ((a | b) != 0).to(a.dtype)
    elif KIND < BFLOAT:
        total = a + b
    elif a.dtype == tl.int64:
        total = (a.to(tl.float64, bitcast=True) + b.to(tl.float64, bitcast=True)).to(tl.int64, bitcast=True)
    else:  # float32 has over twice the digits of a 16-bit float, so rounding twice is harmless
        total = from_single(as_single(a, KIND) + as_single(b, KIND), KIND, a.dtype)
    return total


@triton.jit
def partadd(
    large: tl.tensor,
    small: tl.tensor,
    out: tl.tensor,
    down: tl.tuple,
    across: tl.tuple,
    all_rows: tl.tensor,
    small_height: tl.tensor,
    small_width: tl.tensor,
    KIND: tl.constexpr,
    WIDE: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    """`down` has the sizes of the row and batch axes, then each tensor's strides; `across` has the columns'."""
    width = across[0][0]
    program, tiles = widened(tl.program_id(0), WIDE), blocks_in(width, COLUMNS)
    rows, columns = (
        program // tiles * ROWS + tl.arange(0, ROWS),
        (program % tiles * COLUMNS + tl.arange(0, COLUMNS))[None, :],
    )
    inside = (rows < all_rows)[:, None] & (columns < width)
    shared = (
        inside & ((rows % down[0][0] if len(down[0]) > 1 else rows) < small_height)[:, None] & (columns < small_width)
    )
    a = tl.load(large + locate(rows, down[0], down[1])[:, None] + columns * across[1][0], mask=inside, other=0)
    b = tl.load(small + locate(rows, down[0], down[2])[:, None] + columns * across[2][0], mask=shared, other=0)
    tl.store(
        out + locate(rows, down[0], down[3])[:, None] + columns * across[3][0],
        tl.where(shared, _sum_of(a, b, KIND), a),
        mask=inside,
    )
