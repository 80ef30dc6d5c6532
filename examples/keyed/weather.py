"""Made-up daily temperatures on a grid, with a map of regions."""

import dask.array as da
import numpy as np
import xarray as xr

REGIONS = np.array(["coast", "desert", "forest", "highlands", "plain", "tundra"])


def daily_temperatures(years: int = 4, rows: int = 6, columns: int = 8) -> xr.Dataset:
    time = xr.date_range("1991-01-01", f"{1990 + years}-12-31")
    lat = np.linspace(20, 70, rows)
    summer = -np.cos(2 * np.pi * np.array(time.dayofyear) / 365.25)
    usual = (35 - lat[:, None] / 2 + 12 * summer[:, None, None]).astype(np.float32)
    weather = (
        da.random.default_rng(0).standard_normal((len(time), rows, columns), chunks=(-1, 8, 64)).astype(np.float32)
    )
    regions = REGIONS[np.add.outer(np.arange(rows) * 3 // rows * 2, np.arange(columns) * 2 // columns)]
    coords = {"time": time, "lat": lat, "lon": np.linspace(-10, 40, columns), "region": (("lat", "lon"), regions)}
    return xr.Dataset({"tasmax": (("time", "lat", "lon"), usual + 4 * weather, {"units": "degC"})}, coords)
