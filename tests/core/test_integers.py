"""An integer result is exact, or the call is refused."""

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr

import tilefold
import tilefold.numpy as tnp
import tilefold.xarray as tx

TIMES = 1_800_000_000_000_000_000 + np.array([4, 9, 1, 70, 12, 5])
TOO_LARGE = [
    ("sum", np.array([2**63 - 1, 1])),
    ("sum", np.array([-(2**63), -1])),
    ("sum", np.array([2**63] * 2, "u8")),
    ("asum", np.array([-(2**63)])),
    ("sumsquare", np.array([-(2**31)] * 2, "i4")),
    ("sumsquare", np.array([2**32, 0], "u8")),
    ("prod", np.array([2] * 63, "i1")),
    ("prod", np.array([16] * 16, "u1")),
]
JUST_FITTING = [
    ("sum", np.array([2**63 - 1, 2**63 - 1, -(2**63) + 1]), 2**63 - 1),
    ("sum", np.array([2**63, 2**63 - 1], "u8"), 2**64 - 1),
    ("sumsquare", np.array([2**32 - 1], "u8"), (2**32 - 1) ** 2),
    ("prod", np.array([-2] * 63, "i1"), -(2**63)),
    ("prod", np.array([100] * 500 + [0], "i1"), 0),
]
FRONTS = [
    lambda function, x: function(x),
    lambda function, x: function(np.stack([x, x * 0], 1), 0)[0],
    lambda function, x: function(np.ma.array(x), where=np.ones(x.shape, bool)),
    lambda function, x: function(da.from_array(x, max(1, x.size // 3))).compute(),
]


@pytest.mark.parametrize("front", FRONTS)
def test_a_result_that_does_not_fit_is_refused(front):
    for name, x in TOO_LARGE:
        with pytest.raises(OverflowError, match='dtype="f8"'):
            front(getattr(tilefold, name), x)
    for name, x, expected in JUST_FITTING:
        assert int(front(getattr(tilefold, name), x)) == expected


def test_chunks_of_unknown_sizes_do_not_hide_an_overflow():
    x = da.from_array(np.full(40, 100, "i1"), 2)
    with pytest.raises(OverflowError):
        tilefold.prod(x[x > 0]).compute()


def test_a_chunk_is_not_truncated_to_its_declared_type():
    x = da.from_array(np.array([1, 2, 3, 5]), 2)
    assert tilefold.sum(x.map_blocks(lambda chunk: chunk * 1.0, dtype=int)).compute() == 11
    with pytest.raises(TypeError, match="do not fit int64"):
        tilefold.sum(x.map_blocks(lambda chunk: chunk / 2, dtype=int)).compute()


def test_an_overflow_leaves_out_untouched():
    x, out = np.ones((5000, 2), "i8"), np.zeros(5000, "i8")
    x[-1] = 2**62
    with pytest.raises(OverflowError):
        tilefold.sum(x, 1, out=out)
    assert not out.any()


@pytest.mark.parametrize("shape", [(4,), (4, 2)])
def test_the_sum_of_a_group_does_not_wrap(shape):
    x = np.full(shape, 2**62)
    assert (tilefold.grouped(x, "sum", [0, 1, 2, 3], 0) == 2**62).all()
    with pytest.raises(OverflowError):
        tilefold.grouped(x, "sum", [0, 1, 1, 2], 0)


def test_numpys_front_wraps_as_numpy_does():
    assert tnp.sum([2**63 - 1, 1]) == -(2**63)


@pytest.mark.parametrize("wrap", [np.asarray, np.negative, np.uint64, lambda x: da.from_array(x, 3)])
@pytest.mark.parametrize(
    "call",
    [
        tilefold.mad,
        lambda x: tilefold.trimmed_mean(x, 0.2),
        lambda x: tilefold.sigma_clipped(x).std,
        lambda x: tilefold.grouped(x, "mad", [0] * 6),
        *(lambda x, name=name: tilefold.moving(x, name, 2) for name in ("min", "max", "median", "mad")),
        lambda x: tilefold.moving(x, "quantile", 2, q=0.3, method="lower"),
    ],
)
def test_integers_that_float64_would_round_are_refused(call, wrap):
    with pytest.raises(ValueError, match="subtract an offset"):
        np.asarray(call(wrap(TIMES)))


def test_large_integers_that_do_no_harm_are_served():
    small = TIMES - TIMES.min()
    np.testing.assert_allclose(tilefold.moving(TIMES, "std", 3), tilefold.moving(small, "std", 3))
    np.testing.assert_array_equal(tilefold.median_filter(TIMES, 3) - TIMES.min(), tilefold.median_filter(small, 3))
    with_a_flag = np.array([1, 2, 4, 2**63 - 1, 8])
    assert tilefold.mad(with_a_flag) == 3
    assert tilefold.moving(with_a_flag, "median", 3)[2:].tolist() == [2, 4, 8]
    assert tilefold.moving(with_a_flag, "max", 5, where=with_a_flag < 9, min_count=1)[-1] == 8
    assert tilefold.moving([2**53, 1], "max", 2)[-1] == 2**53


@pytest.mark.parametrize("column", [pl.Series, pa.array, lambda values: pa.chunked_array([values[:1], values[1:]])])
def test_nulls_of_polars_and_arrow_act_as_those_of_pandas(column):
    for values in ([2**53 + 1, None, 2], [True, None, True]):
        for name in ("sum", "max", "mean"):
            for skipna in (True, False):
                found, expected = (getattr(tilefold, name)(make(values), skipna=skipna) for make in (column, pd.array))
                np.testing.assert_array_equal(found, expected, strict=True)
    assert tilefold.sum(column([2**53 + 1, None, 2]), skipna=True).item() == 2**53 + 3
    assert tilefold.sum([1, 2, 4], where=column([True, None, True])) == 5
    assert tilefold.moving(column([1, None, 2]), "sum", 2, min_count=1).tolist() == [1, 1, 2]


@pytest.mark.parametrize("table", [pl.DataFrame, pa.table, pa.record_batch])
def test_tables_with_nulls(table):
    assert tilefold.max(table({"a": [2**53 + 1, None], "b": [1, 2]}), 0, skipna=True).tolist() == [2**53 + 1, 2]
    assert tilefold.sum(table({"a": [3, None], "b": [None, 2.5]}), 0, skipna=True).tolist() == [3, 2.5]


@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_column_is_not_rounded_to_match_the_others(table):
    with pytest.raises(ValueError, match="column 'time'"):
        tilefold.mad(table({"time": TIMES, "level": np.arange(6.0)}), 0)
    assert tilefold.max(table({"time": TIMES, "level": np.arange(6)}), 0)[0] == TIMES.max()
    assert tilefold.max(table({"time": TIMES % 100, "level": np.arange(6.0)}), 0).tolist() == [70, 5]


@pytest.mark.parametrize("wrap", [lambda x: x, lambda x: x.chunk(2)])
def test_xarray_rounds_no_integer_to_make_room_for_nan(wrap):
    months = np.array(["2001-01", "2001-01", "2001-01", "2001-03", "2001-03", "2001-03"], "M8[ns]")
    x = wrap(xr.DataArray(TIMES, {"time": months}))
    assert tx.sum(x[:3], min_count=1).values == TIMES[:3].sum()
    for call in (
        lambda: tx.std(x.assign_attrs(_FillValue=-1), skipna=False),
        lambda: tx.max(x.assign_attrs(_FillValue=-1), keep_attrs=False),
        lambda: tx.grouped(x, "max", {"time": "MS"}),
    ):
        with pytest.raises(ValueError, match="room for NaN"):
            call().compute()
    np.testing.assert_array_equal(tx.grouped(x % 100, "mean", {"time": "MS"}, dtype="i4"), [5, np.nan, 29])


NAN_IF_EMPTY = {"mean": {}, "max": {}, "std": {}, "median": {}, "quantile": {"q": 0.2}, "mad": {}}


@pytest.mark.parametrize("name", NAN_IF_EMPTY)
def test_an_empty_slice_has_no_integer_result(name):
    options = NAN_IF_EMPTY[name] | {"dtype": "i4"}
    function = getattr(tilefold, f"nan{name}", getattr(tilefold, name))
    skipping = options | ({"skipna": True} if name in ("mean", "max", "std") else {})
    x = np.array([[np.nan, np.nan], [2, 2]])
    calls = [
        lambda **more: function(x, axis=1, **skipping, **more)[0],
        lambda **more: function(np.ones(2), where=np.zeros(2, bool), **options, **more),
        lambda **more: function(np.ones(0), **options, **more),
        lambda **more: function(da.from_array(x, 1), axis=1, **skipping, **more).compute()[0],
        lambda **more: function(pd.array([None], "Int8"), **skipping, **more),
        lambda **more: tilefold.grouped([4.0, 6], name, [0, 2], **options, **more)[1],
        lambda **more: tilefold.grouped(x, name, [0, 1], 0, **options, **more)[0, 0],
    ]
    for call in calls:
        assert call(fill_value=-5) == -5
        with pytest.raises(ValueError, match="fill_value"):
            call()


def test_an_empty_sum_product_or_norm_keeps_its_value():
    functions = tilefold.sum, tilefold.prod, tilefold.l2norm, tilefold.absmax
    assert [function([np.nan], skipna=True, dtype="i4") for function in functions] == [0, 1, 0, 0]
