"""RMSNorm of float16 rows, computed in float32 and in place: tilefold run examples/rms_norm.py"""

import numpy as np

import tilefold.language as pl

ROWS, WIDTH = 8, 512


def group(shape, dtype, address, mutex_ids):
    return pl.make_tile_group(type=pl.TileType(shape=shape, dtype=dtype), addrs=address, mutex_ids=mutex_ids)


@pl.jit(auto_mutex=True)
def rms_norm(
    x: pl.Tensor[[-1, WIDTH], pl.DT_FP16],
    weight: pl.Tensor[[1, WIDTH], pl.DT_FP32],
    y: pl.Tensor[[-1, WIDTH], pl.DT_FP16],
    epsilon: float,
):
    halves = group([ROWS, WIDTH], pl.DT_FP16, 0x0000, [0, 1])
    wide = group([ROWS, WIDTH], pl.DT_FP32, 0x4000, [2]).current()
    gain = group([1, WIDTH], pl.DT_FP32, 0x8000, [3]).current()
    scale = group([ROWS, 1], pl.DT_FP32, 0x8800, [4]).current()
    with pl.section_vector():
        pl.load(gain, weight, [0, 0])
        for top in range(pl.core_id() * ROWS, x.shape[0], pl.core_count() * ROWS):
            rows, half = min(ROWS, x.shape[0] - top), halves.next()
            for tile in (half, wide, scale):
                pl.set_validshape(tile, [rows, tile.shape[1]])
            pl.load(half, x, [top, 0])
            pl.cast(wide, half)
            pl.reduce(scale, wide, "sumsquare", 1)
            pl.div(scale, scale, WIDTH)
            pl.add(scale, scale, epsilon)
            pl.sqrt(scale, scale)
            pl.div(wide, wide, scale)
            pl.mul(wide, wide, gain)
            pl.cast(half, wide)
            pl.store(y, half, [top, 0])


rng = np.random.default_rng(0)
x, weight = rng.standard_normal((100, WIDTH)).astype(np.float16), rng.random((1, WIDTH), np.float32)
expected = x / np.sqrt(np.mean(x.astype(float) ** 2, axis=1, keepdims=True) + 1e-6) * weight
rms_norm[4](x, weight, x, 1e-6)
np.testing.assert_allclose(x, expected, rtol=2**-10, atol=2**-24)
print("RMSNorm matches NumPy:", x[0, :3])
