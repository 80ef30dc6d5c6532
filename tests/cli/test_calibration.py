"""`stack` with masters, levels, shifts and weights, against the same steps in NumPy, astropy and ccdproc."""

import ccdproc
import numpy as np
import pytest
from astropy import stats, units
from astropy.io import fits
from astropy.nddata import CCDData
from astropy.wcs import WCS
from astropy.wcs.utils import pixel_to_pixel

from tilefold.cli import main, steps
from tilefold.cli.stack.tangent import Tangent

SHAPE = (70, 83)
SHIFTS = [(0, 0), (3, -2), (-4, 5), (0, 7), (6, 0), (-1, -1), (2, 2), (-5, 3), (1, -6)]
EXPOSURES = [30, 60, 45] * 3
MASTERS = "--bias bias.fits --dark dark.fits --flat flat.fits"
SKY = {"CTYPE1": "RA---TAN", "CTYPE2": "DEC--TAN", "CRPIX1": 40, "CRPIX2": 30, "CRVAL1": 359.999, "CRVAL2": 60}
SKY |= {"CDELT1": -2e-4, "CDELT2": 2e-4}


def save(path, data, *extensions, **cards):
    hdus = [fits.PrimaryHDU(data, fits.Header(cards)), *extensions]
    fits.HDUList(hdus).writeto(path, overwrite=True)


def pointing(shift):
    """The telescope moves, so that a pixel shows what the first frame has at its own index plus the shift."""
    first = WCS(fits.Header(SKY))
    ra, dec = first.wcs_pix2world(SKY["CRPIX1"] + shift[1], SKY["CRPIX2"] + shift[0], 1)
    return SKY | {"CRVAL1": float(ra), "CRVAL2": float(dec)}


def shifted(image, shift):
    padded = np.pad(image, 10, constant_values=np.nan)
    return np.roll(padded, shift, (0, 1))[10:-10, 10:-10]


class Night:
    def __init__(self):
        rng = np.random.default_rng(0)
        bias = rng.normal(1000, 5, SHAPE).astype("f4")
        dark = rng.uniform(0, 40, SHAPE).astype("f4")
        flat = rng.normal(2, 0.1, SHAPE).astype("f4")
        flat[5, 6] = 0
        bad = np.zeros(SHAPE, "u1")
        bad[20, 21] = 1
        save("bias.fits", bias, fits.ImageHDU(bad, name="MASK"), BUNIT="adu")
        save("dark.fits", dark, BUNIT="ADU", EXPTIME=120)
        save("flat.fits", flat)
        response = np.where(flat == 0, np.nan, flat / flat[flat != 0].mean(dtype="f8"))
        self.response = response
        self.names = [f"frame{number}.fits" for number in range(len(SHIFTS))]
        self.calibrated = []
        for number, (name, shift, exposure) in enumerate(zip(self.names, SHIFTS, EXPOSURES, strict=True)):
            light = rng.normal(100 * exposure, 10 + 5 * number, SHAPE) + 3000 * (rng.random(SHAPE) < 0.005)
            raw = (bias + dark * exposure / 120 + np.nan_to_num(response) * light).round().astype("u2")
            save(name, raw, BUNIT="adu", EXPTIME=exposure, QUALITY=number, **pointing(shift))
            values = (raw - np.where(bad, np.nan, bias.astype("f8")) - dark.astype("f8") * exposure / 120) / response
            self.calibrated.append(values)

    def stack(self, options, output="out.fits"):
        return main(["stack", *self.names, "-o", output, *options.split()])


@pytest.fixture
def night(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Night()


def weighted_mean(frames, weights):
    return np.ma.average(np.ma.masked_invalid(frames), 0, weights).filled(np.nan)


@pytest.mark.filterwarnings("ignore:Input data contains invalid values")
@pytest.mark.parametrize("block_bytes", [steps.BLOCK_BYTES, 10_000])
def test_the_whole_recipe(night, monkeypatch, block_bytes):
    monkeypatch.setattr(steps, "BLOCK_BYTES", block_bytes)
    assert night.stack(f"{MASTERS} --zero median --scale exposure --align wcs --weight noise --combine clipped") == 0
    levelled = [(frame - np.nanmedian(frame)) / time for frame, time in zip(night.calibrated, EXPOSURES, strict=True)]
    weights = [stats.sigma_clipped_stats(frame)[2] ** -2 for frame in levelled]
    kept = stats.sigma_clip(np.array(list(map(shifted, levelled, SHIFTS))), axis=0).filled(np.nan)

    result = CCDData.read("out.fits")
    np.testing.assert_allclose(result.data, weighted_mean(kept, weights), atol=2e-5)
    np.testing.assert_array_equal(fits.getdata("out.fits", "COUNT"), np.isfinite(kept).sum(0))
    assert result.unit == units.adu / units.s
    assert result.wcs.wcs.crval.tolist() == pytest.approx([SKY["CRVAL1"], SKY["CRVAL2"]])
    is_sky = abs(result.data) < 1  # A few cosmic rays survive among nine frames.
    scatter = result.data[is_sky].std()
    assert np.sqrt(np.nanmean(result.uncertainty.array[is_sky] ** 2)) == pytest.approx(scatter, rel=0.1)
    history = str(result.header["HISTORY"])
    for step in "bias bias.fits", "dark dark.fits", "flat flat.fits", "zero median", "align wcs", "weight noise":
        assert step in history


def test_calibration_agrees_with_ccdproc(night):
    save("flat.fits", np.nan_to_num(night.response, nan=1) * 3)
    night.names = night.names[:1]
    assert night.stack(MASTERS) == 0
    bias, dark, flat = (CCDData.read(f"{name}.fits", unit="adu") for name in ("bias", "dark", "flat"))
    expected = ccdproc.ccd_process(
        CCDData.read(night.names[0]),
        master_bias=bias,
        dark_frame=dark,
        master_flat=flat,
        exposure_key=ccdproc.Keyword("EXPTIME", units.s),
        dark_scale=True,
        gain_corrected=False,
    )
    result = CCDData.read("out.fits")
    np.testing.assert_array_equal(result.mask, expected.mask)
    np.testing.assert_allclose(result.data[~result.mask], expected.data[~result.mask], rtol=1e-6)


@pytest.mark.parametrize("output", ["out.fits", "out.npy"])
def test_a_sum_with_weights_from_a_card_and_one_median_for_both_steps(night, output):
    assert night.stack(f"{MASTERS} --zero median --scale median --weight quality --combine sum", output) == 0
    frames = [frame / np.nanmedian(frame) - 1 for frame in night.calibrated]
    found = fits.getdata(output) if output.endswith("fits") else np.load(output)
    np.testing.assert_allclose(found, 9 * weighted_mean(frames, np.arange(9)), atol=1e-5)
    assert np.isnan(found[5, 6])
    assert np.isnan(found[20, 21])


def test_a_dark_that_is_per_second_or_a_sum_gives_the_same(night):
    expected = np.median(night.calibrated, 0)
    dark = fits.getdata("dark.fits")
    for cards in {"BUNIT": "adu"}, {}:
        for name in "d1.fits", "d2.fits":
            save(name, dark, EXPTIME=120, **cards)
        for options in ["--scale", "exposure"], ["--combine", "sum"]:
            assert main(["stack", "d1.fits", "d2.fits", "-o", "master.fits", *options]) == 0
            assert night.stack("--bias bias.fits --dark master.fits --flat flat.fits --scale none") == 0
            np.testing.assert_allclose(fits.getdata("out.fits"), expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("name", "kind", "power"),
    [("ERR", None, 1), ("UNCERT", "VarianceUncertainty", 2), ("UNCERT", "InverseVariance", -2)],
)
def test_the_errors_of_frames_are_propagated(night, name, kind, power):
    sigmas = np.arange(1.0, 10)
    for path, sigma in zip(night.names, sigmas, strict=True):
        header = fits.Header({"EXTNAME": name} | ({"UTYPE": kind} if kind else {}))
        fits.append(path, np.full(SHAPE, sigma**power, "f4"), header)
    assert night.stack(f"{MASTERS} --scale exposure --align wcs --weight QUALITY --combine mean") == 0
    errors = []
    for frame, sigma, time, shift in zip(night.calibrated, sigmas, EXPOSURES, SHIFTS, strict=True):
        errors.append(shifted(np.where(np.isnan(frame), np.nan, sigma / night.response / time), shift))
    weights = np.arange(9)[:, None, None] * np.isfinite(errors)
    with np.errstate(invalid="ignore"):
        expected = np.sqrt(np.nansum(np.square(weights * errors), 0)) / weights.sum(0)
    np.testing.assert_allclose(fits.getdata("out.fits", "UNCERT"), expected, rtol=1e-5)


@pytest.mark.parametrize("sigmas", [[2, 2], [2] * 3, [2] * 10, [1, 3] * 6], ids=str)
def test_the_propagated_error_of_a_median_is_its_scatter(night, sigmas):
    rng = np.random.default_rng(1)
    night.names = [f"{number}.fits" for number in range(len(sigmas))]
    for name, sigma in zip(night.names, sigmas, strict=True):
        save(name, rng.normal(0, sigma, SHAPE).astype("f4"), fits.ImageHDU(np.full(SHAPE, sigma, "f4"), name="ERR"))
    assert night.stack("") == 0
    assert fits.getdata("out.fits", "UNCERT").mean() == pytest.approx(fits.getdata("out.fits").std(), rel=0.08)


@pytest.mark.parametrize(
    ("path", "cards", "options", "words"),
    [
        ("bias.fits", {"BUNIT": "electron"}, MASTERS, "unit"),
        ("dark.fits", {"BUNIT": "electron/s"}, MASTERS, "unit"),
        ("dark.fits", {"EXPTIME": None}, MASTERS, "EXPTIME"),
        ("dark.fits", {"EXPTIME": 0}, MASTERS, "EXPTIME"),
        ("frame4.fits", {"EXPTIME": None}, MASTERS, "EXPTIME"),
        ("frame4.fits", {"EXPTIME": 0}, "--scale exposure", "EXPTIME"),
        ("frame4.fits", {"QUALITY": None}, "--weight QUALITY", "no card QUALITY"),
        ("frame4.fits", {"QUALITY": -1}, "--weight QUALITY", "0 or more"),
        ("frame4.fits", {"QUALITY": "nan"}, "--weight QUALITY", "a number"),
        ("frame4.fits", {"QUALITY": True}, "--weight QUALITY", "a number"),
        ("frame4.fits", {"CRVAL2": None}, "--align wcs", "CRVAL2"),
        ("frame4.fits", {"CROTA2": 3}, "--align wcs", "turned or scaled"),
        ("frame4.fits", {"CDELT1": -2.1e-4}, "--align wcs", "turned or scaled"),
        ("frame4.fits", {"CRVAL1": 180, "CRVAL2": -60}, "--align wcs", "another part of the sky"),
    ],
)
def test_a_bad_card_is_refused_by_the_name_of_its_file(night, capsys, tmp_path, path, cards, options, words):
    for keyword, value in cards.items():
        if value is None:
            fits.delval(path, keyword)
        else:
            fits.setval(path, keyword, value=value)
    assert night.stack(f"--combine mean --scale none {options}") == 2
    message = capsys.readouterr().err
    assert path in message
    assert words in message
    assert not (tmp_path / "out.fits").exists()


def test_other_mistakes(night, capsys):
    save("small.fits", np.ones((3, 4), "f4"))
    save("blank.fits", np.zeros(SHAPE, "f4"))
    for options, output, words in [
        ("--flat small.fits", "out.fits", "small.fits has shape"),
        ("--flat blank.fits", "out.fits", "blank.fits has a mean"),
        ("--weight noise", "out.fits", "--weight needs --combine"),
        ("--dark dark.fits flat.fits", "out.fits", "--dark takes one file"),
        ("--dark *a*.fits", "out.fits", "where one is needed"),
        ("--zero mean", "out.fits", "none or median"),
        ("--bias bias.fits", "bias.fits", "it is the input"),
    ]:
        assert night.stack(f"--scale none {options}", output) == 2
        assert words in capsys.readouterr().err


def test_a_dark_that_may_hold_its_bias_draws_a_warning(night, capsys):
    assert main(["stack", "dark.fits", "-o", "master.fits"]) == 0
    assert night.stack("--bias bias.fits --dark master.fits --scale none") == 0
    assert "subtracted twice" in capsys.readouterr().err


def test_frames_are_not_divided_by_their_exposure_twice(night, capsys):
    assert night.stack("--scale exposure", "rate.fits") == 0
    assert main(["stack", "rate.fits", "--scale", "exposure", "-o", "out.fits"]) == 2
    assert "rate.fits is already per second" in capsys.readouterr().err


def test_a_master_among_the_frames_is_left_out(night, capsys):
    night.names.append("bias.fits")
    assert night.stack("--bias bias.fits --scale none") == 0
    assert fits.getval("out.fits", "NCOMBINE") == 9
    assert "bias.fits is a master" in capsys.readouterr().err


def test_each_chip_of_a_mosaic_gets_its_own_master(night):
    def mosaic(path, levels):
        save(path, None, *(fits.ImageHDU(np.full((4, 5), level, "f4"), name=name) for name, level in levels.items()))

    mosaic("a.fits", {"CCD1": 10, "CCD2": 20})
    mosaic("zero.fits", {"CCD2": 2, "CCD1": 1})
    night.names = ["a.fits"]
    assert night.stack("--bias zero.fits") == 0
    assert [fits.getdata("out.fits", name)[0, 0] for name in ("CCD1", "CCD2")] == [9, 18]
    assert night.stack("--bias bias.fits") == 2


def test_other_projections_give_the_same_shifts(night):
    assert night.stack("--align wcs --scale none", "plain.npy") == 0
    for name in night.names:
        fits.setval(name, "CTYPE1", value="RA---SIN")
        fits.setval(name, "CTYPE2", value="DEC--SIN")
    assert night.stack("--align wcs --scale none", "other.npy") == 0
    np.testing.assert_array_equal(np.load("other.npy"), np.load("plain.npy"))


@pytest.mark.parametrize("prefixes", [["CD"], ["PC"], ["CD", "PC"]], ids=str)
def test_the_tangent_projection_agrees_with_astropy(prefixes):
    rng = np.random.default_rng(2)
    headers = []
    for _ in range(2):
        matrices = {f"{prefix}{i}_{j}": rng.normal(0, 0.01) for prefix in prefixes for i in (1, 2) for j in (1, 2)}
        place = {"CRVAL1": rng.uniform(-3, 3) % 360, "CRVAL2": rng.uniform(80, 89), "CDELT1": 2, "CDELT2": -3}
        headers.append(fits.Header(SKY | matrices | place))
    points = rng.uniform(0, 100, (2, 5))
    first, second = (Tangent.of(header.cards) for header in headers)
    expected = pixel_to_pixel(WCS(headers[1]), WCS(headers[0]), *points)
    np.testing.assert_allclose(first.pixels_of(second, points), expected, atol=1e-6)
