"""A cloud-free composite of satellite scenes, whose bands stay consistent with each other.

python examples/keyed/geomedian_composite.py [INPUT.zarr OUTPUT.zarr] [--cluster]
"""

import dask.array as da
import numpy as np
import xarray as xr

import tilefold.xarray as tx
from from_files import main

BANDS = ["blue", "green", "red", "nir", "swir1", "swir2"]


def made_up_scenes(rows: int = 12, columns: int = 16) -> xr.Dataset:
    """The cloud mask misses one cloud in ten."""
    rng = da.random.default_rng(0)
    time = xr.date_range("2025-01-03", periods=36, freq="10D")
    ground = np.array([400, 700, 600, 3000, 1800, 1000])[:, None, None]
    light = rng.normal(1, 0.1, (len(time), 1, rows, columns), chunks=(-1, 1, 128, 128))
    noise = rng.normal(0, 60, (len(time), len(BANDS), rows, columns), chunks=(-1, -1, 128, 128))
    cloudiness = rng.random((len(time), rows, columns), chunks=(-1, 128, 128))
    reflectance = (ground * light + noise + 6000 * (cloudiness[:, None] < 0.3)).clip(1).astype(np.uint16)
    variables = {
        "reflectance": (("time", "band", "y", "x"), reflectance),
        "clear": (("time", "y", "x"), cloudiness > 0.27),
    }
    return xr.Dataset(variables, {"time": time, "band": BANDS})


def composite(scenes: xr.Dataset) -> xr.Dataset:
    return xr.Dataset({"geomedian": tx.geomedian(scenes["reflectance"], "time", "band", where=scenes["clear"])})


if __name__ == "__main__":
    main(composite, made_up_scenes)
