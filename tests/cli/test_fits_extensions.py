"""Which extensions are science images, and which mask goes with which."""

import gzip
from pathlib import Path

import numpy as np
import pytest
from astropy.io import fits
from astropy.nddata import CCDData
from numpy.testing import assert_array_equal

from tilefold.cli import main

IMAGE = np.float32([[1, 2], [3, 99]])
BAD = np.uint8([[0, 0], [0, 1]])


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run(capsys):
    def run(command):
        status = main(command.split())
        return status, *capsys.readouterr()

    return run


def image(name, data=IMAGE, **cards):
    return fits.ImageHDU(data, fits.Header(cards), name)


def mask(name="MASK", data=BAD, **cards):
    return image(name, data, **cards)


def save(*extensions, data=None, **cards):
    fits.HDUList([fits.PrimaryHDU(data, fits.Header(cards)), *extensions]).writeto("a.fits", overwrite=True)


def test_a_ccddata_with_a_psf_is_one_image(run):
    CCDData(IMAGE, unit="adu", mask=BAD > 0, psf=np.ones((2, 2))).write("a.fits")
    assert run("max a.fits") == (0, "3.0\n", "")
    assert run("stack a.fits a.fits -o out.npy") == (0, "", "")


@pytest.mark.parametrize(
    ("first", "second", "shape", "is_mosaic", "is_named"),
    [
        (None, "SKY", (2, 2), False, False),
        ("FLAT", "DARK", (2, 2), False, False),
        ("SCI", "UNHEARD_OF", (2, 2), False, True),
        (None, "UNHEARD_OF", (3, 3), False, True),
        ("EAST", "GRID", (2,), False, True),
        ("FLAT1", "FLAT2", (2, 2), True, False),
        ("EAST", "WEST", (3, 3), True, False),
        (None, "WEST", (2, 2), True, False),
        (None, "CCD2", (3, 3), True, False),
        ("SCI", "SCI_B", (3, 3), True, False),
    ],
)
def test_what_makes_a_mosaic(first, second, shape, is_mosaic, is_named, run):
    other = image(second, np.ones(shape, "f4"))
    if first:
        save(image(first), other)
    else:
        save(other, data=IMAGE)
    assert run("max a.fits")[:2] == ((2, "") if is_mosaic else (0, "99.0\n"))
    status, _, warnings = run("stack a.fits a.fits -o out.fits")
    assert (status, warnings.count(second)) == (0, is_named)
    with fits.open("out.fits") as written:
        assert (second in written) == is_mosaic


@pytest.mark.parametrize(
    "extensions",
    [
        [image("A"), image("B"), mask()],
        [image("SCI", EXTVER=1), image("SCI", EXTVER=2), mask()],
        [image("SCI"), mask(), mask(data=0 * BAD)],
        [image("SCI", EXTVER=1), mask(EXTVER=1), mask(EXTVER=1), image("SCI", EXTVER=2)],
        [image("SCI"), mask("BPM"), mask("CRMASK")],
    ],
)
def test_an_ambiguous_mask_is_refused(extensions, run):
    save(*extensions)
    status, _, error = run("max a.fits --hdu 1")
    assert status == 2 and "which mask" in error
    number = next(number for number, hdu in enumerate(extensions, 1) if hdu.data.dtype == BAD.dtype)
    assert run(f"max a.fits --hdu 1 --mask-hdu {number}")[:2] == (0, "3.0\n")


@pytest.mark.parametrize("flags", [mask("BPMASK"), mask("BPM"), mask("SCI_MASK"), mask("ODD", EXTTYPE="MASK")])
def test_a_mask_by_another_name_is_applied(flags, run):
    save(image("SCI"), flags)
    assert run("max a.fits") == (0, "3.0\n", "")


@pytest.mark.parametrize(
    "names",
    [("A", "B", "A_MASK", "B.MASK"), ("SCI1", "SCI2", "MASK1", "MASK2"), ("N.SCI", "S.SCI", "N.MASK", "S.MASK")],
)
def test_masks_go_with_the_images_they_are_named_after(names, run):
    save(image(names[0]), image(names[1]), mask(names[3], 0 * BAD), mask(names[2]))
    assert run("max a.fits --hdu 1") == (0, "3.0\n", "")
    assert run("max a.fits --hdu 2") == (0, "99.0\n", "")


def test_a_mask_that_may_mark_sources_is_named_once_and_not_applied(run):
    save(image("SCI"), mask("OBJMASK"))
    status, _, warnings = run("max a.fits a.fits -o out.npy")
    assert (status, warnings.count("OBJMASK"), np.load("out.npy").max()) == (0, 1, 99)
    assert run("max a.fits --mask-hdu none") == (0, "99.0\n", "")


def test_bit_planes_are_inherited(run):
    save(image("SCI"), mask(data=BAD | 32, INHERIT=True), MP_BAD=0, MP_FOUND=5)
    assert "named bit planes" in run("max a.fits")[2]
    assert run("max a.fits --mask-bits BAD")[:2] == (0, "3.0\n")


def test_bits_that_the_mask_lacks_are_refused(run):
    save(image("SCI"), mask())
    assert "has 8 bits" in run("max a.fits --mask-bits 0x100")[2]
    assert run("max a.fits --mask-bits 0xff")[:2] == (0, "3.0\n")


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("filter --size 3", [[-1, 5, 5, 5]] * 2),
        ("max --axis 0", [-1, -1, 5, 5]),
        ("topk -k 3", [[5, 5, -1]] * 2),
        ("kthvalue -k 1 --axis 0", [-1, -1, 5, 5]),
    ],
)
def test_filled_pixels_are_masked(command, expected, run):
    save(mask(data=np.uint8([[1, 1, 0, 0]] * 2)), data=np.full((2, 4), 5, "i2"))
    assert run(f"{command} a.fits --fill-value -1 -o out.fits")[0] == 0
    assert_array_equal(fits.getdata("out.fits"), expected)
    assert_array_equal(fits.getdata("out.fits", "MASK"), np.equal(expected, -1))
    assert run("min out.fits")[1] == "5\n"


@pytest.mark.parametrize(
    ("command", "option"),
    [
        ("max a.fits", "--fill-value"),
        ("median-dim a.fits", "--mask-hdu none"),
        ("filter a.fits --size 3", "--fill-value"),
        ("max empty.npy", "--fill-value"),
        ("max a.fits --fill-value 1e9", "--fill-value"),
        ("sum large.npy", "--dtype f8"),
        ("filter large.npy --size 1000000001", "--edges shrink"),
        ("max a.csv.gz", "pandas.read_csv"),
        ("max a.npy.gz", "unpack it first"),
    ],
)
def test_advice_is_for_the_command(command, option, run):
    save(mask(data=np.ones((2, 2), "u1")), data=IMAGE.astype("i2"))
    np.save("empty.npy", np.ones(0))
    np.save("large.npy", np.int64([2**62] * 3))
    for name in ("a.csv.gz", "a.npy.gz"):
        Path(name).write_bytes(gzip.compress(b"1,2\n"))
    status, _, error = run(command)
    assert status == 2 and option in error
    assert not any(word in error for word in ("=", "NumPy", "fill_value"))
