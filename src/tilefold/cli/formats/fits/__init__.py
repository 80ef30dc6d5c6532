"""FITS images. astropy parses the headers; the pixels are mapped and scaled here, a block at a time."""

import math
import os
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from tilefold.cli.formats.fits import hdus, headers, pixels, tiles
from tilefold.cli.formats.fits.hdus import Hdu, Header, Reader, library, value_of
from tilefold.cli.formats.fits.masks import Named, find_mask
from tilefold.cli.formats.stored import Choices, Damaged, Stored, chunks_of, in_c_order, read_tail
from tilefold.cli.messages import warn
from tilefold.cli.scratch import Spool
from tilefold.dtypes import Array, DType
from tilefold.sizes import round_up

__all__ = ["Plane", "library", "read", "write", "write_planes"]


def _find_image(path: Path, walk: Iterator[Hdu], wanted: str | None, mask: str | None) -> list[Hdu]:
    """The HDUs up to and including the chosen one."""
    seen = []
    for hdu in walk:
        seen.append(hdu)
        named = Named.of(hdu)
        if hdu.is_image and (not (mask and named.is_called(mask)) if wanted is None else named.is_called(wanted)):
            return seen
    images = ", ".join(f"{hdu.position} ({hdu.name})" for hdu in seen if hdu.is_image)
    raise ValueError(
        f"{path} has no image {f'in HDU {wanted}' if wanted else 'but its mask'}; choose with --hdu from {images}"
        if images
        else f"{path} has no image"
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


def read(path: Path, file: IO[bytes], choices: Choices, spool: Spool, warns: bool = True) -> Stored:
    with hdus.reading(file) as reader:
        walk = reader.hdus(path)
        *before, chosen = _find_image(path, walk, choices.hdu, choices.mask_hdu)
        image, header = _read_image(path, reader, chosen, spool)
        if decode := pixels.decoder(image.dtype, header):
            image.decode_with(decode)
        inherits = bool(before) and value_of(header, "INHERIT") is True
        own_text = headers.text_of(header) if chosen.is_tiled else chosen.text
        image.header = headers.ImageHeader(path, image.shape, own_text, before[0].text if inherits else None)
        others = [Named.of(hdu) for hdu in before]
        with suppress(Damaged):  # damage further on need not stop the image from being read
            others += map(Named.of, walk)
        if reader.is_packed:
            read_tail(reader.stream)
    if choices.mask_hdu is not None:
        if mask := find_mask(path, choices.mask_hdu, choices.mask_is_optional, Named.of(chosen), others):
            file.seek(0)
            image.mask = read(path, file, Choices(hdu=str(mask.position)), spool, warns=False)
            if image.mask.shape != image.shape:
                raise ValueError(f"{path}'s mask {choices.mask_hdu} has shape {image.mask.shape}, not {image.shape}")
    elif warns and any(other.name == "MASK" != chosen.name for other in others):
        warn(f"{path}'s MASK extension is not applied; a statistic applies it with --mask-hdu MASK")
    return image


def header_bytes(shape: tuple[int, ...], dtype: DType, cards: Iterable[object], extension: str | None = None) -> bytes:
    stored, zero = pixels.storage_of(dtype)
    bits = 8 * stored.itemsize * (-1 if stored.kind == "f" else 1)
    sizes = {"BITPIX": bits, "NAXIS": len(shape), **{f"NAXIS{axis}": size for axis, size in enumerate(shape[::-1], 1)}}
    structure: dict[str, object] = {"SIMPLE": True, **sizes, "EXTEND": True}
    if extension:
        structure = {"XTENSION": "IMAGE", **sizes, "PCOUNT": 0, "GCOUNT": 1, "EXTNAME": extension}
    structure |= {"BSCALE": 1, "BZERO": zero} if zero else {}
    with warnings.catch_warnings(action="ignore"):
        return bytes(library().Header([*structure.items(), *cards]).tostring().encode())


def write(file: IO[bytes], array: Array, lineage: headers.Lineage) -> None:
    array = np.atleast_1d(array)
    with warnings.catch_warnings(action="ignore"):
        cards, tables = headers.for_result(lineage)
    file.write(header_bytes(array.shape, array.dtype, cards))
    for piece in in_c_order(array):
        file.write(pixels.encode(piece).data)
    file.write(bytes(-array.size * pixels.storage_of(array.dtype)[0].itemsize % hdus.RECORD_BYTES))
    file.writelines(tables)


class Plane(NamedTuple):
    extension: str | None  # None for the primary image
    dtype: DType
    cards: Sequence[object] = ()


def write_planes(
    file: IO[bytes], shape: tuple[int, ...], planes: Sequence[Plane], pieces: Iterable[Sequence[Array]]
) -> None:
    """Several images of one shape, none of which is ever in memory. Each piece continues all of them in C order."""
    places = []
    for plane in planes:
        file.write(header_bytes(shape, plane.dtype, plane.cards, plane.extension))
        places.append(file.tell())
        size = math.prod(shape) * pixels.storage_of(plane.dtype)[0].itemsize
        file.seek(round_up(size, hdus.RECORD_BYTES), os.SEEK_CUR)
    end = file.truncate()
    for piece in pieces:
        for number, part in enumerate(piece):
            file.seek(places[number])
            places[number] += file.write(pixels.encode(np.ravel(part)).data)
    file.seek(end)
