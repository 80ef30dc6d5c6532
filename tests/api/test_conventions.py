"""Defaults that people who come from NumPy, SciPy, pandas or astropy rely on, and errors that speak to them."""

import warnings

import dask.array as da
import numpy as np
import pandas as pd
import pint
import polars as pl
import pytest
import xarray as xr
from scipy import ndimage

import tilefold
import tilefold.numpy as tnp
import tilefold.xarray as tx
from reference import BF16


@pytest.mark.parametrize("dtype", ["u1", "f4"])
@pytest.mark.parametrize(("shape", "size"), [((300,), 2), ((9, 200), 4), ((40, 50), 14), ((3000,), 1400)])
def test_an_even_filter_is_scipys(dtype, shape, size):
    x = np.random.default_rng(0).integers(0, 256, shape).astype(dtype)
    np.testing.assert_array_equal(tilefold.median_filter(x, size), ndimage.median_filter(x, size), strict=True)


@pytest.mark.parametrize("wrap", [np.asarray, lambda x: da.from_array(x, 4)])
def test_a_filter_never_shows_what_is_hidden(wrap):
    def filtered(x, **options):
        return np.asarray(tilefold.median_filter(wrap(x), 3, where=x != 99, **options)).tolist()

    x = np.array([1, 99, 99, 99, 5, 6, 7, 8], "i2")
    assert np.isnan(filtered(x.astype("f4"))[2])
    assert filtered(x, fill_value=-1) == [1, 1, -1, 5, 6, 6, 7, 8]
    with pytest.raises(ValueError, match="fill_value"):
        filtered(x)
    with pytest.raises(ValueError, match="does not fit int16"):
        filtered(x, fill_value=0.5)
    # The hidden elements lie at the end of what a chunk borrows, and 32767 is no sign of an empty window.
    assert filtered(np.array([1, 2, 3, 99, 99, 32767, 7, 8], "i2"))[3:6] == [3, 32767, 32767]


def test_a_filter_masks_a_window_with_nothing_left():
    found = tilefold.median_filter(np.ma.masked_equal([1, 99, 99, 99, 5], 99), 3)
    assert found.tolist() == [1, 1, None, 5, 5]
    assert tilefold.median_filter(np.full(200, np.nan), 3, fill_value=2).tolist() == [2] * 200


@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame])
def test_a_data_frame_runs_down_its_rows(table):
    x = table({"a": [1.0, 4], "b": [2.0, 8]})
    assert tilefold.moving(x, "sum", 2)[1].tolist() == [5, 10]
    assert tilefold.grouped(x, "sum", [0, 0]).tolist() == [[5, 10]]
    assert tilefold.grouped(x, "sum", [0, 0], axis=-1).tolist() == [[3], [12]]


@pytest.mark.parametrize("dtype", ["i1", ">i4", "i8"])
def test_only_minus_one_means_no_group(dtype):
    assert tilefold.grouped([1.0, 2, 4], "sum", np.array([1, -1, 0], dtype)).tolist() == [4, 1]
    with pytest.raises(ValueError, match="labels has -2"):
        tilefold.grouped([1.0, 2, 4], "sum", np.array([1, -2, 0], dtype))


@pytest.mark.parametrize("narrow", [np.float16, BF16.type, np.float32, lambda share: np.array(share, ">f4")])
def test_a_narrow_proportion_is_its_shortest_decimal(narrow):
    x = np.arange(100.0) ** 2
    for share in (0.05, 0.1, 0.15, 0.2, 0.35, 0.45):
        assert tilefold.trimmed_mean(x, narrow(share)) == tilefold.trimmed_mean(x, share)


@pytest.mark.parametrize("shape", [(300, 200), (20, 5000)])
@pytest.mark.parametrize("dtype", ["f2", BF16], ids=str)
def test_clipping_bounds_reproduce_the_count(dtype, shape):
    x = np.random.default_rng(3).normal(0, 5, shape).astype(dtype)
    x[:, 0] = np.inf
    for sigma in (1.5, 1e6, (np.inf, 2)):
        found = tilefold.sigma_clipped(x, 1, sigma=sigma, keepdims=True)
        np.testing.assert_array_equal(((x >= found.lower) & (x <= found.upper)).sum(1, keepdims=True), found.count)


@pytest.mark.parametrize("repeats", [1, 1000])
def test_clipping_at_the_ends_of_the_range(repeats):
    found = tilefold.sigma_clipped(([1.5e308] * 8 + [-1.5e308] * 2) * repeats, sigma=2, maxiters=1)
    assert found.count == 8 * repeats and found.lower == pytest.approx(-0.9e308) and found.upper == np.finfo(float).max
    for spread in ("std", "mad"):  # which is 0 for one of these
        assert tilefold.sigma_clipped([3.0] * 5 * repeats, sigma=np.inf, spread=spread).count == 5 * repeats
        assert tilefold.sigma_clipped([3.0, 3, 3, 3, 1e9] * repeats, sigma=np.inf, spread=spread).count == 5 * repeats


def test_what_is_left_to_xarray_or_read_by_it_later():
    waves = xr.DataArray([1 + 1j, -9, 3], attrs={"_FillValue": -9, "add_offset": 10.0})
    assert tx.sum(waves).item() == 24 + 1j and not tx.sum(waves).attrs
    days = xr.DataArray([1.0, 3], attrs={"units": "days since 2000-01-01", "calendar": "noleap"})
    assert not tx.std(days).attrs and tx.mean(days).attrs == days.attrs


def test_quantities_that_would_be_misread():
    quantity = pint.UnitRegistry().Quantity
    with pytest.raises(ValueError, match="linear unit"):
        tx.std(xr.DataArray(quantity([1.0, 2], "dBm")))
    with pytest.raises(TypeError, match="q must be a number"), warnings.catch_warnings(action="ignore"):
        tilefold.quantile([1.0, 2], quantity(0.5, "percent"))


def test_correction_is_ddof():
    x = np.float16([0, 800] * 6)  # whose squares overflow in NumPy
    assert tnp.std(x, correction=1) == tnp.nanstd(x, correction=1) == tilefold.std(x, ddof=1) < np.inf
    with pytest.raises(ValueError, match="simultaneously"):
        tnp.var(x, ddof=1, correction=1)


@pytest.mark.parametrize(
    ("call", "advice"),
    [
        (lambda: tilefold.moving([1.0], "mean", 3, min_periods=1), "use min_count"),
        (lambda: tilefold.moving([1.0], "var", 3, correction=1), "use ddof"),
        (lambda: tilefold.moving([1.0], "mean", 3, nan_policy="omit"), "use skipna"),
        (lambda: tilefold.moving([1.0], "nanmean", 3), "each of which skips NaN"),
        (lambda: tilefold.grouped([1.0], "mean", [0], expected_groups=3), "use groups"),
        (lambda: tilefold.median_filter([1.0], 3, mode="wrap"), "use edges"),
        (lambda: tilefold.sum([1.0], dim=0), "use axis"),
        (lambda: tilefold.median_dim([1.0], keepdims=True), "use keepdim"),
        (lambda: tilefold.mean([1.0], mask=[True]), "use where, which is true for the elements to use"),
        (lambda: tilefold.sigma_clipped([1.0], max_iter=3), "use maxiters"),
        (lambda: tilefold.median([1.0], skipna=True), "use tilefold.nanmedian"),
        (lambda: tilefold.grouped([1.0], "mean", by=[0]), "use labels"),
        (lambda: tilefold.count([1.0], colour=3), "it takes x, axis"),
    ],
)
def test_another_librarys_word_is_answered_with_ours(call, advice):
    with pytest.raises((TypeError, ValueError), match=advice):
        call()


def test_a_window_far_longer_than_its_input():
    x = np.arange(50.0)
    assert tilefold.median_filter(x, 5001, edges="wrap")[0] in (24, 25)
    assert tilefold.moving(x, "max", 10**15, min_count=1).tolist() == x.tolist()
    for shape, size in [((50,), 10**6), ((10**4, 3), (1, 2000)), ((3, 3, 3), 200)]:
        with pytest.raises(ValueError, match="over the limit"):
            tilefold.median_filter(np.zeros(shape), size)


@pytest.mark.parametrize("clustered", [False, True])
def test_as_many_quantiles_as_elements(clustered, monkeypatch):
    monkeypatch.setattr("tilefold.cpu.select.long_bucket_plan._LEAST_KEPT_BYTES", 1 << 10)
    x = np.random.default_rng(0).normal(size=300_000)
    x[: 90_000 * clustered] *= 1e-12  # these share a bucket
    q = (np.arange(x.size) + 0.5) / x.size
    np.testing.assert_array_equal(tilefold.quantile(x, q, method="inverted_cdf"), np.sort(x))
