"""The tile benchmark's kernel in Triton. Importing this puts Triton into its interpreter."""

import os

os.environ["TRITON_INTERPRET"] = "1"

import triton
import triton.language as tl


@triton.jit
def partadd_tiles(x, y, z, ROWS: tl.constexpr, SMALL_ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    tile, rows = tl.program_id(0), tl.arange(0, ROWS)[:, None]
    within = rows * COLUMNS + tl.arange(0, COLUMNS)[None, :]
    a = tl.load(x + tile * ROWS * COLUMNS + within)
    b = tl.load(y + tile * SMALL_ROWS * COLUMNS + within, mask=rows < SMALL_ROWS)
    tl.store(z + tile * ROWS * COLUMNS + within, tl.where(rows < SMALL_ROWS, a + b, a))
