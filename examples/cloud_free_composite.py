"""A year of satellite scenes, reduced to each pixel's clear-sky median and range. Needs the `dask` and `xarray` extras.

python examples/cloud_free_composite.py [SIDE]        # a real tile is 2048
"""

import sys

import dask
import dask.array as da
import numpy as np
import xarray as xr

import tilefold.xarray

SIDE = int(sys.argv[1]) if sys.argv[1:] else 24
DATES = np.datetime64("2025-01-03", "ns") + np.arange(73) * np.timedelta64(5, "D")
DIMS = "time", "band", "y", "x"
CHUNKS = 73, 1, min(512, SIDE // 2), min(512, SIDE // 2)  # whole in time, so that no data has to move between chunks

rng = da.random.default_rng(0)
cloudy = xr.DataArray(rng.random((73, 1, SIDE, SIDE), np.float32, chunks=CHUNKS) < 0.4, {"time": DATES}, DIMS)
ground = rng.integers(500, 3000, (73, 4, SIDE, SIDE), np.uint16, chunks=CHUNKS)
coords = {"time": DATES, "band": ["blue", "green", "red", "nir"]}
scenes = xr.DataArray(da.where(cloudy.data, np.uint16(10_000), ground), coords, DIMS)

median = tilefold.xarray.nanmedian(scenes, "time", where=~cloudy, dtype="float32")
spread = tilefold.xarray.nanquantile(scenes, [0.1, 0.9], "time", where=~cloudy, dtype="float32")
median, spread = dask.compute(median, spread)

corner = {"y": slice(8), "x": slice(8)}
expected = np.nanquantile(np.where(cloudy[corner], np.nan, scenes[corner]), [0.5, 0.1, 0.9], axis=0)
np.testing.assert_allclose([median[corner], *spread[corner]], expected, rtol=2**-23)
print(f"median {dict(median.sizes)}, quantiles {dict(spread.sizes)}; the checked pixels match NumPy")
