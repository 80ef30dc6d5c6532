"""A damaged or absurd header gets status 2 and one short line that names the file."""

import bz2
import gzip
import io
import json
import re
import zipfile
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from astropy.io import fits
from hypothesis import given
from hypothesis import strategies as st

from tilefold.cli import main

X = np.arange(120, dtype="f4").reshape(6, 5, 4)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(save, *arguments):
    file = io.BytesIO()
    save(file, *arguments)
    return file.getvalue()


def zipped(content, method=zipfile.ZIP_DEFLATED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        archive.writestr(zipfile.ZipInfo("x.npy"), content, method)
    return file.getvalue()


def with_cards(content, **values):
    """Changes the last card of each name."""
    for name, value in values.items():
        at = content.rindex(f"{name:8}=".encode())
        content = content[:at] + f"{name:8}= {value:>20}".ljust(80).encode() + content[at + 80 :]
    return content


def npy_with(header):
    return b"\x93NUMPY\x02\x00" + len(header).to_bytes(4, "little") + header.encode() + bytes(16)


def safetensors_with(entries):
    text = json.dumps(entries, separators=",:").encode()
    return len(text).to_bytes(8, "little") + text + bytes(16)


NPY, FITS = saved(np.save, X), saved(fits.writeto, X)
TWO_IMAGES = saved(fits.HDUList([fits.PrimaryHDU(X), fits.ImageHDU(X)]).writeto)
TILED = saved(fits.CompImageHDU(X.astype("i2")).writeto)
HUGE_NPY = npy_with("{'descr':'<f4','fortran_order':False,'shape':(1000000000000,)}")
ABSURD = {
    "negative.fits": (lambda: with_cards(FITS, NAXIS1=-24), "impossible shape"),
    "groups.fits": (lambda: with_cards(TILED, PCOUNT=-3000), "PCOUNT"),
    "axes.fits": (lambda: with_cards(TILED, NAXIS=10**12), "limit is 32"),
    "endless.fits.gz": (lambda: gzip.compress(FITS[:80] + bytes(9 << 20), 1), "8 MiB"),
    "huge.fits.gz": (lambda: gzip.compress(with_cards(FITS, NAXIS1=10**9)), "more than the file can hold"),
    "huge.fits.bz2": (lambda: bz2.compress(with_cards(FITS, NAXIS1=10**15)), "more than the file can hold"),
    "tail.fits.gz": (lambda: gzip.compress(FITS + bytes(17 << 20), 1), "16 MiB"),
    "checksum.fits.gz": (lambda: gzip.compress(FITS)[:-8] + bytes(8), "CRC"),
    "cut.fits.bz2": (lambda: bz2.compress(FITS)[:-9], "truncated"),
    "count.fz": (lambda: with_cards(TILED, ZNAXIS2=10**9), "tiles"),
    "tile.fz": (lambda: with_cards(TILED, ZNAXIS1=2 * 10**9, ZTILE1=2 * 10**9), "1 GiB"),
    "ratio.fz": (lambda: with_cards(TILED, ZNAXIS1=10**8, ZTILE1=10**8), "cannot hold"),
    "axes.fz": (lambda: with_cards(TILED, ZNAXIS=10**9), "limit is 32"),
    "columns.fz": (lambda: with_cards(TILED, TFIELDS=10**9), "columns"),
    "block.fz": (lambda: with_cards(TILED, ZVAL1=0), "BLOCKSIZE"),
    "type.npy": (lambda: npy_with("{'descr':(),'fortran_order':False,'shape':(1,)}"), "cannot be read"),
    "shape.npy": (lambda: npy_with("{'descr':'<f4','fortran_order':False,'shape':(True,)}"), "impossible"),
    "long.npy": (lambda: b"\x93NUMPY\x02\x00\xff\xff\xff\xff", "10000 bytes"),
    "huge.npz": (lambda: zipped(HUGE_NPY), "4000000000000 bytes"),
    "axes.safetensors": (
        lambda: safetensors_with({"x": {"dtype": "F32", "shape": [10**18] * 10**4, "data_offsets": [0, 16]}}),
        "limit is 32",
    ),
    "values.safetensors": (lambda: safetensors_with({"x": [0] * 2_000_002}), "2000000 values"),
    "keys.safetensors": (lambda: safetensors_with({"\x1b" * 9999: 0, "b": 0}), "--key"),
}


def is_refusal(error, name):
    return error.count("\n") == 1 and name in error and len(error) < 500 and error[:-1].isprintable()


@pytest.mark.parametrize("name", ABSURD)
def test_an_absurd_header_is_refused(name, capsys):
    content, words = ABSURD[name]
    Path(name).write_bytes(content())
    for command in (["reduce", "sum", name], ["partadd", name, name], ["compare", name, name]):
        assert main(command) == 2
        printed, error = capsys.readouterr()
        assert not printed and is_refusal(error, name) and words in error


@pytest.mark.parametrize("damage", [{"NAXIS1": -24}, {"NAXIS": 10**12}, {"GCOUNT": -1}, {"BITPIX": "'x"}])
def test_damage_after_the_image_does_not_matter(damage, capsys):
    Path("x.fits").write_bytes(with_cards(TWO_IMAGES, **damage))
    assert main(["reduce", "sum", "x.fits"]) == 0
    assert float(capsys.readouterr().out) == X.sum()


# Each has its content, the span of its headers, and how it is packed after the damage.
SOUND = {
    "x.npy": (NPY, range(128), bytes),
    "inner.npz": (NPY, range(128), zipped),
    "outer.npz": (zipped(NPY, zipfile.ZIP_STORED), range(-80, 40), bytes),
    "x.safetensors": (safetensors.numpy.save({"x": X}), range(80), bytes),
    "x.fits": (FITS, range(640), bytes),
    "x.fits.gz": (FITS, range(640), gzip.compress),
    "x.fits.bz2": (FITS, range(640), bz2.compress),
    "x.fits.fz": (TILED, range(2880, 5400), bytes),
}
NUMBERS = st.sampled_from([0, -1, -720, 3, 33, 1000, 2**31 - 1, 2**32, 10**15, 2**63, 10**19, 1.5, "T", "''", "()"])


@st.composite
def damaged(draw, content, span):
    content = bytearray(content)
    numbers = [found for found in re.finditer(rb" *\d+", content) if found.start() in span]
    if numbers and draw(st.booleans()):
        found = draw(st.sampled_from(numbers))
        content[found.start() : found.end()] = str(draw(NUMBERS)).rjust(len(found[0])).encode()
        return content
    for _ in range(draw(st.integers(1, 3))):
        content[draw(st.sampled_from(span))] = draw(st.sampled_from(b"0919-. ,('\"\0\t\xffe"))
    return content[: draw(st.none() | st.sampled_from(span))]


@pytest.mark.parametrize("name", SOUND)
@given(data=st.data())
def test_a_damaged_header_is_read_or_refused(name, data, capsys):
    content, span, pack = SOUND[name]
    Path(name).write_bytes(pack(bytes(data.draw(damaged(content, span)))))
    assert main(["nanmedian", name, "--axis", "40"]) == 2  # read in full, but with nothing to compile
    error = capsys.readouterr().err
    assert "axis 40 is out of bounds" in error or is_refusal(error, name)
