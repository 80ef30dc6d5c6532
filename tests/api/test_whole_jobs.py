"""The positions and the robust statistics beside astropy, SciPy and PyTorch; their edges; and `tilefold stack`."""

import math
from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import scipy.stats
import torch
import xarray as xr
from astropy import stats
from astropy.io import fits
from astropy.nddata import CCDData
from numpy.testing import assert_allclose, assert_array_equal

import tilefold
import tilefold.numpy
import tilefold.xarray
from tilefold.cli import main

pytestmark = pytest.mark.filterwarnings("ignore:Input data contains invalid values")

NAN = math.nan


def sky(shape, seed=0):
    rng = np.random.default_rng(seed)
    return np.select(
        [(luck := rng.random(shape)) < 0.03, luck > 0.97], [NAN, 900], 100 + 5 * rng.standard_normal(shape)
    )


def test_known_answers():
    assert repr(tilefold.absmax(np.int8([-128, 5]))) == "np.uint8(128)"
    assert tilefold.average([1, NAN, 3], [1, 5, 3], skipna=True) == 2.5
    assert math.isnan(tilefold.average([1, 2], [1, -1]))
    assert tilefold.average([1, 5, 3], np.ma.masked_equal([1, 9, 1], 9)) == 2
    assert (tilefold.argmax([1, NAN, 7, 7]), tilefold.argmax([1, NAN, 7, 7], skipna=True)) == (1, 2)
    assert tilefold.kthvalue([5, NAN, 2, 5], 3) == (5, 3)
    assert_array_equal(tilefold.topk([5, 9, 5, 1], 2), [[9, 5], [1, 0]])
    assert (tilefold.mad([1, 2, 4, 8, NAN]), tilefold.mad(np.uint8([0, 10, 255]))) == (1.5, 10)
    assert tilefold.trimmed_mean([1, 1, 1, 5, 90], 0.2) == 7 / 3
    assert tilefold.sigma_clipped([9, 11] * 10 + [500]) == (10, 10, 1, 20, 7, 13)


@pytest.mark.parametrize("shape", [(25, 300), (6000, 3)])
@pytest.mark.parametrize(("center", "spread"), [("median", "std"), ("median", "mad"), ("mean", "std")])
@pytest.mark.parametrize("maxiters", [1, 5, None])
def test_clipping_is_astropys(shape, center, spread, maxiters):
    x, theirs = sky(shape), {"cenfunc": center, "stdfunc": spread.replace("mad", "mad_std"), "maxiters": maxiters}
    kept, lower, upper = stats.sigma_clip(x, sigma_lower=2, sigma_upper=2.5, axis=0, return_bounds=True, **theirs)
    found = tilefold.sigma_clipped(x, 0, sigma=(2, 2.5), center=center, spread=spread, maxiters=maxiters)
    assert_allclose(found, [kept.mean(0), np.ma.median(kept, 0), kept.std(0), kept.count(0), lower, upper], 1e-12)


@pytest.mark.parametrize("shape", [(70, 31), (3, 5001)])
def test_beside_scipy_and_pytorch(shape):
    x = np.random.default_rng(0).standard_normal(shape)
    assert_allclose(tilefold.trimmed_mean(x, 0.15, 1), scipy.stats.trim_mean(x, 0.15, 1), 0, 1e-15)
    assert_allclose(tilefold.mad(x, 1), scipy.stats.median_abs_deviation(x, 1), 1e-15)
    for name in ("topk", "kthvalue"):
        for ours, theirs in zip(
            getattr(tilefold, name)(torch.tensor(x), 9), getattr(torch.tensor(x), name)(9), strict=True
        ):
            assert torch.equal(ours, theirs) and ours.is_contiguous()


def test_a_flat_index_across_chunks():
    x = np.zeros((6, 8))
    x[4, 1] = x[1, 6] = 7
    assert tilefold.argmax(da.from_array(x, (5, 3))).compute() == 14


def test_nothing_left():
    ints, hidden = np.int16([[-9999, 5], [-9999, 7]]), np.ma.masked_equal([[0, 0], [0, 4]], 0)
    assert_array_equal(tilefold.nanmedian_dim(ints, 0, where=ints != -9999, fill_value=-9999), [[-9999, 5], [0, 0]])
    assert_array_equal(tilefold.median_dim(ints[:0], 0, fill_value=3), [[3, 3], [0, 0]])
    assert tilefold.max(ints[:0], fill_value=3) == 3 and tilefold.max(ints[:0], initial=1, fill_value=3) == 1
    assert tilefold.nanmedian([NAN], fill_value=-1) == -1 and math.isnan(tilefold.median([NAN], fill_value=-1))
    assert tilefold.mean([NAN], skipna=True, fill_value=-1) == -1 and tilefold.argmin([NAN], skipna=True) == -1
    assert tilefold.mad(hidden, 1, fill_value=9).tolist() == tilefold.var(hidden, 1).tolist() == [None, 0]
    assert [part.tolist() for part in tilefold.topk(hidden, 2)] == [
        [[None, None], [4, None]],
        [[None, None], [1, None]],
    ]
    assert tilefold.topk(ints, 0).values.shape == (2, 0) and tilefold.absmax(ints[:0]) == 0
    assert_array_equal(tilefold.sigma_clipped([NAN, math.inf]), [NAN, NAN, NAN, 0, NAN, NAN])


def test_pandas_na_acts_as_nan():
    x = pd.array([4, None, 9], "Int64")
    assert (tilefold.argmax(x), tilefold.argmax(x, skipna=True), tilefold.mad(x)) == (1, 2, 2.5)
    with pytest.raises(ValueError, match="would round"):
        tilefold.topk(pd.array([2**60 + 1, None], "Int64"), 1)


@pytest.mark.parametrize(
    ("name", "options", "error", "words"),
    [
        ("topk", {"k": 4}, ValueError, "k is 4; it must be at most 3"),
        ("kthvalue", {"k": 0}, ValueError, "k is 0"),
        ("kthvalue", {"k": 1.5}, TypeError, "k must be an integer"),
        ("kthvalue", {"k": 1, "where": False}, ValueError, "fill_value="),
        ("argmax", {"axis": (0,)}, TypeError, "axis must be an integer"),
        ("average", {"weights": [1, 2]}, ValueError, "weights has shape"),
        ("average", {"weights": None}, TypeError, "needs weights"),
        ("average", {"weights": [1j]}, TypeError, "weights has type"),
        ("trimmed_mean", {"proportion": 0.5}, ValueError, "under 0.5"),
        ("mad", {"scale": "normal"}, TypeError, "scale must be a real number"),
        ("sigma_clipped", {"sigma": -1}, ValueError, "sigma is -1"),
        ("sigma_clipped", {"sigma": (1, 2, 3)}, ValueError, "a pair"),
        ("sigma_clipped", {"maxiters": 0}, ValueError, "None for no limit"),
        ("sigma_clipped", {"spread": "iqr"}, ValueError, "'std' or 'mad'"),
        ("max", {"fill_value": NAN}, ValueError, "fill_value nan does not fit int64"),
        ("mean", {"fill_value": 1e9, "dtype": "f2"}, ValueError, "does not fit float16"),
    ],
)
def test_bad_arguments_are_named(name, options, error, words):
    with pytest.raises(error, match=words):
        getattr(tilefold, name)([1, 2, 3], **options)


@pytest.fixture
def night(tmp_path, monkeypatch):
    """The frames with NaN for what their masks hide, and their files."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("tilefold.cli.steps.BLOCK_BYTES", 20_000)
    x, bad = sky((12, 20, 30)).astype("f4"), np.random.default_rng(1).random((12, 20, 30)) < 0.1
    bad[:, 3, 4] = True
    for number, (frame, mask) in enumerate(zip(x, bad, strict=True)):
        masks = fits.ImageHDU(mask.astype("u1"), name="MASK"), fits.ImageHDU(4 * mask.astype("u2"), name="DQ")
        fits.HDUList([fits.PrimaryHDU(frame, fits.Header({"BUNIT": "adu"})), *masks]).writeto(f"{number:02}.fits")
    return np.ma.masked_invalid(np.where(bad, NAN, x).astype("f8")), sorted(map(str, Path().glob("*.fits")))


@pytest.mark.parametrize("words", ["", "--combine mean --mask-hdu dq", "--combine clipped --sigma 2 --spread mad"])
def test_stack(night, words):
    x, paths = night
    assert main(["stack", *paths, "-o", "out.fit", *words.split()]) == 0
    used = stats.sigma_clip(x, 2, axis=0, stdfunc="mad_std") if "clipped" in words else x
    image = used.mean(0) if words else np.ma.median(used, 0)
    found = CCDData.read("out.fit")
    assert (found.dtype.name, found.unit, found.header["NCOMBINE"]) == ("float32", "adu", 12)
    assert "stack" in str(found.header["HISTORY"])
    assert_allclose(found.data, image.filled(NAN), 1e-7)
    assert_array_equal(found.uncertainty.array > 0, x.count(0) > 1)
    if "mean" in words:
        assert_allclose(found.uncertainty.array, (x.std(0, ddof=1) / np.sqrt(x.count(0))).filled(NAN), 0.03)
    assert_array_equal(found.mask, used.count(0) == 0)
    assert_array_equal(fits.getdata("out.fit", "COUNT"), used.count(0))


def test_stack_of_flats(night):
    x, paths = night
    assert main(["stack", *paths, "-o", "out.npy", "--scale", "median"]) == 0
    assert_allclose(np.load("out.npy"), np.ma.median(x / np.ma.median(x, (1, 2))[:, None, None], 0).filled(NAN), 1e-7)


@pytest.mark.parametrize("axis", ["0", "0,1,2"])
@pytest.mark.parametrize("words", ["", "--mask-hdu DQ", "--mask-hdu DQ --mask-bits 4", "--mask-hdu None"])
def test_other_commands_apply_masks(night, axis, words):
    x, paths = night
    assert main(["count", *paths, "--axis", axis, "-o", "out.npy", *words.split()]) == 0
    if "None" in words:
        x = np.ma.masked_invalid([fits.getdata(path) for path in paths])
    assert_array_equal(np.load("out.npy"), x.count(0 if axis == "0" else None))


@pytest.mark.parametrize(
    ("words", "problem"),
    [
        ("odd.fit", "odd.fit of shape (2, 2)"),
        ("--mask-hdu ERR", "00.fits has no mask 'ERR'"),
        ("--sigma 2", "only with --combine clipped"),
        ("--combine mode", "median, mean, clipped or sum"),
        ("--scale mean", "none, median or exposure"),
    ],
)
def test_stack_refuses(night, words, problem, capsys):
    fits.writeto("odd.fit", np.ones((2, 2)))
    assert main(["stack", *night[1], *words.split(), "-o", "out.fit"]) == 2
    assert problem in capsys.readouterr().err and not Path("out.fit").exists()


@pytest.mark.parametrize(
    ("layout", "words", "counts"),
    [
        ("SCI MASK:0 SCI MASK:1", "--hdu 3", [1, 0]),
        ("SCI SCI MASK:0", "--hdu 1", None),
        ("SCI,1 SCI,2 DQ,1:0 DQ,2:1", "--hdu SCI,2 --mask-hdu DQ", [1, 0]),
        ("SCI,1 DQ,1:0 SCI,2", "--hdu 3 --mask-hdu DQ", None),
        ("SCI,1 DQ,1:0 SCI,2", "--hdu 3 --mask-hdu DQ,1", [0, 1]),
        ("MASK:0 SCI", "", [0, 1]),
        ("MASK:0 SCI MASK:1 SCI", "--hdu 4", [1, 0]),
        ("LEFT RIGHT MASK:0 MASK:1", "--hdu right", [1, 0]),
        ("MASK,2:1 MASK,1:0 SCI,1 SCI,2", "--hdu SCI,2", [1, 0]),
        ("SCI,7 ERR,7 MASK:0", "", [0, 1]),
        ("SCI,7 ERR,7 MASK:0", "--hdu ERR", [0, 1]),
        ("SCI MASK,3:0", "", [0, 1]),
        ("SCI,7 MASK,3:0", "", None),
        ("MASK:0", "", None),
        ("SCI DQ:constant", "--mask-hdu DQ", [1, 1]),
        ("SCI MASK:table", "", [1, 1]),
    ],
)
def test_an_image_gets_its_own_mask(layout, words, counts, tmp_path, monkeypatch):
    """After a colon comes the bad pixel, or the kind of extension."""
    monkeypatch.chdir(tmp_path)
    hdus = [fits.PrimaryHDU()]
    for name, _, kind in (word.partition(":") for word in layout.split()):
        pixels = {"": np.full(2, 9.0), "0": np.uint8([1, 0]), "1": np.uint8([0, 1])}.get(kind)
        hdus.append(fits.BinTableHDU() if kind == "table" else fits.ImageHDU(pixels, fits.Header({"PIXVALUE": 0})))
        hdus[-1].name, _, version = name.partition(",")
        if version:
            hdus[-1].ver = int(version)
    fits.HDUList(hdus).writeto("x.fits")
    assert main(["stack", "x.fits", "-o", "out.fits", *words.split()]) == (0 if counts else 2)
    assert not counts or fits.getdata("out.fits", "COUNT").tolist() == counts


def test_edges_of_the_fronts():
    lazy = da.arange(12, chunks=4)
    with pytest.raises(ValueError, match="compute_chunk_sizes"):
        tilefold.kthvalue(lazy[lazy > 3], 2)
    assert tilefold.xarray.absmax(xr.DataArray(np.int16([1]), attrs={"_FillValue": -9999})).attrs == {}
    with pytest.warns(RuntimeWarning):
        assert tilefold.numpy.nanvar(np.array([1, 2]), ddof=2) == math.inf
