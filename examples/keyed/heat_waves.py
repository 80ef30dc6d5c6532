"""The heat-wave thresholds of each day of the year, from a window of five days in every year.

python examples/keyed/heat_waves.py [INPUT.zarr OUTPUT.zarr] [--cluster]
"""

import xarray as xr

import tilefold.xarray as tx
from from_files import main
from weather import daily_temperatures


def thresholds(climate: xr.Dataset) -> xr.Dataset:
    found = tx.grouped(climate["tasmax"], "quantile", "time.dayofyear", window={"time": 5}, q=[0.9, 0.95])
    return xr.Dataset({"threshold": found})


if __name__ == "__main__":
    main(thresholds, daily_temperatures)
