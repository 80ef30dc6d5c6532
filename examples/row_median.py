"""Each row's median and its index, ignoring NaN: tilefold run examples/row_median.py

This one uses no mutexes: barriers order the pipes.
"""

import numpy as np

import tilefold.language as pl

ROWS, LENGTH = 16, 101


def tile(columns, dtype, address):
    kind = pl.TileType(shape=[ROWS, columns], dtype=dtype, valid_shape=[-1, -1])
    return pl.make_tile_group(type=kind, addrs=address).current()


@pl.jit()
def row_median(
    x: pl.Tensor[[-1, LENGTH], pl.DT_FP16],
    medians: pl.Tensor[[-1, 1], pl.DT_FP16],
    places: pl.Tensor[[-1, 1], pl.DT_INT32],
):
    data = tile(LENGTH, pl.DT_FP16, 0x0000)
    values = tile(1, pl.DT_FP16, 0x1000)
    indices = tile(1, pl.DT_INT32, 0x1100)
    with pl.section_vector():
        for top in range(pl.core_id() * ROWS, x.shape[0], pl.core_count() * ROWS):
            rows = min(ROWS, x.shape[0] - top)
            pl.set_validshape(data, [rows, LENGTH])
            pl.set_validshape(values, [rows, 1])
            pl.set_validshape(indices, [rows, 1])
            pl.load(data, x, [top, 0])
            pl.barrier()  # the median waits for the load, and for the last round's stores
            pl.nanmedian_dim(values, indices, data, 1)
            pl.barrier()  # the stores and the next load wait for the median
            pl.store(medians, values, [top, 0])
            pl.store(places, indices, [top, 0])


rng = np.random.default_rng(0)
x = rng.standard_normal((203, LENGTH)).astype(np.float16)
x[rng.random(x.shape) < 0.2] = np.nan
medians, places = np.zeros((203, 1), np.float16), np.zeros((203, 1), np.int32)
row_median[3](x, medians, places)
lower_middle = (np.sum(~np.isnan(x), axis=1, keepdims=True) - 1) // 2
np.testing.assert_array_equal(places, np.take_along_axis(np.argsort(x, axis=1, kind="stable"), lower_middle, 1))
np.testing.assert_array_equal(medians, np.take_along_axis(x, places, 1))
print("medians and indices match NumPy:", medians[:3, 0], places[:3, 0])
