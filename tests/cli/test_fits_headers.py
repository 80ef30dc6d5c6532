"""What a written FITS header says about the result."""

import bz2
from pathlib import Path

import numpy as np
import pytest
from astropy.io import fits
from astropy.wcs import WCS, DistortionLookupTable

from tilefold.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::astropy.utils.exceptions.AstropyWarning")

SKY = {"CTYPE1": "RA---TAN", "CTYPE2": "DEC--TAN", "CRVAL1": 30.0, "CRVAL2": 10.0, "CRPIX1": 2.0, "CRPIX2": 1.5}
SCALE = {"CDELT1": -0.01, "CDELT2": 0.02}
FREQUENCY = {"CTYPE3": "FREQ", "CUNIT3": "MHz", "CRVAL3": 1420.0, "CRPIX3": 2.0}
SIP = (
    SKY
    | SCALE
    | {"CTYPE1": "RA---TAN-SIP", "CTYPE2": "DEC--TAN-SIP", "A_ORDER": 2, "B_ORDER": 2, "A_2_0": 0.01, "B_1_1": 0.02}
)
CUBES = {
    "CDELT": SKY | SCALE | FREQUENCY,
    "CROTA": SKY | SCALE | FREQUENCY | {"CROTA2": 30.0},
    "CD": SKY | FREQUENCY | {"CD1_1": 0.01, "CD1_2": 0.02, "CD2_1": -0.02, "CD2_2": 0.01, "CD3_3": 2.0},
    "old PC": SKY
    | SCALE
    | FREQUENCY
    | {"PC001001": 0.6, "PC001002": 0.8, "PC002001": -0.8, "PC002002": 0.6, "PC003003": 2.0},
    "Stokes": SKY | SCALE | FREQUENCY | {"CTYPE4": "STOKES", "CRVAL4": 1.0},
    "TPV": SKY
    | SCALE
    | FREQUENCY
    | {"CTYPE1": "RA---TPV", "CTYPE2": "DEC--TPV", "PV1_1": 1.0, "PV1_4": 0.5, "PV2_1": 1.0},
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(cards, shape=(3, 4, 5), extensions=()):
    fits.HDUList([fits.PrimaryHDU(np.ones(shape, "f4"), fits.Header(cards)), *extensions]).writeto("in.fits")


def run(command):
    assert main([*command.split(), "-o", "out.fits"]) == 0
    with fits.open("out.fits") as written:
        written.verify("exception")
        return written[0].header


def system(path, hdu=0, **options):
    with fits.open(path) as units:
        return WCS(units[hdu].header, units, **options)


def assert_axes_come_from(origins, key=" ", **options):
    """`origins` has the input's FITS axis for each of the output's, or 0 for one with no coordinates."""
    old, new = system("in.fits", key=key, **options), system("out.fits", key=key)
    pixel = [1.0, 2.0, 1.0, 0.0][: old.naxis]
    moved = [pixel[origin - 1] if origin else 0 for origin in origins] + [0] * (new.naxis - len(origins))
    (before,), (after,) = old.all_pix2world([pixel], 0), new.all_pix2world([moved], 0)
    for axis, origin in enumerate(origins):
        assert new.wcs.ctype[axis] == (old.wcs.ctype[origin - 1] if origin else "")
        assert not origin or after[axis] == pytest.approx(before[origin - 1], rel=1e-12)


@pytest.mark.parametrize("kind", CUBES)
@pytest.mark.parametrize(
    ("command", "origins"),
    [
        ("nanmedian in.fits in.fits", [1, 2, 3]),
        ("nanmedian in.fits in.fits --keepdims", [1, 2, 3, 0]),
        ("nanmedian in.fits in.fits --axis 1", [1, 2, 0]),
        ("nanmedian in.fits --axis 0", [1, 2]),
        ("nanmedian in.fits --axis 1", [0, 3]),
        ("nanmedian in.fits --axis 1,2", [3]),
        ("nanmedian in.fits --axis 2 --keepdims", [0, 0, 3]),
        ("nanmedian in.fits", [0]),
        ("nanquantile in.fits --axis 0 -q 0.1,0.9", [1, 2, 0]),
        ("partadd in.fits in.fits", [1, 2, 3]),
    ],
)
def test_pixels_stay_where_they_were(kind, command, origins, capsys):
    save(CUBES[kind])
    run(command)
    assert_axes_come_from(origins)
    assert capsys.readouterr() == ("", "")


def test_each_alternate_system_loses_only_its_own_coupled_axes():
    save(
        CUBES["CDELT"] | {"PC1_3": 0.5, "CTYPE1A": "X", "CTYPE2A": "Y", "CTYPE3A": "Z", "CDELT2A": 3.0, "CRVAL1A": 7.0}
    )
    run("nanmedian in.fits --axis 0")
    assert_axes_come_from([0, 0])
    assert_axes_come_from([1, 2], key="A")


def test_sip(capsys):
    save(SIP | FREQUENCY)
    run("nanmedian in.fits --axis 0")
    assert_axes_come_from([1, 2], naxis=2)
    assert "A_ORDER" not in run("nanmedian in.fits --axis 1")
    assert list(system("out.fits").wcs.ctype) == ["", "FREQ"]
    run("nanquantile in.fits --axis 0 -q 0.1,0.9")
    assert not system("out.fits").has_celestial
    assert "distortion needs an image of two axes" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["cpdis", "det2im"])
def test_distortion_tables(name):
    sky = WCS(fits.Header(SIP))
    for axis in (1, 2):
        table = np.arange(16, dtype="f4").reshape(4, 4) / axis
        setattr(sky, f"{name}{axis}", DistortionLookupTable(table, (1, 1), (1, 1), (2, 2)))
    units = sky.to_fits(relax=True)
    save(units[0].header, (4, 5), units[1:])
    run("nanmedian in.fits in.fits")
    assert_axes_come_from([1, 2])
    run("nanmedian in.fits --axis 0")
    assert_axes_come_from([0])
    assert len(fits.info("out.fits", output=False)) == 1


def test_a_plate_solution():
    plate = {"PLTRAH": 2, "PLTDECSN": "+", "PLTDECD": 10, "XPIXELSZ": 15.0, "YPIXELSZ": 15.0, "PPO3": 9.0, "PPO6": 9.0}
    save({"PLATEID": "00AB"} | plate | {"AMDX1": 67.0, "AMDY1": 67.0, "AMDX4": 0.5}, (4, 5))
    run("nanmedian in.fits in.fits")
    assert system("out.fits").has_celestial
    assert_axes_come_from([1, 2])
    run("nanmedian in.fits in.fits --keepdims")
    assert_axes_come_from([0, 0, 0])


def test_remnants_of_other_conventions_do_no_harm():
    save(CUBES["CDELT"] | {"CNPIX1": 3, "RADESYSB": "ICRS"})
    run("nanmedian in.fits --axis 0")
    assert list(system("out.fits").wcs.crval) == [30, 10]
    run("nanmedian in.fits")
    assert not system("out.fits").has_celestial


def test_tabulated_coordinates():
    column = fits.Column("WAVES", "3D", dim="(1,3)", unit="m", array=[[[1.0], [2.0], [7.0]]])
    cards = {"CTYPE3": "WAVE-TAB", "CUNIT3": "m", "CRPIX3": 1.0, "CRVAL3": 1.0, "PS3_0": "WCS-TAB", "PS3_1": "WAVES"}
    save(SKY | SCALE | cards, extensions=[fits.BinTableHDU.from_columns([column], name="WCS-TAB")])
    for arguments, origins in {"in.fits": [1, 2, 3], "--axis 0": [1, 2], "--axis 1,2": [3], "--axis 1": [0, 3]}.items():
        run(f"nanmedian in.fits {arguments}")
        assert_axes_come_from(origins)


@pytest.mark.parametrize(
    "fault", [{"CTYPE2": "DEC--XYZ"}, {"WCSAXES": 10**6}, {"A_ORDER": 10**9}, {"CPDIS1": "Lookup"}, {"CDELT1": 0.0}]
)
def test_coordinates_that_do_not_load_are_left_out(fault, capsys):
    save(SKY | SCALE | fault | {"OBJECT": "M31"}, (4, 5))
    assert fault.items() <= dict(run("nanmedian in.fits in.fits")).items()
    assert run("nanmedian in.fits in.fits --keepdims")["OBJECT"] == "M31"
    assert not system("out.fits").has_celestial
    assert "coordinates of in.fits are left out" in capsys.readouterr().err


@pytest.mark.parametrize("fault", [{"CTYPE3": "VRAD", "CUNIT3": "KM/S"}, {"CTYPE3": "STOKES", "CDELT3": 0.0}])
def test_a_flaw_in_the_reduced_axis_costs_no_other(fault):
    save(SKY | SCALE | fault)
    run("nanmedian in.fits --axis 0")
    assert list(system("out.fits").wcs.crval) == [30, 10]


def test_exponents_with_a_d():
    save([*(SKY | FREQUENCY).items(), fits.Card.fromstring("CDELT1  = -2.5D-02")])
    assert run("nanmedian in.fits --axis 0")["CDELT1"] == -0.025


def test_irafs_cards_stay_with_their_axes():
    save({"CTYPE1": "MULTISPE", "CTYPE2": "MULTISPE", "WAT2_001": "spec1", "WAT3_001": "band", "LTV1": 4.0})
    header = run("nanmedian in.fits --axis 0")
    assert [header.get(name) for name in ("WAT2_001", "WAT3_001", "LTV1")] == ["spec1", None, 4]
    assert not {"CTYPE1", "WAT2_001"} & set(run("nanmedian in.fits --axis 1"))


def test_no_coordinates_are_invented():
    save({})
    assert set(run("nanmedian in.fits --axis 1")) == {"SIMPLE", "BITPIX", "NAXIS", "NAXIS1", "NAXIS2", "EXTEND"}


def test_frames_that_lie_elsewhere_get_a_warning(capsys):
    save(SKY, (4, 5))
    fits.writeto("moved.fits", np.ones((4, 5), "f4"), fits.Header(SKY | {"CRVAL1": 31.0}))
    assert run("nanmedian in.fits moved.fits")["CRVAL1"] == 30
    assert "moved.fits and in.fits differ in CRVAL1" in capsys.readouterr().err


@pytest.mark.parametrize("kind", [fits.ImageHDU, fits.CompImageHDU])
@pytest.mark.parametrize("inherit", [{}, {"INHERIT": False}, {"INHERIT": True}])
def test_inheritance_is_asked_for_and_mixes_no_coordinates(inherit, kind):
    primary = fits.PrimaryHDU(header=fits.Header(SKY | {"OBJECT": "M31", "PC1_2": 1.0}))
    chip = kind(np.ones((4, 5), "f4"), fits.Header(SKY | {"CD1_1": 0.01, "CD2_2": 0.01} | inherit))
    fits.HDUList([primary, chip]).writeto("in.fits")
    assert ("OBJECT" in run("nanmedian in.fits in.fits")) == inherit.get("INHERIT", False)
    assert_axes_come_from([1, 2], hdu=1)


def test_units_stay_only_where_they_are_true():
    save({"BUNIT": "Jy"})
    for command, unit in {"reduce l2norm": "Jy", "reduce sumsquare": None, "reduce prod": None}.items():
        assert run(f"{command} in.fits").get("BUNIT") == unit
    assert run("nanmedian-dim in.fits --indices at.fits")["BUNIT"] == "Jy"
    assert "BUNIT" not in fits.getheader("at.fits")


def test_uint64_with_a_blank():
    unit = fits.PrimaryHDU(np.array([[0, 1, 1025, 2**63]], "u8"))
    unit.header["BLANK"] = -(2**63)
    unit.writeto("in.fits")
    run("reduce max in.fits in.fits")
    np.testing.assert_array_equal(fits.getdata("out.fits"), [[np.nan, 1, 1025, 2.0**63]])


def test_bzip2_and_stray_characters():
    save({"OBJECT": "a_b", "OBSERVER": "Andr?", "ODD": 1, "NOTE": "long " * 40, "HIERARCH ESO DET GAIN": 2.5})
    content = Path("in.fits").read_bytes().replace(b"a_b", b"a\tb").replace(b"r?", b"r\xe9").replace(b"ODD", b"O*D")
    Path("in.fits.BZ2").write_bytes(bz2.compress(content))
    header = run("nanmedian in.fits.BZ2 --axis 0")
    assert [header[name] for name in ("OBJECT", "OBSERVER", "ESO DET GAIN")] == ["a b", "Andr?", 2.5]
    assert header["NOTE"] == ("long " * 40).strip() and (fits.getdata("out.fits") == 1).all()
