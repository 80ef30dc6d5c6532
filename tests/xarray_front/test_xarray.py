import numpy as np
import pytest
import xarray as xr

import tilefold
import tilefold.xarray as tx

xr.set_options(use_numbagg=False)  # if it is installed, it compiles for half a minute

RNG = np.random.default_rng(0)
COORDS = {
    "time": np.arange(5) * 10,
    "band": ["r", "g"],
    "x": np.arange(5) / 2,
    "day": ("time", list("abcde")),
    "crs": 4326,
}
DATA = xr.DataArray(RNG.integers(0, 999, (5, 2, 5), "u2"), COORDS, ("time", "band", "x"), "light", {"units": "dn"})
CLEAR = xr.DataArray(RNG.random((5, 5)) < 0.7, {"x": DATA.x, "time": DATA.time.data}, ("x", "time"))


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize(
    "where", [CLEAR, CLEAR.isel(time=slice(None, None, -1)), CLEAR.expand_dims(band=["cloud"]), CLEAR.drop_vars("x")]
)
def test_matches_xarrays_own(where, lazy):
    data, filled = DATA.chunk(time=2) if lazy else DATA, DATA.astype(float).where(CLEAR)
    pairs = [
        (tx.nanmedian(data, "time", where=where), filled.median("time", keep_attrs=True)),
        (tx.reduce(data, "mean", ["x", "time"], where=where), filled.mean(["x", "time"], keep_attrs=True)),
        (
            tx.nanquantile(data, [0.1, 0.9], "time", where=where),
            filled.quantile([0.1, 0.9], "time").assign_coords(crs=4326),
        ),
        (tx.nanquantile(data, 0.3, where=where), filled.quantile(0.3).assign_coords(crs=4326)),
    ]
    for found, expected in pairs:
        assert (found.chunks is not None, found.name, found.attrs) == (lazy, "light", DATA.attrs)
        xr.testing.assert_allclose(found.compute(), expected, rtol=1e-14)


@pytest.mark.parametrize("data", [DATA, DATA.chunk(time=2)])
def test_dataarray_reduce(data):
    found = data.reduce(tilefold.nanmedian, "time")
    assert (found.chunks is None) == (data.chunks is None)
    xr.testing.assert_equal(found.compute(), DATA.median("time"))


def test_count():
    xr.testing.assert_equal(tx.count(DATA, "time", where=CLEAR), DATA.where(CLEAR).count("time"))


def test_dataset():
    dataset = xr.Dataset({"light": DATA, "gain": ("band", [1, 2]), "note": ("time", list("vwxyz"))})
    with pytest.warns(UserWarning, match=r"dropped.*'note' \(<U1\)") as warned:
        xr.testing.assert_equal(tx.nanmedian(dataset, "time"), dataset.median("time"))
    assert warned[0].filename == __file__


@pytest.mark.parametrize("mode", list(tilefold.ReduceMode))
def test_units_stay_only_where_they_are_true(mode):
    data = DATA.assign_attrs(source="camera")
    expected = {"source": "camera"} | ({} if mode.name in ("PROD", "SUMSQUARE") else DATA.attrs)
    assert tx.reduce(data, mode, "time").attrs == tx.reduce(data.to_dataset(), mode, "time").light.attrs == expected


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: tilefold.nanmedian(DATA.data[:, 0], 0, where=CLEAR), TypeError, "by position"),
        (lambda: tilefold.max([DATA[:, 0]], where=[CLEAR]), TypeError, "by position"),
        (lambda: DATA.reduce(tilefold.sum, "time", where=CLEAR), TypeError, "by position"),
        (lambda: tx.nanmedian(DATA, "time", where=CLEAR.data), TypeError, "must be a DataArray"),
        (lambda: tx.nanmedian(DATA, "depth"), ValueError, "'depth' is not among"),
        (lambda: tx.nanmedian(DATA, where=CLEAR.rename(x="y")), ValueError, "dimension 'y'"),
        (lambda: tx.nanmedian(DATA, where=CLEAR.isel(time=[0])), ValueError, "each of the input's labels"),
        (
            lambda: tx.nanmedian(DATA, where=CLEAR.assign_coords(x=DATA.x.data + 1)),
            ValueError,
            "each of the input's labels",
        ),
        (lambda: tx.nanmedian(DATA, where=CLEAR.drop_vars("x")[:3]), ValueError, "3 elements along 'x'"),
    ],
)
def test_mistakes(call, error, words):
    with pytest.raises(error, match=words):
        call()
