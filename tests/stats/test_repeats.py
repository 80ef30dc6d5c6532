"""Weights count as repeats, on every front."""

import dask.array as da
import numpy as np
import pytest
import torch
import xarray as xr

import samples
import tilefold
import tilefold.xarray as tx
from tilefold.cli import main

Q = [0, 0.1, 0.5, 0.75, 1]
OPTIONS = {"var": {"ddof": 1}, "std": {}, "quantile": {"q": Q}, "nanquantile": {"q": Q}}


def of_repeats(name, x, weights, axis, where=None):
    options = OPTIONS[name] | ({"method": "inverted_cdf"} if "quantile" in name else {})
    mask = None if where is None else np.repeat(where, weights, axis)
    return getattr(tilefold, name)(np.repeat(x, weights, axis), axis=axis, where=mask, **options)


def assert_close(found, expected):
    assert found.dtype == expected.dtype
    np.testing.assert_allclose(found, expected, rtol=2e-7 if found.dtype == "f4" else 1e-12)


@pytest.mark.parametrize("name", OPTIONS)
@pytest.mark.parametrize("dtype", ["f4", "f8", "i8"])
def test_whole_weights_are_repeats(name, dtype):
    rng = np.random.default_rng(0)
    for shape, axis in [((37, 70), 0), ((5, 301), 1), ((40_001, 2), 0)]:
        for pattern, nan_share in [("random", 0), ("few values", 0.002)]:
            x = samples.values(dtype, shape, pattern, nan_share)
            weights = rng.integers(0, 4, shape[axis])
            for where in (None, rng.random(shape) < 0.7):
                found = getattr(tilefold, name)(x, axis=axis, weights=weights, where=where, **OPTIONS[name])
                assert_close(found, of_repeats(name, x, weights, axis, where))


@pytest.mark.parametrize("length", [50, 50_000])
def test_quantiles_are_numpys(length):
    rng = np.random.default_rng(0)
    x, weights, q = rng.standard_normal((2, 3, length)), rng.random((2, 3, length)), rng.random((5, 8))
    expected = np.quantile(x, q, -1, weights=weights, method="inverted_cdf")
    np.testing.assert_array_equal(tilefold.quantile(x, q, -1, weights=weights), expected)


def test_the_spread_is_accurate_whatever_the_sizes():
    x = np.array([1e30, 1e9 + 1, 1e9 + 2, 1e9 + 3, 1e9 + 4])
    assert tilefold.var(x, weights=[1e-90, 1, 1, 1, 1]) == pytest.approx(1.25, rel=1e-12)
    for size in (1e-200, 1e200):
        for weight in (1e-300, 1e250):
            assert tilefold.std([-size, size], weights=[weight] * 2) == pytest.approx(size, rel=1e-12, abs=0)
    assert tilefold.var([1, np.inf, 3], weights=[1, 0, 1]) == 1


def test_weights_change_only_the_mean_of_what_clipping_leaves():
    rng = np.random.default_rng(0)
    x = samples.values("f4", (25, 8, 9), nan_share=0.05) ** 3
    weights = rng.integers(0, 5, 25)
    plain = tilefold.sigma_clipped(x, 0, sigma=2)
    is_left = (x >= plain.lower) & (x <= plain.upper)
    means = np.average(np.where(is_left, x, 0).astype("f8"), 0, is_left * weights[:, None, None])
    for given in (x, list(x), da.from_array(x, 4)):
        found = tilefold.sigma_clipped(given, 0, sigma=2, weights=weights)
        np.testing.assert_allclose(found.mean, means, rtol=2e-7)
        np.testing.assert_array_equal(np.array(found[1:]), np.array(plain[1:]))


@pytest.mark.parametrize("name", OPTIONS)
def test_every_front(name, tmp_path, monkeypatch):
    x = samples.values("f4", (12, 5, 70))
    weights = np.arange(12) % 3
    expected = of_repeats(name, x, weights, 0)
    for given in (list(x), da.from_array(x, (5, 2, 70)), np.ma.array(x), torch.from_numpy(x)):
        own = torch.from_numpy(weights) if isinstance(given, torch.Tensor) else weights
        assert_close(np.asarray(getattr(tilefold, name)(given, axis=0, weights=own, **OPTIONS[name])), expected)
    labelled = xr.DataArray(x, dims=("time", "y", "x"))
    found = getattr(tx, name)(labelled, dim="time", weights=xr.DataArray(weights, dims="time"), **OPTIONS[name])
    assert_close(found.values, expected)

    monkeypatch.chdir(tmp_path)
    np.save("x.npy", x)
    np.save("weights.npy", weights)
    own = [word for key, value in OPTIONS[name].items() for word in (f"--{key}", str(value))]
    assert main([name, "x.npy", "--axis", "0", "--weights", "weights.npy", "-o", "out.npy", *own]) == 0
    assert_close(np.load("out.npy"), expected)


@pytest.mark.parametrize("name", ["mean", "var", "quantile"])
def test_in_groups(name):
    rng = np.random.default_rng(0)
    x = samples.values("f4", (40, 40), nan_share=0.1)
    labels, weights = rng.integers(-1, 5, 40), rng.integers(0, 4, 40)
    options = OPTIONS.get(name, {})
    plain_options = options | ({"method": "inverted_cdf"} if name == "quantile" else {})
    for data in (x, x[0]):
        repeated = np.repeat(data, weights, 0), name, np.repeat(labels, weights)
        expected = tilefold.grouped(*repeated, 0, groups=7, **plain_options)
        for given in (data, da.from_array(data, 9)):
            found = tilefold.grouped(given, name, labels, 0, groups=7, weights=weights, **options)
            assert_close(np.asarray(found), expected)


@pytest.mark.parametrize("bad", [-1, np.nan, np.inf])
def test_a_bad_weight_is_refused_unless_it_is_hidden(bad):
    x, weights = np.arange(3.0), np.array([1, bad, 1])
    calls = [
        lambda x, **options: tilefold.var(x, **options),
        lambda x, **options: tilefold.quantile(x, 1, **options) / 2,
        lambda x, **options: tilefold.sigma_clipped(x, **options).mean,
        lambda x, **options: tilefold.grouped(x, "mean", [0, 0, 0], **options),
    ]
    for call in calls:
        for given in (x, da.from_array(x, 2)):
            with pytest.raises(ValueError, match="count as repeats"):
                np.asarray(call(given, weights=weights))
            assert np.asarray(call(given, weights=weights, where=[True, False, True])) == 1
    with pytest.raises(ValueError, match="count as repeats"):
        tx.std(xr.DataArray(x), weights=xr.DataArray(weights))


def test_what_takes_no_weights():
    with pytest.raises(ValueError, match="only be 'inverted_cdf'"):
        tilefold.quantile([1, 2], 0.5, weights=[1, 1], method="linear")
    with pytest.raises(TypeError, match=r"q=0\.5"):
        tilefold.grouped([1, 2], "median", [0, 0], weights=[1, 1])
    with pytest.raises(RuntimeError, match="no gradient"):
        tilefold.var(torch.ones(2, requires_grad=True), weights=torch.ones(2))
