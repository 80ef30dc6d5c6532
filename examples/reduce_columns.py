"""Sum a tall matrix down its columns, on several cores: tilefold run examples/reduce_columns.py

Each core owns a block of columns. It adds tiles of rows into an accumulator, loading the next while it adds the
last. partadd merges the short final tile, because it copies the rows which that tile lacks.
"""

import numpy as np

import tilefold.language as pl

ROWS, COLUMNS = 32, 64
BLOCK = pl.TileType(shape=[ROWS, COLUMNS], dtype=pl.DT_FP32, valid_shape=[-1, -1])
LINE = pl.TileType(shape=[1, COLUMNS], dtype=pl.DT_FP32, valid_shape=[-1, -1])


@pl.jit(auto_mutex=True)
def column_sums(x: pl.Tensor[[-1, -1], pl.DT_FP32], sums: pl.Tensor[[1, -1], pl.DT_FP32]):
    height, width = x.shape
    incoming = pl.make_tile_group(type=BLOCK, addrs=0x0000, mutex_ids=[0, 1])
    total = pl.make_tile_group(type=BLOCK, addrs=0x4000, mutex_ids=[2]).current()
    result = pl.make_tile_group(type=LINE, addrs=0x6000, mutex_ids=[3]).current()
    with pl.section_vector():
        for left in range(pl.core_id() * COLUMNS, width, pl.core_count() * COLUMNS):
            columns = min(COLUMNS, width - left)
            pl.set_validshape(total, [ROWS, columns])
            pl.fill(total, 0)
            for top in range(0, height, ROWS):
                block = incoming.next()
                pl.set_validshape(block, [min(ROWS, height - top), columns])
                pl.load(block, x, [top, left])
                pl.partadd(total, total, block)
            pl.set_validshape(result, [1, columns])
            pl.reduce(result, total, "sum", 0)
            pl.store(sums, result, [0, left])


x = np.random.default_rng(0).random((1000, 300), np.float32)
sums = np.zeros((1, 300), np.float32)
column_sums[4](x, sums)
np.testing.assert_allclose(sums[0], x.sum(0, np.float64), rtol=1e-6)
print("column sums match NumPy:", sums[0, :3])
