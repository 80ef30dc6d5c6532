"""An output that is also an input loses nothing, and files that cannot be used say why."""

import bz2
import gzip
import os
import signal
import sys
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
import scipy.ndimage
from astropy.io import fits
from numpy.testing import assert_allclose, assert_array_equal

from tilefold.cli import main

X = np.random.default_rng(0).integers(0, 60_000, (6, 7)).astype("f4")
SMOOTH = scipy.ndimage.median_filter(X, 3)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def refusal(capsys):
    """Run a command that must fail and change no file, and return its message."""

    def contents():
        return {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}

    def run(command):
        before = contents()
        assert main(command.split()) == 2
        assert contents() == before
        return capsys.readouterr().err

    return run


def save(name, image, mask=None, mask_cards=(), **cards):
    masks = [] if mask is None else [fits.ImageHDU(mask, fits.Header(mask_cards), "MASK")]
    fits.HDUList([fits.PrimaryHDU(image, fits.Header(cards)), *masks]).writeto(name)


@pytest.mark.parametrize("dtype", ["f4", "u2"])
@pytest.mark.parametrize(
    ("name", "packing", "kind"),
    [
        ("a.fits", None, fits.ImageHDU),
        ("a.fits.gz", gzip, fits.ImageHDU),
        ("a.fits.bz2", bz2, fits.ImageHDU),
        ("a.fits.fz", None, fits.CompImageHDU),
    ],
)
def test_filter_in_place_changes_only_its_image(name, packing, kind, dtype):
    lossless = {"compression_type": "GZIP_1", "quantize_level": 0} if kind is fits.CompImageHDU else {}
    image = kind(X.astype(dtype), fits.Header({"EXTVER": 4, "INHERIT": True, "GAIN": 2}), name="SCI", **lossless)
    table = fits.BinTableHDU.from_columns([fits.Column("RAGGED", "PJ()", array=[[1], [2, 3]])], name="STARS")
    primary = fits.PrimaryHDU(header=fits.Header({"OBJECT": "M31"}))
    fits.HDUList([primary, fits.ImageHDU(X, name="ERR"), image, table]).writeto(name, checksum=True)
    unpack = packing.decompress if packing else bytes
    before = unpack(Path(name).read_bytes())
    assert main(["filter", name, "--size", "3", "-o", f"./{name}"]) == 0
    after = unpack(Path(name).read_bytes())
    assert after[: 3 * 2880] == before[: 3 * 2880] and after[-2 * 2880 :] == before[-2 * 2880 :]
    with fits.open(name) as written:
        assert len(written) == 4 and type(written["SCI", 4]) is kind
        assert written[2].header["GAIN"] == 2 and written[2].header["INHERIT"] and "OBJECT" not in written[2].header
        assert_array_equal(written[2].data, SMOOTH)


def test_filter_in_place_keeps_other_arrays():
    np.savez_compressed("a.npz", x=X, y=[1, 2])
    safetensors.numpy.save_file({"a": X + 1, "x": X, "z": X + 2}, "a.safetensors", {"about": "this"})
    Path("a.bin").write_bytes(b"head" + X.astype(">f4").tobytes())
    raw = "--raw-dtype f4 --shape 6x7 --offset 4 --byteorder big"
    for name, words in {"a.npz": "--key x", "a.safetensors": "--key x", "a.bin": raw}.items():
        assert main(f"filter {name} {words} --size 3 -o {name}".split()) == 0
    with np.load("a.npz") as arrays:
        assert (arrays["x"] == SMOOTH).all() and arrays["y"].tolist() == [1, 2]
    tensors = safetensors.numpy.load_file("a.safetensors")
    assert_array_equal([tensors[key] for key in "axz"], [X + 1, SMOOTH, X + 2])
    assert b'"about"' in Path("a.safetensors").read_bytes()
    assert Path("a.bin").read_bytes() == b"head" + SMOOTH.astype(">f4").tobytes()


@pytest.mark.parametrize("output", ["a.fits", "folder/../a.fits", "soft.npy", "hard.fits"])
@pytest.mark.parametrize(
    "command",
    [
        "max a.fits -o",
        "reduce sum a.fits -o",
        "median-dim a.fits --indices",
        "sigma-clipped a.fits --count",
        "average x.npy --weights a.fits -o",
        "partadd x.npy a.fits -o",
        "stack x.npy a.fits -o",
    ],
)
def test_other_commands_do_not_replace_a_file_that_holds_more(command, output, refusal):
    save("a.fits", X, np.zeros(X.shape, "u1"))
    np.save("x.npy", X)
    os.mkdir("folder")
    os.symlink("a.fits", "soft.npy")
    os.link("a.fits", "hard.fits")
    assert "it is the input a.fits" in refusal(f"{command} {output}")


def test_more_outputs_that_would_lose_something(refusal):
    safetensors.numpy.save_file({"x": X, "y": X}, "a.safetensors")
    assert "other tensors" in refusal("max a.safetensors --key x -o a.safetensors")
    save("0.fits", X)
    save("1.fits", X)
    assert "one of the frames" in refusal("nanmedian ?.fits -o 0.fits")
    os.symlink("0.fits", "map.png")
    assert "it is the input" in refusal("compare 0.fits 1.fits --plot map.png")
    Path("script.py").write_text("print(1)")
    os.symlink("script.py", "page.html")
    assert "it is the input" in refusal("run script.py --report page.html")


def test_masks_in_filter_partadd_compare_and_weights(refusal, capsys):
    bad = np.zeros(X.shape, "u1")
    bad[:3, :3] = 1
    save("floats.fits", X, bad)
    save("integers.fits", X.astype("u2"), bad)
    assert "--fill-value" in refusal("filter integers.fits --size 3 -o out.npy")
    assert main(["filter", "integers.fits", "--size", "3", "--fill-value", "7", "-o", "out.npy"]) == 0
    assert (np.load("out.npy")[:2, :2] == 7).all() and not np.isin(np.load("out.npy"), X[:3, :3]).any()

    assert main(["partadd", "floats.fits", "floats.fits", "-o", "out.npy"]) == 0
    assert_array_equal(np.load("out.npy"), np.where(bad, np.nan, 2 * X))
    assert "--mask-hdu none" in refusal("partadd integers.fits integers.fits")

    np.save("other.npy", X + 9 * bad)
    assert main(["compare", "floats.fits", "other.npy"]) == 0 and "9 hidden" in capsys.readouterr().out
    assert main(["compare", "floats.fits", "other.npy", "--mask-hdu", "none"]) == 1

    assert main(["average", "other.npy", "--weights", "floats.fits", "-o", "out.npy"]) == 0
    assert_allclose(np.load("out.npy"), np.average(X, weights=X * (1 - bad)), 1e-6)


@pytest.mark.parametrize("block_bytes", [40, 1 << 20])
@pytest.mark.parametrize("axes", [(0,), (1,), (2, 0), (0, 1)])
def test_weights_lie_along_the_reduced_axes(axes, block_bytes, monkeypatch):
    monkeypatch.setattr("tilefold.cli.steps.BLOCK_BYTES", block_bytes)
    rng = np.random.default_rng(0)
    x, weights = rng.random((4, 4, 4)), rng.random((4,) * len(axes))
    np.save("x.npy", x)
    np.save("w.npy", weights)
    assert main(["average", "x.npy", "--weights", "w.npy", "--axis", str(axes), "-o", "out.npy"]) == 0
    assert_allclose(np.load("out.npy"), np.average(x, axes, weights), 1e-14)


@pytest.mark.parametrize(
    ("bits", "left"), [("BAD", 3), ("sat,MP_BAD", 2), ("0x8001", 2), ("DETECTED|2", 2), ("0", 4), ("WARM", None)]
)
def test_mask_bits(bits, left, refusal, capsys):
    planes = {"MP_BAD": 0, "MP_SAT": 1, "HIERARCH MP_DETECTED": 15}
    save("a.fits", np.ones(4, "f4"), np.int16([0, 1, 2, -(2**15)]), planes)
    assert "--mask-bits" in refusal("count a.fits")
    if left is None:
        assert "BAD, SAT, DETECTED" in refusal(f"count a.fits --mask-bits {bits}")
    else:
        assert main(["count", "a.fits", "--mask-bits", bits]) == 0 and int(capsys.readouterr().out) == left


@pytest.mark.parametrize("lost_bytes", [2880, 3000, 2 * 2880 - 4])
def test_a_truncated_mask_is_not_passed_over(lost_bytes, refusal):
    save("a.fits", X, np.ones(X.shape, "u1"))
    os.truncate("a.fits", os.path.getsize("a.fits") - lost_bytes)
    assert "--mask-hdu none" in refusal("max a.fits")
    assert main(["max", "a.fits", "--mask-hdu", "none"]) == 0


@pytest.mark.parametrize(
    ("first", "second", "are_same"),
    [
        ("adu", "ADU", True),
        ("ELECTRONS/S", "electron s-1", True),
        ("e-/s", "electron / second", True),
        ("JY/BEAM", "Jy beam-1", True),
        ("1e-3 Jy", "mJy", True),
        ("Data Value", "DATA VALUE", True),
        ("adu", "", True),
        ("mJy", "MJy", False),
        ("adu", "adu/s", False),
        ("adu", "electron", False),
        ("widgets", "adu", False),
    ],
)
def test_units(first, second, are_same, capsys):
    save("a.fits", X, BUNIT=first)
    fits.HDUList([fits.PrimaryHDU(header=fits.Header({"BUNIT": second})), fits.ImageHDU(X)]).writeto("b.fits")
    for command in ("stack -o out.npy", "max", "partadd", "compare"):
        assert main([*command.split(), "a.fits", "b.fits"]) == (0 if are_same else 2)
        assert ("BUNIT" in capsys.readouterr().err) != are_same


@pytest.mark.parametrize(
    ("name", "content", "loader"),
    [
        ("a.TIF", b"II*\0" + bytes(4), "tifffile"),
        ("a.nc", b"\x89HDF\r\n\x1a\n", "xarray"),
        ("a.csv", b"1,2\n3,4\n", "loadtxt"),
        ("a.mat", b"MATLAB 5", "loadmat"),
        ("no_suffix", b"\x89PNG" + bytes(4), "imageio"),
        ("a.dat", b"1.0 2.0\n" * 4, "loadtxt"),
    ],
)
def test_a_foreign_format_is_named(name, content, loader, refusal):
    Path(name).write_bytes(content)
    for command in (f"max {name}", f"compare {name} {name}"):
        message = refusal(command)
        assert "not read" in message and loader in message and "dtype" not in message
    assert main(f"max {name} --raw-dtype uint8 --offset 0".split()) == 0


def test_a_dump_may_have_a_foreign_name_but_not_also_its_contents(refusal):
    X.tofile("dump.txt")
    assert main(["max", "dump.txt", "--raw-dtype", "f4"]) == 0
    Path("table.csv").write_text("1,2\n3,4\n")
    assert "not read" in refusal("compare dump.txt table.csv --raw-dtype f4")
    os.mkdir("store.zarr")
    assert "open_zarr" in refusal("max store.zarr")


def test_a_sum_that_overflows_names_the_option(refusal):
    np.save("x.npy", np.int64([2**62] * 3))
    assert "--dtype f8" in refusal("sum x.npy")


def test_a_c_program_on_windows_gets_one_line(refusal, monkeypatch):
    Path("main.c").write_text("int main(void) { return 0; }")
    monkeypatch.delattr(signal, "SIGHUP", raising=False)
    monkeypatch.setattr(sys, "platform", "win32")
    assert "need Linux" in refusal("run main.c")
