"""FITS images. astropy parses the headers; the pixels are mapped and scaled here, a block at a time."""

import warnings
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO

import numpy as np

from tilefold.cli.formats.fits import hdus, headers, pixels, tiles
from tilefold.cli.formats.fits.hdus import Hdu, Header, Reader, library, value_of
from tilefold.cli.formats.stored import Choices, Damaged, Stored, chunks_of, in_c_order, read_tail
from tilefold.cli.messages import warn
from tilefold.cli.scratch import Spool
from tilefold.dtypes import Array

__all__ = ["library", "read", "write"]


def _is_called(hdu: Hdu, wanted: str) -> bool:
    names = str(hdu.position), hdu.name, f"{hdu.name},{value_of(hdu.header, 'EXTVER', 1)}"
    return wanted.replace(" ", "").upper() in (name.replace(" ", "") for name in names)


def _find_image(path: Path, walk: Iterator[Hdu], wanted: str | None) -> list[Hdu]:
    """The HDUs up to and including the chosen one."""
    seen = []
    for hdu in walk:
        seen.append(hdu)
        if hdu.is_image and (wanted is None or _is_called(hdu, wanted)):
            return seen
    images = ", ".join(f"{hdu.position} ({hdu.name})" for hdu in seen if hdu.is_image)
    raise ValueError(
        f"{path} has no image in HDU {wanted}; choose with --hdu from {images}" if images else f"{path} has no image"
    )


def _read_image(path: Path, reader: Reader, hdu: Hdu, spool: Spool) -> tuple[Stored, Header]:
    if hdu.is_tiled:
        return tiles.unpack(path, reader, hdu, spool)
    image = Stored(path, hdus.shape_of(hdu.header), np.dtype(hdus.PIXEL_TYPES[hdus.bits_of(hdu.header)]))
    if reader.is_packed:
        image.unpack(chunks_of(reader.stream, image.size), spool)
    else:
        image.find_in(reader.stream, hdu.start)
    return image, hdu.header


def read(path: Path, file: IO[bytes], choices: Choices, spool: Spool) -> Stored:
    with hdus.reading(file) as reader:
        walk = reader.hdus(path)
        *before, chosen = _find_image(path, walk, choices.hdu)
        image, header = _read_image(path, reader, chosen, spool)
        if decode := pixels.decoder(image.dtype, header):
            image.decode_with(decode)
        inherits = bool(before) and value_of(header, "INHERIT") is True
        own_text = headers.text_of(header) if chosen.is_tiled else chosen.text
        image.header = headers.ImageHeader(path, image.shape, own_text, before[0].text if inherits else None)
        names = {hdu.name for hdu in before}
        with suppress(Damaged):  # damage further on need not stop the image from being read
            names.update(hdu.name for hdu in walk)
        if reader.is_packed:
            read_tail(reader.stream)
        if "MASK" in names - {chosen.name}:
            warn(f"{path}'s MASK extension is not applied; mark bad pixels as NaN or BLANK")
    return image


def write(file: IO[bytes], array: Array, lineage: headers.Lineage) -> None:
    array = np.atleast_1d(array)
    stored, zero = pixels.storage_of(array.dtype)
    bits = 8 * stored.itemsize * (-1 if stored.kind == "f" else 1)
    sizes = {f"NAXIS{axis}": size for axis, size in enumerate(reversed(array.shape), 1)}
    scaling = {"BSCALE": 1, "BZERO": zero} if zero else {}
    structure = {"SIMPLE": True, "BITPIX": bits, "NAXIS": array.ndim, **sizes, "EXTEND": True, **scaling}
    with warnings.catch_warnings(action="ignore"):
        cards, tables = headers.for_result(lineage)
        file.write(library().Header([*structure.items(), *cards]).tostring().encode())
    for piece in in_c_order(array):
        file.write(pixels.encode(piece).data)
    file.write(bytes(-array.size * stored.itemsize % hdus.RECORD_BYTES))
    file.writelines(tables)
