"""Tile-compressed images, which astropy decodes once their header has been found plausible."""

import io
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from tilefold.cli.formats.fits import hdus
from tilefold.cli.formats.fits.hdus import Hdu, Header, Reader, number, value_of
from tilefold.cli.formats.stored import Damaged, Stored
from tilefold.cli.scratch import Spool

_LARGEST_TILE = 1 << 30
_SLAB_BYTES = 64 << 20
_BEST_RATIO = 1 << 15  # past every method's but HCOMPRESS's, which packs any flat tile into a few bytes
_RICE_SETTINGS = {"BLOCKSIZE": range(1, 1 << 16), "BYTEPIX": (1, 2, 4, 8)}


def _tile_shape(table: Header, image: Stored) -> list[int]:
    axes = range(len(image.shape), 0, -1)
    tile = [number(table, f"ZTILE{axis}", image.shape[-1] if axis == 1 else 1) for axis in axes]
    if min(tile) < 1:
        raise Damaged(f"its tiles have the impossible shape {tuple(tile)}")
    count = math.prod(-(-size // step) for size, step in zip(image.shape, tile, strict=True))
    if count != number(table, "NAXIS2"):
        raise Damaged(f"an image of shape {image.shape} takes {count} tiles, and it has {table['NAXIS2']}")
    if math.prod(map(min, tile, image.shape)) * image.dtype.itemsize > _LARGEST_TILE:
        raise Damaged(f"its tiles of shape {tuple(tile)} pass the limit of {_LARGEST_TILE >> 30} GiB")
    return tile


def _check_method(hdu: Hdu, image: Stored) -> None:
    if value_of(hdu.header, "ZCMPTYPE") != "HCOMPRESS_1" and image.size > _BEST_RATIO * hdu.size:
        raise Damaged(f"{hdu.size} bytes cannot hold an image of shape {image.shape}")
    for keyword in hdu.header["ZNAME*"]:
        name, setting = str(value_of(hdu.header, keyword)).upper(), keyword.replace("NAME", "VAL")
        if name in _RICE_SETTINGS and number(hdu.header, setting) not in _RICE_SETTINGS[name]:
            raise Damaged(f"its {name} is {hdu.header[setting]}")


@contextmanager
def _decoding() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # astropy raises nearly every kind for a bad table
        raise Damaged(f"its tiles cannot be decoded: {error}") from error


def unpack(path: Path, reader: Reader, hdu: Hdu, spool: Spool) -> tuple[Stored, Header]:
    """The image as it was before compression, and its header."""
    fits, dtype = hdus.library(), np.dtype(hdus.PIXEL_TYPES[hdus.bits_of(hdu.header, "Z")])
    image = Stored(path, hdus.shape_of(hdu.header, "Z"), dtype)
    height = _tile_shape(hdu.header, image)[0]
    _check_method(hdu, image)
    alone = io.BytesIO(fits.PrimaryHDU().header.tostring().encode() + reader.extension_bytes(hdu))
    with _decoding():
        compressed = fits.open(alone, do_not_scale_image_data=True)[1]
        header = compressed.header.copy()

    def slabs() -> Iterator[bytes]:
        rows = height * max(1, _SLAB_BYTES * image.shape[0] // (image.size * height))
        with _decoding():
            for row in range(0, image.shape[0], rows):
                yield compressed.section[row : row + rows].astype(dtype).tobytes()

    image.unpack(slabs() if image.size else iter(()), spool)
    return image, header
