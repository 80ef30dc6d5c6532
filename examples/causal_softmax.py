"""Softmax of attention scores, each row over the columns up to its own: tilefold run examples/causal_softmax.py"""

import numpy as np

import tilefold.language as pl

ROWS, WIDEST = 8, 256


def group(shape, dtype, address, mutex_ids):
    return pl.make_tile_group(type=pl.TileType(shape=shape, dtype=dtype), addrs=address, mutex_ids=mutex_ids)


@pl.jit(auto_mutex=True)
def causal_softmax(scores: pl.Tensor[[-1, -1], pl.DT_FP32], weights: pl.Tensor[[-1, -1], pl.DT_FP32]):
    height, width = scores.shape
    blocks = group([ROWS, WIDEST], pl.DT_FP32, 0x0000, [0, 1])
    column = group([ROWS, WIDEST], pl.DT_INT32, 0x4000, [2]).current()
    visible = group([ROWS, WIDEST], pl.DT_UINT8, 0x6000, [3]).current()
    row = group([ROWS, 1], pl.DT_INT32, 0x6800, [4]).current()
    per_row = group([ROWS, 1], pl.DT_FP32, 0x6820, [5]).current()
    with pl.section_vector():
        pl.arange(column, 0, 1)
        for top in range(pl.core_id() * ROWS, height, pl.core_count() * ROWS):
            rows, block = min(ROWS, height - top), blocks.next()
            for tile in (block, column, visible):
                pl.set_validshape(tile, [rows, width])
            for tile in (row, per_row):
                pl.set_validshape(tile, [rows, 1])
            pl.load(block, scores, [top, 0])
            pl.arange(row, top, 0)
            pl.compare(visible, column, row, "<=")
            pl.select(block, visible, block, -np.inf)
            pl.reduce(per_row, block, "max", 1)
            pl.sub(block, block, per_row)
            pl.exp(block, block)
            pl.reduce(per_row, block, "sum", 1)
            pl.div(block, block, per_row)
            pl.store(weights, block, [top, 0])


scores = np.random.default_rng(0).standard_normal((100, 100), np.float32)
weights = np.empty_like(scores)
causal_softmax[4](scores, weights)
expected = np.tril(np.exp(scores.astype(float)))
np.testing.assert_allclose(weights, expected / expected.sum(axis=1, keepdims=True), rtol=1e-6)
print("Causal softmax matches NumPy:", weights[1, :3])
