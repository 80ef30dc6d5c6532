"""Groups by several keys, over several dimensions and with a window, beside xarray's own."""

import subprocess
import sys
from pathlib import Path

import dask
import dask.array as da
import numpy as np
import pytest
import xarray as xr
from xarray.groupers import BinGrouper, SeasonGrouper, SeasonResampler, TimeResampler

import tilefold
import tilefold.xarray as tx
from reference_centres import least_sum, sum_of_distances

EXAMPLES = Path(__file__).parents[2] / "examples/keyed"


def climate(calendar="standard"):
    rng = np.random.default_rng(0)
    values = rng.standard_normal((3, 800, 4))
    values[rng.random(values.shape) < 0.1] = np.nan
    coords = {
        "time": xr.date_range("2000-01-01", periods=800, calendar=calendar),
        "lat": [10.0, 20, 30],
        "region": (("lon", "lat"), rng.choice(["north", "south", "sea"], (4, 3))),
    }
    return xr.DataArray(values, coords, ("lat", "time", "lon"), name="t")


@pytest.mark.parametrize(
    "by",
    [
        "region",
        ["time.year", "time.season"],
        ["region", "time.year"],
        {"lat": BinGrouper([0, 15, 16, 25])},
        {"time": SeasonGrouper(["DJFM", "MAMJ"])},
        {"time": SeasonResampler(["DJF", "MAM", "JJA", "SON"])},
        {"time": TimeResampler("MS"), "lat": BinGrouper([0, 15, 35])},
    ],
    ids=range(7),
)
def test_keys_are_as_in_xarray(by):
    x = climate()
    with xr.set_options(use_flox=False, use_numbagg=False):
        expected = x.groupby(by).median()
    for given in (x, x.chunk(time=100, lon=3)):
        found = tx.grouped(given, "median", by)
        # For the other keys, the order of xarray's own dimensions depends on whether it has flox.
        xr.testing.assert_allclose(found, expected, check_dim_order=isinstance(by, str))
    xr.testing.assert_allclose(tx.grouped(x.to_dataset(), "median", by)["t"], expected, check_dim_order=False)


def test_the_weighted_mean_of_each_region():
    x = climate()
    area = np.cos(np.deg2rad(x.lat))
    found = tx.grouped(x, "mean", x.region, weights=area)
    for region in found.region.values:
        expected = x.where(x.region == region).weighted(area).mean(["lat", "lon"])
        np.testing.assert_allclose(found.sel(region=region), expected, rtol=1e-11)


@pytest.mark.parametrize("calendar", ["standard", "360_day"])
@pytest.mark.parametrize("size", [4, 5])
def test_a_window_inside_groups(calendar, size):
    x = climate(calendar)[:1, :, :2]
    windows = x.rolling(time=size, center=True, min_periods=1).construct("window")
    expected = windows.groupby("time.dayofyear").quantile([0.1, 0.9], ["time", "window"]).transpose("quantile", ...)
    for given in (x, x.chunk(time=31)):
        found = tx.grouped(given, "quantile", "time.dayofyear", window={"time": size}, q=[0.1, 0.9])
        xr.testing.assert_allclose(found.drop_vars("region"), expected.drop_vars("region", errors="ignore"))


def test_one_month_reads_only_its_own_chunks():
    time = xr.date_range("1991-01-01", "2020-12-31")
    read = []

    def noting(chunk, block_id):
        read.append(block_id[0])
        return chunk

    values = da.arange(len(time), chunks=365).map_blocks(noting, meta=np.empty(0, int))
    x = xr.DataArray(values, {"time": time})
    with dask.config.set(scheduler="sync"):
        assert tx.grouped(x, "argmax", {"time": "MS"}).sel(time="1993-06-01").compute() == time.get_loc("1993-06-30")
        assert tx.moving(x, "count", {"time": "3D"}).sel(time="1993-06-01").compute() == 3
    assert set(read) <= {1, 2}


@pytest.mark.parametrize("axes", [(0, 2), (2, 0), (1, 2), (2, 0, 1)])
def test_labels_over_several_axes(axes):
    rng = np.random.default_rng(0)
    x = rng.standard_normal((4, 5, 6))
    labels = rng.integers(-1, 3, [x.shape[axis] for axis in axes])
    first = np.moveaxis(x, axes, range(len(axes)))
    each = np.stack([np.quantile(first[labels == group], [0.2, 0.7], axis=0) for group in range(3)], axis=1)
    expected = np.moveaxis(each, 1, 1 + sum(axis not in axes for axis in range(axes[0])))
    for given in (x, np.asfortranarray(x), da.from_array(x, 3)):
        np.testing.assert_allclose(tilefold.grouped(given, "quantile", labels, axes, q=[0.2, 0.7]), expected)


def test_min_count_and_nan_that_is_not_skipped():
    x, labels = np.array([1, 2, np.nan, 4, 5]), [0, 0, 1, 1, 2]
    np.testing.assert_array_equal(tilefold.grouped(x, "sum", labels, min_count=2), [3, np.nan, np.nan])
    np.testing.assert_array_equal(tilefold.grouped(x, "median", labels, skipna=False), [1.5, np.nan, 5])
    np.testing.assert_array_equal(tilefold.grouped(x, "argmax", labels, min_count=2, skipna=False), [1, 2, -1])
    np.testing.assert_array_equal(tilefold.grouped([1, 2, 3], "max", [0, 0, 1], min_count=2), [2, np.nan])
    assert tilefold.grouped([1, 2, 3], "max", [0, 0, 1], min_count=2, fill_value=-9).tolist() == [2, -9]
    assert tilefold.grouped(np.ma.array([1, 2, 3]), "sum", [0, 0, 1], min_count=2).tolist() == [3, None]


def test_bad_keys():
    x = climate()
    with pytest.raises(ValueError, match="other labels"):
        tx.grouped(x, "mean", x.region.assign_coords(lat=[1.0, 2, 3]))
    with pytest.raises(ValueError, match="each of the input's labels"):
        tx.grouped(x, "mean", "region", weights=x.lat.assign_coords(lat=[1.0, 2, 3]))
    with pytest.raises(ValueError, match="combinations"):
        tx.grouped(x, "mean", [x.time.rename(f"key{number}") for number in range(7)])
    with pytest.raises(ValueError, match="the groups lie along"):
        tx.grouped(x, "mean", "region", window={"time": 3})
    with pytest.raises(ValueError, match="one axis"):
        tx.grouped(x, "argmax", "region")


@pytest.mark.slow
@pytest.mark.parametrize("flags", [[], pytest.param(["--cluster"], marks=pytest.mark.repeats)], ids=str)
def test_the_examples_agree_with_the_usual_tools(flags, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    import from_files
    import geomedian_composite
    import weather

    def run(script, given):
        source, target = tmp_path / f"{script}_in.zarr", tmp_path / f"{script}_out.zarr"
        from_files.save(given, source)
        subprocess.run([sys.executable, EXAMPLES / f"{script}.py", source, target, *flags], check=True)
        return xr.open_zarr(target).load()

    given = weather.daily_temperatures(2, 3, 2).load()
    x = given["tasmax"]
    windows = x.rolling(time=5, center=True, min_periods=1).construct("window")
    expected = windows.groupby("time.dayofyear").quantile([0.9, 0.95], ["time", "window"])
    np.testing.assert_allclose(run("heat_waves", given)["threshold"], expected.transpose("quantile", ...), atol=1e-5)

    found = run("regional_climate", given)
    coast = x.where(x.region == "coast").weighted(np.cos(np.deg2rad(x.lat))).mean(["lat", "lon"])
    np.testing.assert_allclose(found["regional_mean"].sel(region="coast"), coast, atol=1e-5)
    seasonal = x.groupby(["time.year", "time.season"]).median().transpose("year", "season", ...)
    np.testing.assert_allclose(found["seasonal_median"], seasonal, atol=1e-5)

    scenes = geomedian_composite.made_up_scenes(2, 3).load()
    centre = run("geomedian_composite", scenes)["geomedian"].values[:, 1, 2]
    points = scenes["reflectance"].values[scenes["clear"].values[:, 1, 2], :, 1, 2].astype(float)
    assert sum_of_distances(points, centre) <= least_sum(points) * (1 + 1e-6)
