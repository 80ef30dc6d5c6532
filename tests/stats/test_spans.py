"""Windows along times and within labels, against the plain statistic of each window's own elements."""

import datetime

import cftime
import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr

import samples
import tilefold
import tilefold.xarray as tx
from table import scoped_options_of
from tilefold.core.scopes import Window
from tilefold.stats import IN_EVERY_SCOPE

LENGTH = 400
RNG = np.random.default_rng(0)
TIMES = np.cumsum(RNG.choice([0, 1, 1, 2, 40], LENGTH, p=[0.2, 0.3, 0.3, 0.18, 0.02]))
LABELS = RNG.integers(-1, 4, LENGTH)


def covered(window, along=None, within=None, center=False):
    """Tell, for each position, which positions its window has."""
    labels = np.zeros(LENGTH) if within is None else within
    is_alike = (labels[:, None] == labels) & (labels >= 0)
    if along is not None:
        return is_alike & (along > along[:, None] - window) & np.tri(LENGTH, dtype=bool)
    ranks = np.tril(is_alike).sum(axis=1)
    behind = ranks[:, None] - ranks + (window - 1 - window // 2 if center else 0)
    return is_alike & (behind >= 0) & (behind < window)


def expected_of(name, x, members, min_count, skipna=True, **options):
    windows = np.broadcast_to(x[:, None], (len(x), LENGTH, LENGTH))
    statistic = IN_EVERY_SCOPE[name] if skipna else tilefold.stats.STATISTICS[name]
    options |= {"skipna": skipna} if statistic.takes("skipna") else {}
    found = getattr(tilefold, statistic.name)(windows, axis=2, where=members, **options)
    counts = tilefold.count(windows if skipna else np.ones_like(windows), 2, where=members)
    return found if name == "count" else np.where(counts < min_count, -1 if "arg" in name else np.nan, found)


FORMS = [
    {"window": 9, "along": TIMES},
    {"window": 300.5, "along": TIMES / 2, "within": LABELS},
    {"window": 6, "within": LABELS, "center": True},
]


@pytest.mark.parametrize("name", IN_EVERY_SCOPE)
def test_every_statistic(name):
    x = samples.values("f8", (3, LENGTH), nan_share=0.1)
    options = scoped_options_of(IN_EVERY_SCOPE[name], Window)
    for form in FORMS:
        expected = expected_of(name, x, covered(**form), 2, **options)
        for given in (x, da.from_array(x, (2, 90))):
            found = tilefold.moving(given, name, min_count=2, **form, **options)
            np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("name", ["mean", "median", "argmax"])
def test_nan_that_is_not_skipped_and_masks(name):
    x = samples.values("f4", (16, LENGTH), nan_share=0.05)
    where = np.random.default_rng(1).random(LENGTH) < 0.8
    for form in [*FORMS, {"window": 5}]:
        expected = expected_of(name, x, covered(**form) & where, 2, skipna=False)
        found = tilefold.moving(x.T, name, axis=0, min_count=2, where=where[:, None], skipna=False, **form)
        np.testing.assert_allclose(found.T, expected, rtol=1e-6)
        masked = np.ma.array(x, mask=np.broadcast_to(~where, x.shape))
        found = tilefold.moving(masked, name, min_count=2, skipna=False, **form)
        np.testing.assert_array_equal(found.mask[0], (covered(**form) & where).sum(axis=1) < 2)


def test_a_long_series_of_integers_is_as_in_pandas():
    rng = np.random.default_rng(0)
    series = pd.Series(rng.integers(0, 99, 150_000), pd.to_datetime(np.cumsum(rng.integers(0, 4, 150_000)), unit="s"))
    for name in ("sum", "median"):
        found = tilefold.moving(series, name, "2min30s", along=series.index)
        np.testing.assert_array_equal(found, getattr(series.rolling("150s"), name)())


def test_several_quantiles_come_first():
    x = samples.values("f4", (3, LENGTH))
    for form in [*FORMS, {"window": 5}]:
        each = [tilefold.moving(x, "quantile", q=q, **form) for q in (0.1, 0.9)]
        for given in (x, da.from_array(x, 150)):
            np.testing.assert_array_equal(tilefold.moving(given, "quantile", q=[0.1, 0.9], **form), each)


def test_every_kind_of_time_and_span():
    # The clocks change in this night, so the third time is an hour after the second though it reads two later.
    zoned = pd.DatetimeIndex(["2025-03-30 00:30", "2025-03-30 01:30", "2025-03-30 03:30", "2025-03-30 04:30"], tz="CET")
    hours = np.arange(4)
    times = [
        zoned,
        pd.Series(zoned),
        list(zoned.to_pydatetime()),
        pl.Series(zoned),
        hours.astype("M8[h]"),
        hours.astype(">m8[h]"),
        [cftime.Datetime360Day(2001, 2, 30, 22) + datetime.timedelta(hours=int(hour)) for hour in hours],
    ]
    spans = ["2h", "90min", "1h 1s", pd.Timedelta("2h"), datetime.timedelta(hours=2), np.timedelta64(2, "h")]
    for along in times:
        for span in [*spans, pd.offsets.Hour(2)]:
            assert tilefold.moving([1, 2, 4, 8], "sum", span, along=along).tolist() == [1, 3, 6, 12]


def test_every_kind_of_label():
    for within in (
        ["a", "b", None, "a"],
        [7.5, 2, np.nan, 7.5],
        [10**15, 3, -1, 10**15],
        pd.Series([*"ab", pd.NA, "a"]),
        ["a", "b", np.nan, "a"],
        pl.Series([5, 3, None, 5]),
    ):
        found = tilefold.moving([1, 2, 4, 8], "sum", 2, within=within, min_count=1)
        np.testing.assert_array_equal(found, [1, 2, np.nan, 9])


@pytest.mark.parametrize("calendar", ["standard", "360_day"])
def test_xarray(calendar):
    time = xr.date_range("2001-02-26", periods=8, calendar=calendar)[[0, 1, 2, 5, 7]]
    x = xr.DataArray([1.0, 2, 4, 8, 16], {"time": time, "station": ("time", list("ababa"))}, "time")
    for given in (x, x.chunk(2)):
        xr.testing.assert_identical(tx.moving(given, "sum", {"time": "3D"}), x.copy(data=[1.0, 3, 7, 8, 24]))
        assert tx.moving(given, "sum", {"time": "3D"}, within="station").values.tolist() == [1, 2, 5, 8, 16]
        assert tx.moving(given, "quantile", {"time": 2}, q=[0, 1]).dims == ("quantile", "time")


DAYS = np.array([0, 2, 1], "M8[D]")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"window": "1D", "along": DAYS}, "backwards at position 2"),
        ({"window": "1D", "along": DAYS, "within": [0, 1, 1]}, "backwards within a label, at position 2"),
        ({"window": "1D", "along": np.array([0, "NaT", 1], "M8[D]")}, "missing or infinite at position 1"),
        ({"window": 1, "along": [0, 1, np.nan]}, "missing or infinite at position 2"),
        ({"window": 3, "along": np.sort(DAYS)}, "with a unit"),
        ({"window": "3", "along": np.sort(DAYS)}, "a positive number and a unit"),
        ({"window": "1M", "along": np.sort(DAYS)}, "vary in length"),
        ({"window": "0D", "along": np.sort(DAYS)}, "positive"),
        ({"window": "3D", "along": [0, 1, 2]}, "plain numbers"),
        ({"window": "3D"}, "along="),
        ({"window": 2, "along": [0, 1]}, "each of the 3 positions"),
        ({"window": 2, "along": [0, 1, 2], "center": True}, "ends at its own position"),
        ({"window": 2, "within": [0, 1, 2], "edges": "wrap"}, "must be 'shrink'"),
        ({"window": 2, "within": [0, 1, -2]}, "negative"),
        ({"window": 2, "within": pd.Series([0, 0, 0], [2, 1, 0])}, "different indexes"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        tilefold.moving(pd.Series([1.0, 2.0, 3.0]), "mean", **options)
