"""What `tilefold stack` takes for its frames, and how true its uncertainty is."""

import numpy as np
import pytest
from astropy.io import fits
from numpy.testing import assert_allclose, assert_array_equal

from tilefold.cli import main


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def stack(words):
    return main(["stack", *words.split()])


def stacked(cube, words=""):
    """Give the image and its uncertainty."""
    np.save("cube.npy", cube)
    assert stack(f"cube.npy -o out.fits {words}") == 0
    return fits.getdata("out.fits", memmap=False), fits.getdata("out.fits", "UNCERT", memmap=False)


@pytest.mark.parametrize("labels", [[("SCI", 3), ("SCI", 5)], [("EAST", None), ("WEST", None)]])
@pytest.mark.parametrize("kind", [fits.ImageHDU, fits.CompImageHDU])
def test_chips_are_matched_by_name_and_version(labels, kind, capsys):
    for number in range(3):
        chips = []
        for size, (name, version) in enumerate(labels, 2):
            cards = fits.Header({"EXTVER": version} if version else {})
            image = np.full((size, 4), 10 * size + number, "i2")
            bad = np.zeros(image.shape, "u1")
            bad[0, size] = 1
            chips.append([kind(image, cards, name), kind(image, cards, "ERR"), kind(bad, cards, "MASK")])
        first, second = chips[::-1] if number == 1 else chips
        primary = fits.PrimaryHDU(header=fits.Header({"OBJECT": "M31"}))
        fits.HDUList([primary, *first, *second]).writeto(f"{number}.fits")
    for _ in range(2):
        assert stack("*.fits -o out.fits") == 0
    with fits.open("out.fits") as written:
        written.verify("exception")
        assert (len(written), written[0].header["OBJECT"], written[0].header["NCOMBINE"]) == (9, "M31", 3)
        for size, (name, version) in enumerate(labels, 2):
            expected = np.full((size, 4), 10.0 * size + 1)
            expected[0, size] = np.nan
            assert_array_equal(written[name, version or 1].data, expected)
    name, version = labels[1]
    assert main(["count", "out.fits", "--hdu", f"{name},{version or 1}"]) == 0
    assert capsys.readouterr().out == "11\n"

    fits.HDUList([primary, *chips[0]]).writeto("short.fit")
    for command, problem in {
        "stack 0.fits short.fit -o new.fits": f"short.fit lacks the image {name}",
        "stack ?.fits -o new.npy": "--hdu",
        "max 0.fits": "--hdu",
        "filter 0.fits --size 3": "--hdu",
    }.items():
        assert main(command.split()) == 2 and problem in capsys.readouterr().err


@pytest.mark.parametrize("mask_shape", [(1, 3, 2, 2), (2, 2)])
def test_a_cubes_planes_are_the_frames(mask_shape):
    bad = np.zeros(mask_shape, "u1")
    bad.flat[-1] = 1
    cube = np.float32([1, 2, 9]).reshape(1, 3, 1, 1) * np.ones((2, 2), "f4")
    cards = fits.Header({"CTYPE1": "X", "CTYPE2": "Y", "CTYPE3": "TIME"})
    fits.HDUList([fits.PrimaryHDU(cube, cards), fits.ImageHDU(bad, name="MASK")]).writeto("cube.fits")
    assert stack("cube.fits -o out.fits") == 0
    image, header = fits.getdata("out.fits", header=True)
    assert_array_equal(image, [[2, 2], [2, 1.5 if len(mask_shape) > 2 else np.nan]])
    assert (header["NCOMBINE"], header["CTYPE2"], header.get("CTYPE3")) == (3, "Y", None)


@pytest.mark.parametrize(
    ("cards", "words", "status"),
    [
        ({"EXPTIME": 30.2}, "", 0),
        ({}, "", 0),
        ({"EXPTIME": 30.4}, "", 2),
        ({"EXPOSURE": "1.0"}, "", 2),
        ({"EXPTIME": 0}, "", 2),
        ({"EXPTIME": 1}, "--scale none", 0),
        ({"EXPTIME": 1}, "--scale median", 0),
    ],
)
def test_exposures(cards, words, status, capsys):
    fits.writeto("a.fits", np.ones((2, 2), "f4"), fits.Header({"EXPTIME": 30}))
    fits.HDUList([fits.PrimaryHDU(header=fits.Header(cards)), fits.ImageHDU(np.ones((2, 2), "f4"))]).writeto("b.fits")
    assert stack(f"a.fits b.fits -o out.npy {words}") == status
    assert ("--scale" in capsys.readouterr().err) == bool(status)


@pytest.mark.parametrize(
    "words", ["", "--combine mean", "--combine clipped --spread mad", "--combine clipped --sigma 1.2 --maxiters none"]
)
@pytest.mark.parametrize(
    ("count", "noise", "dtype"), [(3, 10, "f4"), (4, 10, "f4"), (3, 2, "u2"), (10, 0.15, "u2"), (10, 0.4, "whole f4")]
)
def test_uncertainty_is_the_true_scatter(count, noise, dtype, words):
    rng = np.random.default_rng(0)
    truth = rng.uniform(1000, 1001, (80, 128))
    cube = truth + rng.normal(0, noise, (count, *truth.shape))
    image, uncertainty = stacked((cube if dtype == "f4" else np.rint(cube)).astype(dtype[-2:]), words)
    assert (uncertainty > 0).all()
    assert_allclose(np.sqrt(np.mean(uncertainty**2)), np.std(image - truth), 0.1)


def test_uncertainty_follows_the_count_and_frames_of_unequal_noise():
    rng = np.random.default_rng(0)
    levels = np.geomspace(1000, 8000, 9).reshape(9, 1, 1)
    cube = (levels + rng.normal(0, 10, (9, 100, 128))).astype("f4")
    cube[:, :50][rng.random((9, 50, 128)).argsort(0) < 6] = np.nan
    image, uncertainty = stacked(cube, "--scale median")
    for half in (slice(0, 50), slice(50, 100)):
        assert_allclose(np.sqrt(np.mean(uncertainty[half] ** 2)), image[half].std(), 0.1)


@pytest.mark.parametrize("dtype", ["f4", "u2"])
@pytest.mark.parametrize("words", ["", "--combine clipped --spread mad"])
def test_a_cosmic_ray_does_not_inflate_the_uncertainty(dtype, words):
    cube = np.random.default_rng(0).normal(1000, 5, (7, 40, 64)).astype(dtype)
    clean = stacked(cube, words)[1]
    cube[2, :, ::4] = 60_000
    assert stacked(cube, words)[1][:, ::4].mean() < 1.4 * clean.mean()


def share_of_scatter(cube, truth, words):
    image, uncertainty = stacked(cube, words)
    assert (uncertainty > 0).all()
    return np.sqrt(np.mean(uncertainty**2)) / np.std(image - truth)


@pytest.mark.parametrize("words", ["", "--combine clipped --spread mad"])
@pytest.mark.parametrize("calibration", ["shift", "gain", "bias", "overscan", "flat"])
def test_uncertainty_of_calibrated_counts(calibration, words):
    rng = np.random.default_rng(0)
    truth = rng.uniform(100, 101, (64, 128))
    counts = np.rint(truth + rng.normal(0, 0.5, (9, *truth.shape)))
    bias = rng.normal(20, 1, truth.shape)
    flat = rng.normal(1, 0.02, truth.shape)
    overscans = rng.normal(0, 0.05, (9, 1, 1))
    cube, truth = {
        "shift": (np.uint16(16 * counts), 16 * truth),
        "gain": (np.float32(1.37 * counts), 1.37 * truth),
        "bias": (np.float32(counts - bias), truth - bias),
        "overscan": (np.float32(counts - bias - overscans), truth - bias),
        "flat": (np.float32((counts - bias) / flat), (truth - bias) / flat),
    }[calibration]
    assert_allclose(share_of_scatter(cube, truth, words), 1, 0.1)


@pytest.mark.parametrize("words", ["", "--combine mean", "--combine clipped --spread mad"])
@pytest.mark.parametrize(("noise", "dtype"), [(10, "f4"), (1, "u2")])
def test_skies_that_differ_are_not_noise(noise, dtype, words):
    rng = np.random.default_rng(0)
    truth = rng.uniform(1000, 1001, (64, 128))
    skies = np.reshape([0, 3.3, -2.1, 16.4, -5.8], (5, 1, 1))
    cube = truth + noise * (skies + rng.standard_normal((5, *truth.shape)))
    cube = (cube if dtype == "f4" else np.rint(cube)).astype(dtype)
    assert_allclose(share_of_scatter(cube, truth, words), 1, 0.1)


def test_uncertainty_of_flat_fielded_counts_whose_skies_differ():
    rng = np.random.default_rng(0)
    truth = rng.uniform(100, 101, (64, 128))
    flat = rng.normal(1, 0.02, truth.shape)
    counts = np.rint(truth + rng.normal([[[-2]], [[0]], [[2]]], 0.4, (3, *truth.shape)))
    assert_allclose(share_of_scatter(np.float32(counts / flat), truth / flat, ""), 1, 0.1)


@pytest.mark.parametrize("saturation", [900, 65_535])
def test_many_saturated_hits_are_not_a_step(saturation):
    rng = np.random.default_rng(0)
    cube = rng.normal(100, 5, (9, 64, 128)).astype("f4")
    cube[rng.random(cube.shape) < 0.04] = saturation
    assert_allclose(share_of_scatter(cube, 100, ""), 1, 0.1)


def test_blank_borders_and_a_difference_in_the_sky_are_not_a_step():
    cube = np.random.default_rng(0).normal([[[1000]], [[1100]], [[1200]]], 1, (3, 80, 128)).astype("f4")
    cube[:, :16] = 0
    image, uncertainty = stacked(cube)
    assert_allclose(np.sqrt(np.mean(uncertainty[16:] ** 2)), image[16:].std(), 0.1)


def test_uncertainty_of_a_cutout_with_unequal_noise():
    noises = np.reshape([1, 1, 1, 5, 5], (5, 1, 1))
    cube = np.random.default_rng(0).normal(100, noises, (5, 24, 24)).astype("f4")
    assert_allclose(share_of_scatter(cube, 100, ""), 1, 0.1)


@pytest.mark.parametrize("count", [3, 4, 5])
def test_uncertainty_of_a_median_of_few_under_a_cosmic_ray(count):
    cube = np.random.default_rng(0).normal(100, 1, (count, 160, 128)).astype("f4")
    cube[0, :16] += 5000
    image, uncertainty = stacked(cube)
    assert_allclose(np.sqrt(np.mean(uncertainty[:16] ** 2) / np.mean((image[:16] - 100) ** 2)), 1, 0.2)


@pytest.mark.parametrize(("level", "status"), [(-50, 2), (0.05, 2), (0.5, 2), (3, 0)])
def test_scaling_needs_a_median_clearly_above_zero(level, status, capsys):
    np.save("cube.npy", np.random.default_rng(0).normal(level, 1, (3, 20, 20)).astype("f4"))
    assert stack("cube.npy -o out.npy --scale median") == status
    assert ("not clearly above 0" in capsys.readouterr().err) == bool(status)


@pytest.mark.parametrize("command", ["stack a.fits a.fits", "stack bare.fits a.fits", "filter a.fits --size 3"])
def test_a_result_keeps_the_exposure_of_the_primary_header(command, capsys):
    image = np.ones((3, 3), "f4")
    fits.HDUList([fits.PrimaryHDU(header=fits.Header({"EXPOSURE": 30})), fits.ImageHDU(image)]).writeto("a.fits")
    fits.writeto("bare.fits", image)
    fits.writeto("short.fits", image, fits.Header({"EXPTIME": 1}))
    assert main(f"{command} -o out.fits".split()) == 0
    assert fits.getheader("out.fits")["EXPTIME"] == 30
    assert stack("out.fits short.fits -o next.fits") == 2 and "exposures" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("first", "second", "keyword"),
    [
        ({"name": "CCD0"}, {"name": "CCD1"}, "EXTNAME"),
        ({"name": "SCI", "ver": 1}, {"name": "SCI", "ver": 2}, "EXTVER"),
        ({"name": "SCI", "ver": 2}, {}, None),
    ],
)
def test_lone_images_that_name_different_chips_draw_a_warning(first, second, keyword, capsys):
    for name, label in {"a.fits": first, "b.fits": second}.items():
        fits.HDUList([fits.PrimaryHDU(), fits.ImageHDU(np.ones((2, 2), "f4"), **label)]).writeto(name)
    for command in ("stack", "mean"):
        assert main([command, "a.fits", "b.fits", "-o", "out.npy"]) == 0
        warning = capsys.readouterr().err
        assert keyword in warning if keyword else not warning


def test_an_outlier_that_escapes_the_clipping_shows(capsys):
    image, uncertainty = stacked(np.float32([100, 102, 98, 101, 60_000]).reshape(5, 1, 1), "--combine clipped")
    assert uncertainty.item() > (image.item() - 100) / 2 and "--spread mad" in capsys.readouterr().err


def test_uncertainty_is_nan_where_it_cannot_be_known():
    cube = np.float32([[[np.nan, 1.5, 0.5, np.nan]], [[np.nan, np.nan, 0.5, 2.5]], [[np.nan, np.nan, 0.5, 3.5]]])
    assert np.isnan(stacked(cube)[1]).tolist() == [[True, True, True, False]]


def test_blocks_do_not_change_the_uncertainty(monkeypatch):
    cube = np.rint(np.random.default_rng(0).normal(100, 0.4, (5, 6, 300))).astype("u2")
    whole = stacked(cube)[1]
    monkeypatch.setattr("tilefold.cli.steps.BLOCK_BYTES", 20_000)
    assert_array_equal(stacked(cube)[1], whole)


@pytest.mark.parametrize(("size", "dtype"), [(1e-200, "f8"), (1e200, "f8"), (1e30, "f4")])
def test_uncertainty_of_extreme_values(size, dtype):
    cube = np.random.default_rng(0).normal(5, 1, (4, 40, 40))
    assert_allclose(stacked((size * cube).astype(dtype))[1] / size, stacked(cube)[1], 1e-4)
