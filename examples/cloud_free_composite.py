"""A year of satellite scenes, reduced to monthly composites, a rolling baseline and the year's summary.

Needs the `dask` and `xarray` extras.

python examples/cloud_free_composite.py [SIDE]        # a real tile is 2048
"""

import sys

import numpy as np
import xarray as xr

import tilefold.xarray as tx

DATES = np.datetime64("2025-01-03", "ns") + np.arange(73) * np.timedelta64(5, "D")
DIMS = "time", "band", "y", "x"


def observe(side: int) -> tuple[xr.DataArray, xr.DataArray, np.ndarray]:
    """The scenes, where they are clear, and the date on which each field is greenest."""
    rng, field = np.random.default_rng(0), np.arange(side) * 6 // side
    peak, soil = (rng.integers(*ends, (6, 6))[np.ix_(field, field)] for ends in [(20, 50), (600, 1800)])
    scenes = rng.integers(0, 20, (73, 4, side, side), np.uint16) + soil.astype(np.uint16)
    scenes[:, 3] += (3000 - 60 * abs(np.arange(73)[:, None, None] - peak).clip(max=45)).astype(np.uint16)
    puffs = np.arange(side) * 16 // side
    cloudy = (rng.random((73, 16, 16)) < 0.4)[:, puffs[:, None], puffs].copy()
    np.copyto(scenes, 10_000, where=cloudy[:, None])
    coords = {"time": DATES, "band": ["blue", "green", "red", "nir"]}
    return xr.DataArray(scenes, coords, DIMS), xr.DataArray(~cloudy, {"time": DATES}, ("time", "y", "x")), peak


def composite(scenes: xr.DataArray, clear: xr.DataArray) -> xr.Dataset:
    nir = scenes.sel(band="nir", drop=True)
    return xr.Dataset(
        {
            "monthly": tx.grouped(scenes, "median", "time.month", where=clear, dtype="float32"),
            "baseline": tx.moving(nir, "median", {"time": 9}, center=True, min_count=1, where=clear),
            "median": tx.median(scenes, "time", where=clear, dtype="float32"),
            "range": tx.quantile(scenes, [0.1, 0.9], "time", where=clear, dtype="float32"),
            "spread": tx.std(scenes, "time", where=clear, dtype="float32"),
            "greenest": tx.argmax(nir, "time", where=clear),
        }
    )


if __name__ == "__main__":
    scenes, clear, peak = observe(int(sys.argv[1]) if sys.argv[1:] else 24)
    # Whole in time, so that no data has to move between chunks.
    result = composite(scenes.chunk(band=1, y=512, x=512), clear).compute()
    print(dict(result.sizes))
    assert all(tx.max(result[name]) < 10_000 for name in ("monthly", "baseline", "range"))
    assert tx.median(abs(result["greenest"] - peak)) <= 1
    print("no cloud is left, and the greenest dates match those that were planted")
