"""Write FITS images: as a new file, or in the place of one HDU of an old one."""

import bz2
import gzip
import io
import math
import os
import shutil
import warnings
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from typing import IO, NamedTuple, cast

import numpy as np

from tilefold import __version__
from tilefold.cli.formats.fits import hdus, headers, pixels
from tilefold.cli.formats.fits.hdus import RECORD_BYTES, library
from tilefold.cli.formats.lineage import Lineage
from tilefold.cli.formats.stored import Stored, chunks_of, in_c_order
from tilefold.dtypes import Array, DType
from tilefold.sizes import round_up


def header_bytes(shape: tuple[int, ...], dtype: DType, cards: Iterable[object], is_primary: bool) -> bytes:
    stored, zero = pixels.storage_of(dtype)
    bits = 8 * stored.itemsize * (-1 if stored.kind == "f" else 1)
    sizes = {"BITPIX": bits, "NAXIS": len(shape), **{f"NAXIS{axis}": size for axis, size in enumerate(shape[::-1], 1)}}
    structure: dict[str, object]
    if is_primary:
        structure = {"SIMPLE": True, **sizes, "EXTEND": True}
    else:
        structure = {"XTENSION": "IMAGE", **sizes, "PCOUNT": 0, "GCOUNT": 1}
    if zero:
        structure |= {"BSCALE": 1, "BZERO": zero}
    with warnings.catch_warnings(action="ignore"):
        return bytes(library().Header([*structure.items(), *cards]).tostring().encode())


def _write_image(file: IO[bytes], array: Array, cards: Iterable[object], is_primary: bool) -> None:
    file.write(header_bytes(array.shape, array.dtype, cards, is_primary))
    for piece in in_c_order(array):
        file.write(pixels.encode(piece).data)
    file.write(bytes(-array.size * pixels.storage_of(array.dtype)[0].itemsize % RECORD_BYTES))


def write(file: IO[bytes], array: Array, lineage: Lineage) -> None:
    cards, tables = headers.for_result(lineage)
    _write_image(file, np.atleast_1d(array), cards, is_primary=True)
    if lineage.filled is not None and lineage.filled.any():
        mask = np.broadcast_to(lineage.filled, np.atleast_1d(array).shape)
        _write_image(file, mask, [("EXTNAME", "MASK")], is_primary=False)
    file.writelines(tables)


def _write_tiled(file: IO[bytes], array: Array, cards: Sequence[object]) -> None:
    """Compress without loss, whatever the input's method was."""
    fits = library()
    method = "RICE_1" if array.dtype.kind in "iu" and array.itemsize <= 4 else "GZIP_2"
    primary, both = fits.PrimaryHDU(), io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        tiled = fits.CompImageHDU(array, fits.Header(cards), compression_type=method, quantize_level=0)
        fits.HDUList([primary, tiled]).writeto(both, output_verify="ignore")
    file.write(both.getbuffer()[len(primary.header.tostring()) :])


def rewrite(file: IO[bytes], array: Array, old: Stored) -> None:
    """Copy the file of `old` byte for byte, but for that image. It is compressed as it was."""
    assert old.header
    position = old.header.position
    # The new card also shows `stack` that a result with no stamp is no longer as it was written.
    cards = [*headers.own_cards(old.header), ("HISTORY", f"tilefold {__version__} filter")]
    with old.reopened() as source, hdus.reading(source) as reader, ExitStack() as packing:
        hdu = next(hdu for hdu in reader.hdus(old.path) if hdu.position == position)
        if isinstance(reader.stream, gzip.GzipFile):
            file = cast(IO[bytes], packing.enter_context(gzip.GzipFile("", "wb", 6, file)))
        elif isinstance(reader.stream, bz2.BZ2File):
            file = packing.enter_context(bz2.BZ2File(file, "wb"))
        reader.stream.seek(0)
        file.writelines(chunks_of(reader.stream, hdu.start - len(hdu.text)))
        if hdu.is_tiled:
            _write_tiled(file, array, cards)
        else:
            _write_image(file, array, cards, is_primary=not position)
        reader.stream.seek(hdu.start + round_up(hdu.size, RECORD_BYTES))
        shutil.copyfileobj(reader.stream, file)


class Plane(NamedTuple):
    dtype: DType
    cards: Sequence[object]
    is_primary: bool = False


def write_planes(
    file: IO[bytes], shape: tuple[int, ...], planes: Sequence[Plane], pieces: Iterable[Sequence[Array]]
) -> None:
    """Several images of one shape, none of which is ever in memory. Each piece continues all of them in C order."""
    places = []
    for plane in planes:
        file.write(header_bytes(shape, plane.dtype, plane.cards, plane.is_primary))
        places.append(file.tell())
        size = math.prod(shape) * pixels.storage_of(plane.dtype)[0].itemsize
        file.seek(round_up(size, RECORD_BYTES), os.SEEK_CUR)
    end = file.truncate()
    for piece in pieces:
        for number, part in enumerate(piece):
            file.seek(places[number])
            places[number] += file.write(pixels.encode(np.ravel(part)).data)
    file.seek(end)
