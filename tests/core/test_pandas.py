"""Labels, units and nullable types."""

import astropy.units as u
import dask.array as da
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from astropy.nddata import CCDData

import tilefold

SERIES = pd.Series(np.arange(100.0))
TABLE = pd.DataFrame([[1, 2], [4, 8]], index=["p", "q"], columns=["a", "b"])
SQUARE = xr.DataArray(np.arange(100.0).reshape(10, 10), {"y": np.arange(10)}, ("y", "x"))
BIG = 2**53 + 1


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: tilefold.sum(SERIES, where=(SERIES > 5)[::-1]), "where has other labels than x"),
        (lambda: tilefold.median([SERIES, SERIES[::-1]], 0), "other labels than an earlier one"),
        (lambda: tilefold.sum([list(SERIES), SERIES, SERIES[::-1]]), "other labels"),
        (lambda: tilefold.sum([SERIES.values] * 2, 0, where=[SERIES > 5, (SERIES > 5)[::-1]]), "item of where"),
        (lambda: tilefold.sum(TABLE, where=TABLE[["b", "a"]] > 1), "along axis -1"),
        (lambda: tilefold.sum(TABLE, where=TABLE.a > 1), "along axis -1"),
        (lambda: tilefold.mean([[SQUARE], [SQUARE[::-1]]], 0), "along y"),
        (lambda: tilefold.mean([SQUARE, SQUARE.T], 0), "dimension 'y' where an earlier one has 'x'"),
        (lambda: tilefold.mean([SQUARE.chunk(), SQUARE[::-1].chunk()], 0), "along y"),
        (lambda: tilefold.mean([SQUARE.assign_attrs(units=unit) for unit in ("K", "degC")], 0), "'degC'.*'K'"),
        (lambda: tilefold.mean([SQUARE.values * u.km, SQUARE.values * u.m], 0), "'m'.*'km'"),
        (lambda: tilefold.sum([1 * u.km, 1 * u.m]), "unit"),
        (lambda: tilefold.median([CCDData(SQUARE.values, unit=unit) for unit in ("adu", "Jy")], 0), "unit"),
        (lambda: tilefold.max([1, 2] * u.km, initial=5 * u.m), "initial has the unit 'm', but x has 'km'"),
        (lambda: tilefold.sum([da.from_array([1] * unit, asarray=False) for unit in (u.m, u.km)]), "unit"),
        (lambda: tilefold.partadd([[1]] * u.km, [[1]] * u.m), "b has the unit"),
        (lambda: tilefold.partadd(TABLE, TABLE[["b"]]), "b has other labels"),
    ],
)
def test_operands_that_disagree_are_refused(call, words):
    with pytest.raises(ValueError, match=words):
        call()


def test_operands_that_agree():
    assert tilefold.sum(SERIES, where=SERIES > 97) == 197
    assert tilefold.sum(TABLE, where=TABLE[["a"]] > 1) == tilefold.sum(TABLE, where=[[False], [True]]) == 12
    scenes = [SQUARE.assign_coords(time=1), SQUARE.assign_coords(time=2).drop_vars("y"), SQUARE.values]
    np.testing.assert_array_equal(tilefold.mean(scenes, 0), SQUARE)
    assert tilefold.max([1, 2] * u.km, initial=5 * u.Unit("1000 m")) == tilefold.max([1, 2] * u.km, initial=5) == 5
    assert tilefold.sum([1 * u.m, 2 * u.m]) == 3
    times = pd.date_range("2020", periods=2, tz="UTC")
    for indexes in ((times, times.tz_convert("Asia/Tokyo")), ([0, 1], pd.Index([0, 1], "Int64"))):
        assert tilefold.sum([pd.Series([1, 2], index) for index in indexes]) == 6
    assert tilefold.partadd(TABLE, TABLE.iloc[:1, :1]).tolist() == [[2, 2], [4, 8]]


@pytest.mark.parametrize("wrap", [pd.Series, pd.Index, xr.DataArray, lambda x: x, lambda x: [pd.Series(x)]])
@pytest.mark.parametrize("dtype", ["Int64", "UInt64"])
def test_nullable_integers_are_exact(wrap, dtype):
    x = wrap(pd.array([BIG, None, 2, BIG + 2], dtype))
    assert tilefold.max(x, skipna=True).item() == BIG + 2 and tilefold.sum(x, skipna=True).item() == 2 * BIG + 4
    assert [np.ravel(part).item() for part in tilefold.nanmedian_dim(x)] == [BIG, 0]
    assert tilefold.count(x) == 3


def test_na_spreads_as_nan_does():
    table = pd.DataFrame({"a": [3, None, 5], "b": [1, 2, BIG], "c": [None] * 3}, dtype="Int64")
    assert np.isnan(tilefold.sum(table.a)) and np.isnan(tilefold.max(table.c, skipna=True))
    assert tilefold.sum(table, 0).tolist() == [None, BIG + 3, None]
    assert tilefold.sum(table, 0, skipna=True).tolist() == [8, BIG + 3, 0]
    np.testing.assert_array_equal(tilefold.median(table, 0), [np.nan, 2, np.nan], strict=True)
    np.testing.assert_array_equal(tilefold.nanmedian(table, 0), [4, 2, np.nan], strict=True)
    assert np.isnan(tilefold.sum(table.a, where=da.ones(3, dtype=bool)).compute())
    assert tilefold.median_dim(table.a).indices == 1
    assert tilefold.sum(table.a, where=table.a > 3) == 5
    assert tilefold.max(table[["b"]], 0).tolist() == [BIG]
    assert tilefold.mean(table.astype({"b": "Float32"})[:2], 1, skipna=True).tolist() == [2, 2]


def test_a_wrapper_that_could_be_lazy_but_is_not():
    class Wrapper:
        def __dask_graph__(self):
            return None

        def __array__(self, dtype=None, copy=None):
            return np.arange(4)

    assert tilefold.sum(Wrapper()) == 6
