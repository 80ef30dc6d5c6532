"""`tilefold.xarray` beside xarray's own methods: values, names, coordinates, indexes and attributes."""

import pickle

import dask
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import tilefold.xarray as tx

xr.set_options(use_numbagg=False, use_bottleneck=False, use_flox=False)
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning:(numpy|xarray)")

SHARED = "mean", "sum", "min", "max", "median", "std", "var"
DAYS = np.array(["2021-03-01", "2021-03-01T05", "2021-03-03", "2021-03-03T09"], "M8[ns]")
SERIES = xr.DataArray([1, np.nan, 8, 3], {"time": DAYS})


def random_object(rng):
    """A DataArray or a Dataset, with gaps in time, and a plain, a renamed or a two-level index of stations."""
    hours = np.sort(rng.choice(24 * 6, 7, replace=False))
    coords = {
        "time": ("time", DAYS[0] + hours * np.timedelta64(1, "h"), {"axis": "T"}),
        "kind": ("time", rng.integers(0, 3, 7), {"note": "kind"}),
        "code": ("station", ["u", "v", "w"], {"note": "code"}),
        "height": ("station", [5, 5, 9]),
        "crs": ((), 4326, {"note": "crs"}),
    }
    values = rng.integers(-50, 50, (7, 3, 2)).astype(rng.choice(["f8", "i2"]))
    if values.dtype == "f8":
        values[rng.random(values.shape) < 0.25] = np.nan
    array = xr.DataArray(values, coords, ("time", "station", "band"), rng.choice([None, "rain"]), {"source": "gauge"})
    array = array.transpose(*rng.permutation(array.dims).tolist())
    array = [array, array.set_xindex("code"), array.set_index(station=["code", "height"])][rng.integers(3)]
    if rng.random() < 0.5:
        return array
    return xr.Dataset({"rain": array, "wind": ("time", rng.random(7), {"note": "wind"})}, attrs={"title": "storm"})


def refuse_to_compute(*arguments, **keywords):
    raise AssertionError("a lazy input was computed")


def check(rng, x, ours, expected):
    """Compare all but the values' last bits, for an eager input or a lazy one."""
    is_lazy = rng.random() < 0.3
    given = x.chunk(time=3).assign_coords(x.coords) if is_lazy else x
    with dask.config.set(scheduler=refuse_to_compute):
        found = ours(given)
    assert not is_lazy or dask.is_dask_collection(found)
    found = found.compute()
    xr.testing.assert_allclose(found, expected, rtol=1e-12, atol=1e-12)
    is_dataset = isinstance(found, xr.Dataset)
    values = {name: expected[name].data for name in found} if is_dataset else expected.data
    xr.testing.assert_identical(found.copy(data=values), expected)
    assert {name: type(index) for name, index in found.xindexes.items()} == {
        name: type(index) for name, index in expected.xindexes.items()
    }


@pytest.mark.parametrize("name", SHARED)
def test_reductions(name):
    rng = np.random.default_rng(SHARED.index(name))
    for _ in range(10):
        x = random_object(rng)
        dim = ["time", "station", ["time", "band"], ...][rng.integers(4)]
        if dim == "station" and name in ("std", "var"):
            dim = "time"  # xarray turns a variable without the dimension into zeros, where we pass it through.
        options = {"skipna": rng.choice([None, True, False]), "keep_attrs": bool(rng.integers(2))}
        expected = getattr(x, name)(dim, **options)
        check(rng, x, lambda x: getattr(tx, name)(x, dim, **options), expected)  # noqa: B023


@pytest.mark.parametrize("name", [*SHARED, "count"])
def test_groups_and_gaps(name):
    rng = np.random.default_rng(len(name))
    for by in ("kind", "time.day", {"time": "12h"}, {"time": "D"}):
        x = random_object(rng)
        options = {"keep_attrs": False}
        if name != "count":
            options = {"skipna": rng.choice([None, False]), "keep_attrs": bool(rng.integers(2))}
        expected = getattr(x.resample(by) if isinstance(by, dict) else x.groupby(by), name)(**options)
        check(rng, x, lambda x: tx.grouped(x, name, by, **options), expected)  # noqa: B023


@pytest.mark.parametrize("name", SHARED)
def test_windows(name):
    rng = np.random.default_rng(len(name))
    for window in ({"time": 3}, {"time": 2, "station": 3}, {"station": 2}):
        x = random_object(rng).astype(float)
        center, keep_attrs = rng.integers(2, size=2).astype(bool).tolist()
        least = rng.choice([None, 1, 2, int(np.prod(list(window.values())))])
        expected = getattr(x.rolling(window, least, center), name)(keep_attrs=keep_attrs)
        options = {"center": center, "min_count": least, "keep_attrs": keep_attrs}
        check(rng, x, lambda x: tx.moving(x, name, window, **options), expected)  # noqa: B023


@pytest.mark.parametrize("skipna", [None, True, False])
def test_skipna_everywhere(skipna):
    skips = skipna is not False
    weights = xr.DataArray([1.0, 2, 3, 4], dims="time")
    xr.testing.assert_identical(tx.quantile(SERIES, [0.5], skipna=skipna), SERIES.quantile([0.5], skipna=skipna))
    xr.testing.assert_identical(tx.argmax(SERIES, "time", skipna=skipna), SERIES.argmax("time", skipna=skipna))
    xr.testing.assert_identical(tx.reduce(SERIES, "prod", skipna=skipna), SERIES.prod(skipna=skipna))
    xr.testing.assert_allclose(tx.average(SERIES, weights, skipna=skipna), SERIES.weighted(weights).mean(skipna=skipna))
    assert tx.median_dim(SERIES, "time", skipna=skipna).indices == (3 if skips else 1)
    assert tx.topk(SERIES, 1, "time", skipna=skipna).indices == (2 if skips else 1)
    assert tx.grouped(SERIES, "argmax", "time.day", skipna=skipna).values.tolist() == [0 if skips else 1, 2]
    sums = tx.moving(SERIES, "sum", {"time": 2}, min_count=1, skipna=skipna)
    np.testing.assert_array_equal(sums, [1, 1, 8, 11] if skips else [1, np.nan, np.nan, 11])


def test_a_hidden_nan_spoils_nothing():
    options = {"where": SERIES.notnull(), "skipna": False}
    assert tx.grouped(SERIES, "sum", "time.day", **options).values.tolist() == [1, 11]
    assert tx.moving(SERIES, "sum", {"time": 2}, min_count=1, **options).values.tolist() == [1, 1, 8, 11]


@pytest.mark.parametrize("dtype", ["i2", "i4", "?", "f4"])
@pytest.mark.parametrize("name", ["max", "sum", "count"])
def test_a_gap_promotes_the_type_as_xarray_does(name, dtype):
    x = SERIES.fillna(0).astype(dtype)
    expected = getattr(x.resample(time="D"), name)()
    np.testing.assert_array_equal(tx.grouped(x, name, {"time": "D"}).data, expected.data, strict=True)


def test_fill_value_fills_a_gap():
    found = tx.grouped(SERIES.fillna(0).astype("i2"), "max", {"time": "D"}, fill_value=-1)
    np.testing.assert_array_equal(found.data, np.int16([1, -1, 8]), strict=True)


@pytest.mark.parametrize("least", [1, 2, 4])
def test_min_count(least):
    xr.testing.assert_identical(tx.sum(SERIES, min_count=least), SERIES.sum(min_count=least))
    assert tx.sum(xr.DataArray(DAYS[1:] - DAYS[0]), min_count=least).isnull() == (least > 3)
    expected = SERIES.resample(time="D").sum(min_count=least)
    xr.testing.assert_identical(tx.grouped(SERIES, "sum", {"time": "D"}, min_count=least), expected)


@pytest.mark.filterwarnings("ignore:No index created")
def test_groups_of_special_keys():
    stacked = xr.DataArray(np.arange(6.0).reshape(2, 3), {"a": [1, 2], "b": list("xyz")}).stack(cell=["a", "b"])
    noleap = SERIES.assign_coords(time=xr.date_range("2001-02-27", periods=4, freq="20D", calendar="noleap"))
    for x, by in [(stacked, "cell"), (stacked, "b"), (xr.DataArray([5.0, 7], dims="x"), "x"), (noleap, "time.month")]:
        xr.testing.assert_identical(tx.grouped(x, "sum", by), x.groupby(by).sum())
    xr.testing.assert_identical(tx.grouped(noleap, "max", {"time": "10D"}), noleap.resample(time="10D").max())
    data = xr.Dataset({"rain": SERIES, "kind": ("time", [1, 1, 0, 0])})
    xr.testing.assert_identical(tx.grouped(data, "quantile", "kind", q=0.5), data.groupby("kind").quantile(0.5))


def test_an_index_that_is_not_pandas():
    index = xr.indexes.RangeIndex.arange(0.0, 1.5, 0.5, dim="x")
    x = (SERIES * xr.DataArray([1.0, 2, 3], dims="x")).assign_coords(xr.Coordinates.from_xindex(index))
    for found in (tx.mean(x, "time", where=x > 1), tx.grouped(x, "sum", "time.day"), tx.moving(x, "sum", {"x": 2})):
        assert isinstance(found.xindexes["x"], xr.indexes.RangeIndex)


@pytest.mark.parametrize("name", ["mean", "max", "count"])
def test_dates_durations_and_complex_numbers_are_kept(name):
    data = xr.Dataset({"rain": SERIES, "seen": ("time", DAYS), "lag": ("time", DAYS - DAYS[0])})
    if name != "max":
        data["wave"] = SERIES * 1j
    xr.testing.assert_identical(getattr(tx, name)(data, "time"), getattr(data, name)("time"))
    xr.testing.assert_identical(tx.grouped(data, name, {"time": "D"}), getattr(data.resample(time="D"), name)())
    wet = SERIES < 5
    expected = getattr(data.isel(time=wet), name)("time")
    xr.testing.assert_identical(getattr(tx, name)(data, "time", where=wet), expected)


def test_nullable_integers_skip_na():
    x = xr.DataArray(pd.array([1, None, 4], "Int64"), dims="t")
    assert tx.sum(x) == 5
    assert tx.sum(x, skipna=False).isnull()


def test_xarrays_option_is_the_default_of_keep_attrs():
    x = SERIES.assign_attrs(source="gauge")
    with xr.set_options(keep_attrs=False):
        assert tx.mean(x).attrs == {}
        assert tx.mean(x, keep_attrs=True).attrs == x.attrs


@pytest.mark.parametrize("name", ["moving", "grouped", "reduce", "mean"])
def test_pickles_name_the_public_module(name):
    written = f"ctilefold.xarray\n{name}\np0\n.".encode()
    assert pickle.dumps(getattr(tx, name), 0) == written
    assert pickle.loads(written) is getattr(tx, name)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: tx.moving(SERIES, "mean", {"time": 2}, min_periods=1), TypeError, "use min_count"),
        (lambda: tx.moving(SERIES, "mean", {"time": 2}, axis=0), TypeError, "in window"),
        (lambda: tx.moving(SERIES, "mean", {"time": 2}, min_count=3), ValueError, "min_count is 3"),
        (lambda: tx.grouped(SERIES, "mean", "time.day", dim="time"), TypeError, "in by"),
        (lambda: tx.mean(SERIES, axis=0), TypeError, "in dim"),
        (lambda: tx.reduce(SERIES, "sum", keepdims=True), TypeError, "expand_dims"),
        (lambda: tx.reduce(SERIES, "sum", ddof=1), TypeError, "no option ddof"),
        (lambda: tx.grouped(SERIES, "sum", "time.day", ignore_nan=True), TypeError, "use skipna"),
        (lambda: tx.quantile(SERIES, 0.5, interpolation="lower"), TypeError, "use method"),
        (lambda: tx.nanmedian(SERIES, skipna=False), ValueError, "use median"),
        (lambda: tx.mean(SERIES, skipna="no"), TypeError, "skipna is 'no'"),
        (lambda: tx.mean(SERIES, where=SERIES), TypeError, "must be boolean"),
        (lambda: tx.var(SERIES.time), TypeError, "datetime64"),
    ],
)
def test_mistakes_name_our_word(call, error, words):
    with pytest.raises(error, match=words):
        call()
