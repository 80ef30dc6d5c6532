"""Summarise ten years of daily temperatures with xarray. The record is simulated, and has gaps."""

import numpy as np
import pandas as pd
import xarray as xr

rng = np.random.default_rng(0)
days = pd.date_range("2001", "2010-12-31")
values = 288 + 4 * rng.standard_normal((len(days), 50, 60), np.float32)
values.flat[rng.integers(values.size, size=values.size // 20)] = np.nan
heat = xr.DataArray(values, {"time": days}, ("time", "lat", "lon"), "temperature", {"units": "K"})

extremes = heat.quantile([0.05, 0.95], "time")
hot_days = heat.groupby("time.month").quantile(0.9)
months = heat.resample(time="MS").median()
baseline = heat.rolling(time=31, center=True, min_periods=15).median()

print(f"range {extremes[0].mean():.1f} to {extremes[1].mean():.1f} K, hot days above {hot_days.mean():.1f} K")
print(f"months vary by {months.std('time').mean():.2f} K, and the baseline by {baseline.std('time').mean():.2f} K")
