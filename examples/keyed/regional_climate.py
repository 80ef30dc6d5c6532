"""Each region's daily mean, weighted by area, and each place's median of every year and season.

python examples/keyed/regional_climate.py [INPUT.zarr OUTPUT.zarr] [--cluster]
"""

import numpy as np
import xarray as xr

import tilefold.xarray as tx
from from_files import main
from weather import daily_temperatures


def summaries(climate: xr.Dataset) -> xr.Dataset:
    temperature = climate["tasmax"]
    area = np.cos(np.deg2rad(climate["lat"]))
    regional = tx.grouped(temperature, "mean", "region", weights=area)
    seasonal = tx.grouped(temperature.drop_vars("region"), "median", ["time.year", "time.season"])
    return xr.Dataset({"regional_mean": regional, "seasonal_median": seasonal})


if __name__ == "__main__":
    main(summaries, daily_temperatures)
