import gzip
import io
import json
import os
import pickle
import sys
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch
from astropy.io import fits
from hypothesis import given
from hypothesis import strategies as st

import samples
import tilefold
from reference import BF16, assert_same_bits, native
from tilefold.cli import main, parsing

X = samples.values("f4", (6, 5, 4), nan_share=0.1)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def result_of(command):
    assert main([*command.split(), "-o", "out.npy"]) == 0
    return np.load("out.npy")


def contents(arguments):
    """What the command reads, through a reduction that changes nothing."""
    return result_of(f"reduce max {arguments} {arguments.split()[0]}")


def test_containers():
    np.savez("a.NPZ", other=[1], x=np.asfortranarray(X))
    os.rename("a.NPZ.npz", "a.NPZ")
    np.savez_compressed("b.npz", X.astype(">f4"))
    safetensors.torch.save_file({"w": torch.ones(3), "x": torch.from_numpy(X)}, "c.safetensors", {"about": "x"})
    Path("d.dump").write_bytes(bytes(16) + X.astype(">f4").tobytes())
    fits.HDUList([fits.PrimaryHDU(), fits.ImageHDU(X + 0), fits.ImageHDU(-X, name="NEG")]).writeto("e.FIT")
    Path("f.fits.gz").write_bytes(gzip.compress(Path("e.FIT").read_bytes()))
    raw = "d.dump --raw-dtype FP32 --shape -1x5x4 --offset 0x10 --byteorder big"
    for arguments in ("a.NPZ --key x", "b.npz", "c.safetensors --key x", raw, "e.FIT --hdu 1", "f.fits.gz --hdu 1"):
        np.testing.assert_array_equal(contents(arguments), X, strict=True)
    np.testing.assert_array_equal(contents("e.FIT --hdu neg"), -X)


@pytest.mark.parametrize("kind", [fits.PrimaryHDU, fits.CompImageHDU])
@pytest.mark.parametrize("dtype", ["u2", "i1", "u1", "i2", "u4"])
def test_fits_integers_round_trip(dtype, kind):
    x = samples.values(dtype, (4, 5))
    x[0, 0] = 40000 if dtype == "u2" else 0
    unit = kind(x.copy())
    unit.header["OBJECT"] = "M31"
    unit.writeto("x.fits", checksum=True)
    assert main(["reduce", "max", "x.fits", "x.fits", "-o", "same.fits"]) == 0
    assert_same_bits(native(fits.getdata("same.fits")), x)
    assert main(["nanmedian", "x.fits", "x.fits", "--dtype", "float32", "-o", "wide.fits"]) == 0
    wide, header = fits.getdata("wide.fits", header=True)
    assert (wide == x.astype("f4")).all() and header["OBJECT"] == "M31" and not {"BZERO", "CHECKSUM"} & set(header)


def test_fits_scaling_and_blank():
    unit = fits.PrimaryHDU(np.array([[1, -32768, 30000]], "i2"))
    unit.header.update(BSCALE=0.5, BZERO=10, BLANK=-32768)
    unit.writeto("x.fits")
    np.testing.assert_array_equal(contents("x.fits"), np.array([[10.5, np.nan, 15010]], "f4"), strict=True)


def test_bfloat16_survives_each_format():
    x = samples.values(BF16, (3, 4))
    x.tofile("x.bin")
    raw = ["--raw-dtype", "bf16", "--shape", "[3, 4]"]
    for name in ("y.safetensors", "y.RAW", "y.fits"):
        assert main(["reduce", "max", "x.bin", "x.bin", *raw, "-o", name]) == 0
    assert_same_bits(safetensors.torch.load_file("y.safetensors")["result"].view(torch.int16).numpy().view(BF16), x)
    assert Path("y.RAW").read_bytes() == x.tobytes() and (fits.getdata("y.fits") == x.astype("f4")).all()
    assert_same_bits(contents("y.safetensors").view(BF16), x)


@pytest.mark.parametrize("block_bytes", [16, 100, 1 << 20])
@pytest.mark.parametrize("files", ["c.npy", "f.npy", "0.npy 1.npy 2.fits 3.npy 4.npy 5.npy"])
def test_blocks_change_no_result(files, block_bytes, monkeypatch):
    monkeypatch.setattr("tilefold.cli.steps.BLOCK_BYTES", block_bytes)
    x = np.round(X * 4) + 0
    for name, array in {"c": x, "f": np.asfortranarray(x), **{str(i): frame for i, frame in enumerate(x)}}.items():
        np.save(name, array)
    fits.writeto("2.fits", x[2])
    for axes in [(0,), (2,), (0, 2), (0, 1, 2)]:
        chosen = f"{files} --axis {','.join(map(str, axes))}"
        np.testing.assert_array_equal(result_of(f"reduce mean {chosen} --skipna"), tilefold.mean(x, axes, skipna=True))
        np.testing.assert_array_equal(
            result_of(f"nanquantile {chosen} -q 10%,0.5"), tilefold.nanquantile(x, [0.1, 0.5], axes)
        )
    assert main(["nanmedian-dim", *files.split(), "--axis", "0", "--indices", "out.npy"]) == 0
    assert_same_bits(np.load("out.npy"), tilefold.nanmedian_dim(x, 0).indices)


def test_a_progress_bar_only_on_a_terminal(monkeypatch, capsys):
    monkeypatch.setattr("tilefold.cli.steps.BLOCK_BYTES", 64)
    np.save("x.npy", X)
    result_of("nanmedian x.npy --axis 2")
    assert capsys.readouterr() == ("", "")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    result_of("nanmedian x.npy --axis 2")
    assert "Reducing" in capsys.readouterr().err


def test_options_as_people_type_them():
    for dtype, names in {
        "f2": "fp16 half FLOAT16 f16 f2 torch.float16 ACL_FLOAT16",
        "i4": "int32_t i32 DT_INT32",
    }.items():
        assert {parsing.parse_type(name, "") for name in names.split()} == {np.dtype(dtype)}
    forms = ["64x128", "64,128", "[64, 128]", "(64, 128,)", "64 X 128", "64*128", "64 128"]
    assert {parsing.parse_shape(form, "") for form in forms} == {(64, 128)}


@given(st.text() | st.text("0123456789x,-[]() .%e_fiu"))
def test_parsers_give_a_value_or_a_clear_error(text):
    lone = [parsing.parse_offset, parsing.parse_byte_order, parsing.parse_mode]
    named = [lambda t: parsing.parse_type(t, "--x"), lambda t: parsing.parse_shape(t, "--x")]
    for parse in (*lone, *named, lambda t: parsing.parse_axes([t]), lambda t: parsing.parse_quantiles([t])):
        try:
            assert parse(text) is not None
        except ValueError as error:
            assert str(error).startswith(("-", "unknown mode"))


def saved(save, *arguments):
    file = io.BytesIO()
    save(file, *arguments)
    return file.getvalue()


def with_header(entry, size=0):
    text = json.dumps({"x": entry}).encode()
    return len(text).to_bytes(8, "little") + text + bytes(size)


GOOD = {
    "npy": saved(np.save, X),
    "npz": saved(np.savez, X),
    "fits": saved(fits.writeto, X),
    "safetensors": safetensors.torch.save({"x": torch.from_numpy(X)}),
}
BAD = [
    ("x.npy", GOOD["npy"].replace(b"(6, 5, 4), }" + b" " * 12, b"(6, 5, 4000000000000), }"), "", "truncated"),
    ("x.npz", GOOD["npz"][:-40], "", "truncated"),
    ("x.npz", GOOD["npz"][:300] + b"?" + GOOD["npz"][301:], "", "CRC"),
    ("x.npz", saved(np.savez, X, X), "", "--key: arr_0, arr_1"),
    ("x.npz", saved(np.savez, np.array([{}])), "", "pickled"),
    ("x.pt", pickle.dumps(X), "", "never loaded"),
    ("x.safetensors", b"\xff" * 20, "", "claims a header of"),
    ("x.safetensors", GOOD["safetensors"][:-1], "", "truncated"),
    ("x.safetensors", with_header({"dtype": "F32", "shape": [2**70], "data_offsets": [0, 4]}, 4), "", "damaged"),
    ("x.safetensors", with_header({"dtype": "F8_E8M0", "shape": [1], "data_offsets": [0, 1]}, 1), "", "F8_E8M0"),
    ("x.fits", GOOD["fits"][:2900], "", "truncated"),
    ("x.fits", GOOD["fits"][:900], "", "truncated"),
    ("x.fits", GOOD["fits"].replace(b"=" + b" " * 20 + b"4", b"=" + b"40000000000000".rjust(21)), "", "truncated"),
    ("x.fits", GOOD["fits"].replace(b"=" + b" " * 20 + b"3", b"=" + b"3000000000".rjust(21)), "", "limit is 32"),
    ("x.fits", GOOD["fits"], "--hdu 3", "from 0 (PRIMARY)"),
    ("x.fits", GOOD["npy"], "", "not a FITS file"),
    ("x.dump", bytes(8), "", "--raw-dtype"),
    ("x.bin", bytes(10), "--raw-dtype fp32", "a multiple of 4"),
    ("x.bin", bytes(12), "--raw-dtype fp32 --shape 2x2", "has 12 bytes, which does not fit float32 of shape (2, 2)"),
    ("x.bin", bytes(12), "--raw-dtype fp32 --offset 16", "past the end"),
    ("x.bin", bytes(12), "--raw-dtype i8", "int8 or, as in NumPy, int64"),
    ("x.npy", GOOD["npy"], "--shape 120", "does not apply"),
    ("x.npy", GOOD["npy"], "other.npy", "cannot stack"),
]


@pytest.mark.parametrize(("name", "content", "options", "words"), BAD, ids=[f"{case[0]} {case[3]}" for case in BAD])
def test_a_bad_file_gets_one_line(name, content, options, words, capsys):
    Path(name).write_bytes(content)
    np.save("other.npy", X[0])
    assert main(["nanmedian", name, *options.split()]) == 2
    printed, error = capsys.readouterr()
    assert not printed and error.count("\n") == 1 and words in error
