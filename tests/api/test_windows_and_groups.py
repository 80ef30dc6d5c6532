"""Moving windows and groups beside pandas, SciPy and xarray, and on every front."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import scipy.ndimage
import torch
import xarray as xr
from astropy.io import fits
from numpy.testing import assert_allclose, assert_array_equal

import tilefold
import tilefold.xarray as tx
from reference import assert_same_bits
from tilefold.cli import main
from tilefold.stats import IN_EVERY_SCOPE

RNG = np.random.default_rng(0)
X = np.where(RNG.random((5, 90, 40)) < 0.1, np.nan, RNG.standard_normal((5, 90, 40)))
LABELS = RNG.integers(-1, 6, 90)
CUBE = xr.DataArray(X, {"time": pd.date_range("2025-01-01", periods=90, freq="5D"), "y": range(5)}, ("y", "time", "x"))


@pytest.mark.parametrize("name", ["count", "sum", "mean", "min", "max", "median"])
@pytest.mark.parametrize(("window", "center"), [(6, False), (6, True), (2001, True)])
def test_beside_pandas(name, window, center):
    series = pd.Series(X.ravel())
    expected = getattr(series.rolling(window, 0 if name == "count" else 3, center), name)()
    assert_allclose(tilefold.moving(series, name, window, center=center, min_count=3), expected, atol=1e-11)
    labels = np.arange(X.size) ** 2 % window
    expected = getattr(series.groupby(labels), name)()
    assert_allclose(tilefold.grouped(series, name, labels)[expected.index], expected, atol=1e-11)


@pytest.mark.parametrize("edges", ["reflect", "mirror", "nearest", "wrap"])
@pytest.mark.parametrize("size", [3, (1, 5, 7), (3, 37, 25)])
def test_filter_is_scipys(edges, size):
    x = RNG.integers(0, 60_000, (3, 40, 50), "u2")
    assert_same_bits(tilefold.median_filter(x, size, edges=edges), scipy.ndimage.median_filter(x, size, mode=edges))


def test_a_window_too_wide_for_scratch():
    x = RNG.integers(0, 1000, 700_000)
    sums = np.cumsum(x)
    assert_array_equal(tilefold.moving(x, "sum", 300_000)[300_000:], sums[300_000:] - sums[:-300_000])
    distinct = RNG.permutation(x.size)  # Among ties, a median hardly changes with one element more or less.
    medians = tilefold.moving(distinct, "median", 100_000)
    for end in range(100_000, x.size, 54_321):
        assert medians[end - 1] == np.median(distinct[end - 100_000 : end])


def test_same_bits_on_any_number_of_threads(threads):
    x, found = RNG.standard_normal(400_000), []
    for count in (1, 5):
        threads(count)
        found.append(
            np.append(tilefold.moving(x, "std", 37, min_count=1), tilefold.grouped(x, "sum", np.arange(x.size) % 7))
        )
    assert_same_bits(*found)


@pytest.mark.parametrize("edges", ["shrink", "reflect", "mirror", "nearest", "wrap"])
@pytest.mark.parametrize(("window", "center"), [((25, 3), False), ((24, 1), True), ((200, 4), True)])
def test_dask_windows_longer_than_a_chunk(edges, window, center):
    options = {"center": center, "edges": edges, "min_count": 2, "where": LABELS[:, None] > 0}
    lazy = tilefold.moving(da.from_array(X[:2], (1, 7, 16)), "median", window, (1, 2), **options)
    assert_array_equal(lazy.compute(), tilefold.moving(X[:2], "median", window, (1, 2), **options), strict=True)


def test_other_inputs():
    for call in (lambda x: tilefold.grouped(x, "mad", LABELS, 1, groups=7), lambda x: tilefold.median_filter(x, 3)):
        expected, masked = call(X), np.ma.masked_invalid(X)
        for found in (call(da.from_array(X, 20)).compute(), call(torch.tensor(X)).numpy(), call(list(X))):
            assert_array_equal(found, expected, strict=True)
        assert_array_equal(call(masked).mask, np.isnan(expected))
        assert_array_equal(call(da.from_array(masked, 20, asarray=False)).compute().mask, np.isnan(expected))
        with pytest.raises(RuntimeError, match="has no gradient"):
            call(torch.tensor(X, requires_grad=True))


@pytest.mark.parametrize("x", [CUBE, CUBE.chunk(time=20), xr.Dataset({"a": CUBE})], ids=["array", "lazy", "dataset"])
def test_xarray_forms(x):
    eager, gappy = x.compute(), x.drop_isel(time=range(20, 40))
    rolling = eager.rolling(time=8, x=3, center=True, min_periods=5).mean()
    xr.testing.assert_allclose(tx.moving(x, "mean", {"time": 8, "x": 3}, center=True, min_count=5), rolling)
    for by in (
        "time.month",
        "time.season",
        xr.DataArray(np.where(LABELS < 0, np.nan, LABELS), dims="time", name="kind"),
    ):
        xr.testing.assert_allclose(tx.grouped(x, "median", by), eager.groupby(by).median())
    xr.testing.assert_allclose(tx.grouped(gappy, "max", {"time": "MS"}), gappy.compute().resample(time="MS").max())


def test_the_command_keeps_the_header(tmp_path):
    x = RNG.integers(0, 60_000, (20, 30), "u2")
    fits.writeto(tmp_path / "x.fits", x, fits.Header({"OBJECT": "M31", "CRPIX1": 7.0}))
    assert main(["filter", str(tmp_path / "x.fits"), "--size", "3x5", "-o", str(tmp_path / "y.fits")]) == 0
    found, header = fits.getdata(tmp_path / "y.fits", header=True)
    assert_same_bits(found, scipy.ndimage.median_filter(x, (3, 5)))
    assert (header["OBJECT"], header["CRPIX1"]) == ("M31", 7)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda x: tilefold.moving(x, "mean", 0), ValueError, "window is 0"),
        (lambda x: tilefold.moving(x, "mean", (2, 2)), ValueError, "has 2 sizes"),
        (lambda x: tilefold.moving(x, "mode", 2), ValueError, "one of mean, max"),
        (lambda x: tilefold.moving(x, "mean", 2, min_count=3), ValueError, "min_count is 3"),
        (lambda x: tilefold.moving(x, "mean", 2, ddof=1), TypeError, "no option ddof"),
        (lambda x: tilefold.moving(x, "quantile", 2), TypeError, "needs the option q"),
        (lambda x: tilefold.moving(x, "mad", 2, skipna=False), ValueError, "always skips NaN"),
        (lambda x: tilefold.moving(np.broadcast_to(1, (2**50,)), "sum", 2), ValueError, "the result, of shape"),
        (lambda x: tilefold.median_filter(x, 10**12), ValueError, "over the limit"),
        (lambda x: tilefold.moving(x, "mean", 3, edges="constant"), ValueError, "edges is 'constant'"),
        (lambda x: tilefold.grouped(x, "sum", [0, 1]), ValueError, "labels has shape"),
        (lambda x: tilefold.grouped(x, "sum", [0.0, 1, 2]), TypeError, "labels has type float64"),
        (lambda x: tilefold.grouped(x, "sum", [0, 1, 2], groups=2), ValueError, "groups is 2"),
        (lambda x: tilefold.grouped(x, "sum", [0, 1, 2**50]), ValueError, "groups, of shape"),
        (lambda x: tilefold.grouped(pd.Series(x), "sum", pd.Series(x, [2, 1, 0])), ValueError, "different indexes"),
        (lambda x: tilefold.moving(x, "mean", 2, center={"time": False}), TypeError, "center is"),
        (lambda x: tilefold.moving(x, "mean", 2, fill_value=0), TypeError, "has no option fill_value"),
        (lambda x: tx.grouped(CUBE, "sum", xr.DataArray(LABELS, dims="time", name="y")), ValueError, "rename by"),
        (lambda x: tilefold.grouped(x, "max", [0, 0, 2]), ValueError, "fill_value="),
    ],
)
def test_bad_arguments_are_named(call, error, words):
    with pytest.raises(error, match=words):
        call([1, 2, 3])


@pytest.mark.parametrize("shape", [(4,), (2, 4)])
def test_an_empty_group_of_integers_is_named_with_a_remedy_that_groups_take(shape):
    with pytest.raises(ValueError, match=r"group 1 is empty.*fill_value=") as caught:
        tilefold.grouped(np.ones(shape, int), "max", [0, 0, 2, 2])
    assert "initial" not in str(caught.value)


@pytest.mark.parametrize("function", [tilefold.moving, tilefold.grouped])
def test_the_help_names_every_statistic_of_windows_and_groups(function):
    assert [name for name in IN_EVERY_SCOPE if f'"{name}"' not in function.__doc__] == []
