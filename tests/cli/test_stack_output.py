"""Which files `tilefold stack` may replace."""

from pathlib import Path

import numpy as np
import pytest
from astropy.io import fits

from tilefold.cli import main

FRAMES = "0.fits 1.fits 2.fits"


@pytest.fixture(autouse=True)
def frames(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for number in range(3):
        fits.writeto(f"{number}.fits", np.full((3, 3), number, "f4"), fits.Header({"NCOMBINE": 9}))


def run(command):
    return main(command.split())


def assert_refused(command, target):
    before = Path(target).read_bytes()
    assert run(command) == 2
    assert Path(target).read_bytes() == before


def write_stamped():
    assert run(f"stack {FRAMES} -o out.fits") == 0


def write_as_released():
    """The first results had no stamp."""
    history = "tilefold 0.1.0 stack: clipped, sigma (3.0, 3.0), std, maxiters None, scale median"
    image = np.full((3, 3), 50, "f4")
    companions = [
        fits.ImageHDU(np.zeros((3, 3), "u1"), name="MASK"),
        fits.ImageHDU(np.ones((3, 3), "i4"), name="COUNT"),
        fits.ImageHDU(image, fits.Header({"UTYPE": "StdDevUncertainty"}), "UNCERT"),
    ]
    primary = fits.PrimaryHDU(image, fits.Header([("NCOMBINE", 2), ("HISTORY", history)]))
    fits.HDUList([primary, *companions]).writeto("out.fits")


@pytest.mark.parametrize("write", [write_stamped, write_as_released])
def test_an_untouched_result_is_left_out_and_replaced(write, capsys):
    write()
    Path("link.fits").symlink_to("out.fits")
    assert run("stack *.fits -o out.fits") == 0
    (line,) = capsys.readouterr().err.splitlines()
    assert "out.fits" in line and "left out" in line
    assert fits.getheader("out.fits")["NCOMBINE"] == 3 and (fits.getdata("out.fits") == 1).all()
    assert run(f"stack {FRAMES} -o out.fits") == 0 and not capsys.readouterr().err
    assert run("stack out.fits -o out.fits") == 2 and "only input" in capsys.readouterr().err


CHANGES = {
    "table": lambda: fits.append("out.fits", np.zeros(2, [("x", "f4")])),
    "card": lambda: fits.setval("out.fits", "OBJECT", value="M31"),
    "arithmetic": lambda: fits.writeto("out.fits", np.ones((3, 3)), fits.getheader("out.fits"), overwrite=True),
    "filter": lambda: run("filter out.fits --size 3 -o out.fits"),
    "filter of UNCERT": lambda: run("filter out.fits --hdu UNCERT --size 3 -o out.fits"),
    "partadd": lambda: run("partadd out.fits 0.fits -o sum.fits") or Path("sum.fits").replace("out.fits"),
}


@pytest.mark.parametrize("write", [write_stamped, write_as_released])
@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_result_is_kept(write, change):
    write()
    CHANGES[change]()
    assert_refused("stack *.fits -o out.fits", "out.fits")
    assert_refused(f"stack {FRAMES} -o out.fits", "out.fits")


def test_the_stamp_covers_the_pixels_and_is_not_passed_on():
    write_stamped()
    assert run("filter out.fits --size 3 -o smooth.fits") == 0
    assert "STACKSUM" in fits.getheader("out.fits") and "STACKSUM" not in fits.getheader("smooth.fits")
    with fits.open("out.fits", "update") as result:
        result[0].data[0, 0] = 7
    assert_refused("stack *.fits -o out.fits", "out.fits")


def test_one_of_several_stacks_is_not_dropped(capsys):
    for night in "abc":
        assert run(f"stack {FRAMES} -o night_{night}.fits") == 0
    fits.setval("night_b.fits", "OBJECT", value="M31")
    assert_refused("stack night_?.fits -o night_a.fits", "night_a.fits")
    assert "all results of `stack`" in capsys.readouterr().err
    for _ in range(2):
        assert run("stack night_?.fits -o total.fits") == 0


def test_a_frame_is_kept_whether_or_not_it_is_an_input(capsys):
    assert_refused("stack ?.fits -o 0.fits", "0.fits")
    assert_refused(f"stack -o {FRAMES}", "0.fits")
    assert "looks like one of the frames" in capsys.readouterr().err
    fits.writeto("other.fits", np.ones((5, 5)))
    Path("empty.fits").touch()
    for target in ("other.fits", "empty.fits"):
        assert run(f"stack {FRAMES} -o {target}") == 0
